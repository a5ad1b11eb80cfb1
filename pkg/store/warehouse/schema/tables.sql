-- A row may be written any number of times, and every view reads with FINAL.
-- Sort keys follow time, so that parts hardly overlap: that keeps both merges
-- and FINAL cheap. Empty text and time 0 stand for unknown; the views show NULL.
-- Every row has the ledger_seq of the record that wrote it.

-- created_at never changes, so all states of an order share one key.
CREATE TABLE IF NOT EXISTS raw_orders (
    account           LowCardinality(String),
    created_at        DateTime64(6, 'UTC'),
    order_id          String,
    ledger_seq        UInt64,
    version           UInt32,
    strategy          LowCardinality(String),
    key               String,
    symbol            LowCardinality(String),
    side              LowCardinality(String),
    type              LowCardinality(String),
    time_in_force     LowCardinality(String),
    post_only         Bool,
    qty               Nullable(Decimal(38, 18)),
    price             Nullable(Decimal(38, 18)),
    status            LowCardinality(String),
    executed_qty      Decimal(38, 18),
    remaining_qty     Decimal(38, 18),
    avg_price         Nullable(Decimal(38, 18)),
    fills_complete    Bool,
    overfilled        Bool,
    in_doubt          Bool,
    doubt_reason      String,
    cancel_requested  Bool,
    external          Bool,
    anomalies         UInt32,
    disputed_since    DateTime64(6, 'UTC'),
    last_verified_at  DateTime64(6, 'UTC'),
    updated_at        DateTime64(6, 'UTC'),
    send_by           DateTime64(6, 'UTC'),
    end_code          String,
    end_message       String,
    end_by            String,
    end_venue_code    String,
    end_venue_message String,
    client_order_id   String,
    venue_order_id    String,
    trace_id          String CODEC(NONE),
    decided_at        DateTime64(6, 'UTC'),
    decision_price    Nullable(Decimal(38, 18)),
    arrival_bid       Nullable(Decimal(38, 18)),
    arrival_ask       Nullable(Decimal(38, 18)),
    arrival_at        DateTime64(6, 'UTC'),
    parent_id         String,
    tags              String,
    quote_qty         Nullable(Decimal(38, 18)),
    trigger           LowCardinality(String),
    trigger_price     Nullable(Decimal(38, 18)),
    self_trade        LowCardinality(String),
    recovered         Bool,
    leg               UInt32,
    amend_state       LowCardinality(String),
    first_qty         Nullable(Decimal(38, 18)),
    first_price       Nullable(Decimal(38, 18)),
    trades            UInt32,
    amends            UInt32,
    received_at       DateTime64(6, 'UTC'),
    sent_at           DateTime64(6, 'UTC'),
    acknowledged_at   DateTime64(6, 'UTC'),
    cancel_asked_at   DateTime64(6, 'UTC'),
    ended_at          DateTime64(6, 'UTC'),
    reduce_only       Bool,
    venue_type        LowCardinality(String),
    closes_position   Bool,
    pair_id           String,
    fees_pending      Bool,
    origin            LowCardinality(String),
    triggered_at      DateTime64(6, 'UTC'),
    protective        Bool
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account, created_at, order_id);

