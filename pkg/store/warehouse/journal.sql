-- One account's entries and readings from a time on, in the order of time. Amounts are text, and empty where there is none.
-- A pass reads the balances at some moment within it. Its times are moved to the venue's clock, and it is listed a second after its end.
WITH
{from:DateTime64(6, 'UTC')} AS first_at,
{to:DateTime64(6, 'UTC')} AS last_at,
passes AS (
    WITH toIntervalMicrosecond(ifNull(dateDiff('microsecond', received_at,
        parseDateTime64BestEffortOrNull(JSONExtractString(detail, 'verified', 'venue_time'), 6, 'UTC')), 0)) AS lead
    SELECT ledger_seq, received_at + lead AS began, recorded_at + lead + INTERVAL 1 SECOND AS ended
    FROM raw_account_events
    WHERE account = {account:String} AND kind = 'verified' AND ledger_seq BETWEEN {first_seq:UInt64} AND {last_seq:UInt64}
        AND (message = '' OR ledger_seq IN (SELECT ledger_seq FROM raw_balances WHERE account = {account:String}))
),
converted AS (
    SELECT order_id AS of_order, trade_id AS of_trade, toString(symbol) AS of_pair, sum(converted_fees) AS worth, count() AS found,
        arrayExists(fee -> fee != 0, mapValues(sumMap(CAST(JSONExtract(unvalued_fees, 'Map(String, String)'), 'Map(String, Decimal(38, 18))')))) AS unknown
    FROM raw_postings FINAL
    WHERE account = {account:String} AND traded_at BETWEEN first_at AND last_at AND (converted_fees != 0 OR unvalued_fees != '') AND kind != 'MOVE'
    GROUP BY order_id, trade_id, symbol
),
fees AS (
    SELECT traded_at, 1 AS nth, ifNull(strategy, '') AS holder, toString(symbol) AS pair, ifNull(toString(side), '') AS direction, qty, price,
        toString(quote_asset) AS paid_in, quote_qty, ifNull(fee, 0) AS paid, ifNull(toString(fee_asset), '') AS fee_in,
        order_id, ifNull(venue_order_id, '') AS venue_order, trade_id, ifNull(toString(origin), '') AS remark, false AS follows_third
    FROM fills WHERE account = {account:String} AND traded_at BETWEEN first_at AND last_at
    UNION ALL
    SELECT o.traded_at, 2, ifNull(strategy, ''), toString(symbol), '', 0, f.price, '', 0, fee, fee_asset, o.order_id, '', o.trade_id, '',
        NOT has(splitByChar('-', toString(symbol)), first_asset)
    FROM other_fees AS o
    LEFT ANY JOIN (SELECT order_id, leg, trade_id, price, fee_asset AS first_asset FROM raw_fills WHERE other_fees != '') AS f USING (order_id, leg, trade_id)
    WHERE account = {account:String} AND o.traded_at BETWEEN first_at AND last_at
    UNION ALL
    SELECT traded_at, nth, strategy, symbol, side, qty, price, quote_asset, quote_qty, paid.2, paid.1, '', venue_order_id, trade_id,
        trim(concat('IMPORTED ', ifNull(origin, ''))), false
    FROM imported_trades
    ARRAY JOIN arrayPushFront(CAST(other_fees, 'Array(Tuple(String, Decimal(76, 18)))'), (ifNull(fee_asset, ''), ifNull(fee, 0))) AS paid, range(1, length(other_fees) + 2) AS nth
    WHERE account = {account:String} AND traded_at BETWEEN first_at AND last_at
)
SELECT at, began, kind, holder, pair, direction, qty_text, price_text, asset, amount, fee_in, fee_amount, value, giver, order_id, venue_order, id, note
FROM (
    -- A trade's fees in third assets are valued together, so the first of them carries their worth.
    -- The two sides of an imported self-trade cannot be told apart.
    WITH splitByChar('-', pair) AS assets
    SELECT traded_at AS at, at AS began, if(nth = 1, 'TRADE', 'FEE') AS kind, holder, pair, direction,
        if(nth = 1, toString(qty), '') AS qty_text, if(nth = 1, toString(price), '') AS price_text, if(nth = 1, paid_in, fee_in) AS asset,
        toString(multiIf(nth > 1, -paid, direction = 'SELL', quote_qty, -quote_qty)) AS amount,
        fee_in, if(nth = 1 AND paid != 0, toString(-paid), '') AS fee_amount,
        multiIf(fee_in = assets[2], toString(-paid), fee_in = assets[1], toString(CAST(-paid * price, 'Decimal(76, 18)')),
            (found = 1 OR (found > 1 AND order_id != '')) AND NOT unknown AND NOT follows_third, toString(-worth), '') AS value,
        '' AS giver, order_id, venue_order, trade_id AS id, remark AS note, toUInt64(nth) AS place
    FROM fees LEFT ANY JOIN converted ON of_order = order_id AND of_trade = trade_id AND of_pair = pair
    UNION ALL
    SELECT traded_at, traded_at, 'REALIZED_PNL', toString(strategy), toString(symbol), '', toString(abs(qty)), '',
        if(symbol LIKE '%-%-PERP' AND account_pnl != 0, splitByChar('-', symbol)[2], '') AS asset, if(asset = '', '', toString(account_pnl)),
        '', '', toString(pnl), '', order_id, '', trade_id, transform(toString(kind), ['TRADE', 'IMPORT'], ['', 'IMPORTED'], toString(kind)), 1000 + ledger_seq * 1000000 + ledger_index
    FROM raw_postings FINAL
    WHERE account = {account:String} AND traded_at BETWEEN first_at AND last_at AND (pnl != 0 OR (account_pnl != 0 AND symbol LIKE '%-%-PERP'))
    UNION ALL
    SELECT venue_time, venue_time, multiIf(c.kind != 'TRANSFER', c.kind, c.amount > 0, 'DEPOSIT', 'WITHDRAWAL'), strategy, symbol, '', '', '',
        asset, toString(amount), '', '', '', '', '', '', entry_id, trim(concat(if(imported, 'IMPORTED ', ''), ifNull(venue_kind, ''))), 0
    FROM cash_shares AS c
    LEFT ANY JOIN (SELECT symbol, entry_id, venue_kind FROM cash_entries WHERE account = {account:String}) AS e USING (symbol, entry_id)
    WHERE account = {account:String} AND venue_time BETWEEN first_at AND last_at
    UNION ALL
    SELECT venue_time, venue_time, if(cause IN ('TRANSFER', 'NETTING'), 'POSITION_TRANSFER', 'POSITION_SHARE'), to_strategy, symbol, '',
        toString(qty), ifNull(toString(price), ''), '', '', '', '', if(fee = 0, '', toString(-fee)), from_strategy, ifNull(order_id, ''), '',
        coalesce(key, trade_id, ''), ifNull(reason, concat(cause, if(reverses, ' taken back', ''))), 1000 + ledger_seq * 1000000 + ledger_index
    FROM position_moves
    WHERE account = {account:String} AND venue_time BETWEEN first_at AND last_at AND entry_id IS NULL AND NOT unpriced
    UNION ALL
    SELECT venue_time, venue_time, 'POSITION_ADJUSTMENT', '', symbol, '', toString(qty), toString(price), '', '', '', '', '', '', '', '', '',
        if(opening, 'held when the ledger began', 'the venue''s position differed from the ledger''s'), ledger_seq
    FROM position_adjustments
    WHERE account = {account:String} AND venue_time BETWEEN first_at AND last_at
    UNION ALL
    SELECT ended, ended, 'BALANCE', '', '', '', '', '', toString(asset), toString(total), '', '', '', '', '', '', '', '', 2 * seq
    FROM (
        SELECT greatest(ledger_seq, {first_seq:UInt64}) AS seq, asset, argMax(free + locked, ledger_seq) AS total
        FROM raw_balances WHERE account = {account:String} AND ledger_seq <= {last_seq:UInt64} GROUP BY seq, asset
    ) AS b JOIN passes ON passes.ledger_seq = seq
    UNION ALL
    SELECT ended, began, 'READING', '', '', '', '', '', '', '', '', '', '', '', '', '', '', '', 2 * ledger_seq + 1 FROM passes
)
ORDER BY at, pair, length(id), id, order_id, place, holder, asset
SETTINGS join_use_nulls = 0
