-- +goose NO TRANSACTION
-- +goose Up

-- A row may be written any number of times, and every view reads with FINAL.
-- Sort keys follow time, so that parts hardly overlap: that keeps both merges
-- and FINAL cheap. Empty text and time 0 stand for unknown; the views show NULL.
-- A part is synced before its insert is acknowledged, and before the parts that
-- it was merged from are removed.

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
    tags              String
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account, created_at, order_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

-- version is that of the order's event that booked or voided the trade.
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
    fee              Nullable(Decimal(38, 18)),
    fee_asset        LowCardinality(String),
    maker            Bool,
    source           LowCardinality(String),
    external         Bool,
    venue_time       DateTime64(6, 'UTC'),
    recorded_at      DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(version)
PARTITION BY account
ORDER BY (account, order_created_at, order_id, leg, trade_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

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
    detail        String
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

CREATE TABLE IF NOT EXISTS raw_account_events (
    account      LowCardinality(String),
    ledger_seq   UInt64,
    ledger_index UInt32,
    kind         LowCardinality(String),
    recorded_at  DateTime64(6, 'UTC'),
    code         String,
    message      String,
    detail       String
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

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
    recorded_at  DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY account
ORDER BY (account, ledger_seq, ledger_index)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

-- Of the passes that missed the same orders, only the newest matters, so this stays small.
CREATE TABLE IF NOT EXISTS raw_verifications (
    account     LowCardinality(String),
    unverified  String,
    ledger_seq  UInt64,
    through_seq UInt64,
    started_at  DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account, unverified)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;

-- How far each ledger has been projected.
CREATE TABLE IF NOT EXISTS raw_progress (
    account     String,
    incarnation String,
    ledger_seq  UInt64,
    hash        String
) ENGINE = ReplacingMergeTree(ledger_seq)
PARTITION BY account
ORDER BY (account)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 30, min_bytes_for_wide_part = 67108864;