-- version is that of the order's event that booked, restated or voided the trade.
-- unclaimed_id, here and below, is the order_id while a recovered order has no
-- strategy. Being nearly always empty, it joins with raw_reclaims at little cost.
CREATE TABLE IF NOT EXISTS raw_fills (
    account          LowCardinality(String),
    order_created_at DateTime64(6, 'UTC'),
    order_id         String,
    leg              UInt32,
    trade_id         String,
    version          UInt32,
    voided           Bool,
    ledger_seq       UInt64,
    strategy         LowCardinality(String),
    symbol           LowCardinality(String),
    side             LowCardinality(String),
    venue_order_id   String,
    qty              Decimal(38, 18),
    price            Decimal(38, 18),
    notional         Decimal(76, 18) DEFAULT CAST(qty, 'Decimal(76, 18)') * price,
    fee              Nullable(Decimal(38, 18)),
    fee_asset        LowCardinality(String),
    other_fees       String,
    quote_qty        Nullable(Decimal(38, 18)),
    quote_asset      LowCardinality(String),
    maker            Bool,
    source           LowCardinality(String),
    external         Bool,
    origin           LowCardinality(String),
    after_cancel     Bool,
    venue_time       DateTime64(6, 'UTC'),
    recorded_at      DateTime64(6, 'UTC'),
    traded_at        DateTime64(6, 'UTC'),
    unclaimed_id     LowCardinality(String),
    INDEX by_time traded_at TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree(version)
PARTITION BY account
ORDER BY (account, order_created_at, order_id, leg, trade_id);

-- Average cost depends on the order of trades, so the book works out each change, as it does for the fsm, and the views add them up.
-- ledger_index counts a record's rows. Those amounts are wide that a quantity times a price goes into.
CREATE TABLE IF NOT EXISTS raw_postings (
    account        LowCardinality(String),
    ledger_seq     UInt64,
    ledger_index   UInt32,
    kind           LowCardinality(String),
    strategy       LowCardinality(String),
    symbol         LowCardinality(String),
    order_id       String,
    trade_id       String,
    entry_id       String,
    qty            Decimal(38, 18),
    cost           Decimal(76, 18),
    pnl            Decimal(76, 18),
    account_pnl    Decimal(38, 18),
    fees_paid      Decimal(76, 18),
    converted_fees Decimal(38, 18),
    funding        Decimal(38, 18),
    adjustments    Decimal(38, 18),
    unvalued_fees  String,
    traded_at      DateTime64(6, 'UTC'),
    recorded_at    DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index);

CREATE TABLE IF NOT EXISTS raw_order_events (
    account       LowCardinality(String),
    ledger_seq    UInt64,
    ledger_index  UInt32,
    order_id      String,
    version       UInt32,
    strategy      LowCardinality(String),
    symbol        LowCardinality(String),
    kind          LowCardinality(String),
    transition    LowCardinality(String),
    status        LowCardinality(String),
    source        LowCardinality(String),
    recorded_at   DateTime64(6, 'UTC'),
    received_at   DateTime64(6, 'UTC'),
    venue_time    DateTime64(6, 'UTC'),
    leg           UInt32,
    attempt       UInt32,
    cum_qty       Nullable(Decimal(38, 18)),
    trade_id      String,
    code          String,
    message       String,
    refused_by    String,
    venue_code    String,
    venue_message String,
    key           String,
    qty           Nullable(Decimal(38, 18)),
    price         Nullable(Decimal(38, 18)),
    detail        String,
    unclaimed_id  LowCardinality(String),
    INDEX by_time recorded_at TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index);

CREATE TABLE IF NOT EXISTS raw_account_events (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    kind         LowCardinality(String),
    strategy     LowCardinality(String),
    recorded_at  DateTime64(6, 'UTC'),
    received_at  DateTime64(6, 'UTC'),
    code         String,
    message      String,
    detail       String
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index);

CREATE TABLE IF NOT EXISTS raw_divergences (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    order_id     String,
    strategy     LowCardinality(String),
    symbol       LowCardinality(String),
    kind         LowCardinality(String),
    ours         String,
    theirs       String,
    resolution   String,
    recorded_at  DateTime64(6, 'UTC'),
    unclaimed_id LowCardinality(String)
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index);

CREATE TABLE IF NOT EXISTS raw_refusals (
    account        LowCardinality(String),
    ledger_seq     UInt64,
    ledger_index   UInt32,
    request        LowCardinality(String),
    accepted       Bool,
    order_id       String,
    strategy       LowCardinality(String),
    key            String,
    symbol         LowCardinality(String),
    side           LowCardinality(String),
    qty            Nullable(Decimal(38, 18)),
    price          Nullable(Decimal(38, 18)),
    decision_price Nullable(Decimal(38, 18)),
    arrival_bid    Nullable(Decimal(38, 18)),
    arrival_ask    Nullable(Decimal(38, 18)),
    trigger_price  Nullable(Decimal(38, 18)),
    parent_id      String,
    code           LowCardinality(String),
    message        String,
    refused_by     LowCardinality(String),
    venue_code     String,
    venue_message  String,
    recorded_at    DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index);

CREATE TABLE IF NOT EXISTS raw_reclaims (
    account    LowCardinality(String),
    order_id   String,
    ledger_seq UInt64,
    strategy   LowCardinality(String)
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account, order_id);

CREATE TABLE IF NOT EXISTS raw_quotes (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    symbol       LowCardinality(String),
    bid          Nullable(Decimal(38, 18)),
    ask          Nullable(Decimal(38, 18)),
    quoted_at    DateTime64(6, 'UTC'),
    recorded_at  DateTime64(6, 'UTC'),
    INDEX by_time recorded_at TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index, symbol);

-- A day's closing marks count from the day's last moment, though they are recorded just after it.
CREATE TABLE IF NOT EXISTS raw_marks (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    symbol       LowCardinality(String),
    price        Decimal(38, 18),
    marked_at    DateTime64(6, 'UTC'),
    counts_from  DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index, symbol);

CREATE TABLE IF NOT EXISTS raw_balances (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    asset        LowCardinality(String),
    free         Decimal(38, 18),
    locked       Decimal(38, 18),
    started_at   DateTime64(6, 'UTC'),
    recorded_at  DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index, asset);

-- Of the passes that missed the same orders, only the newest matters, so this stays small.
CREATE TABLE IF NOT EXISTS raw_verifications (
    account     LowCardinality(String),
    unverified  String,
    ledger_seq  UInt64,
    through_seq UInt64,
    started_at  DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account, unverified);

-- These last two are not derived from the ledger.

-- A symbol's live marks take turns in a few slots, which bounds the table, and lets a query end a moment ago.
-- A row with a currency is the rate to it of the asset that symbol names: price divided by per.
CREATE TABLE IF NOT EXISTS raw_live_marks (
    account   LowCardinality(String),
    symbol    LowCardinality(String),
    slot      UInt32,
    currency  LowCardinality(String),
    price     Decimal(38, 18),
    per       Decimal(38, 18),
    marked_at DateTime64(6, 'UTC'),
    stored_at DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, symbol, slot);

-- How far each ledger has been projected.
CREATE TABLE IF NOT EXISTS raw_progress (
    account       String,
    incarnation   String,
    ledger_seq    UInt64,
    hash          String,
    last_event_at DateTime64(6, 'UTC'),
    projected_at  DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account);
