from truefill import Intent, blocking

with blocking.connect() as tf:
    order = tf.wait(tf.place(Intent("from-python", "BTC-USDT", "buy", qty="0.01")))
    print(order.status, order.executed_qty)
