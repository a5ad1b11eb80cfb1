-- Positions as they stand, and what they are worth. A mark is live for 15 seconds.

CREATE OR REPLACE VIEW marks (
    account LowCardinality(String) COMMENT 'The account''s name',
    symbol LowCardinality(String) COMMENT 'BASE-QUOTE',
    mark_price Decimal(76, 18) COMMENT 'The venue''s mark for a perpetual, and the mid for spot',
    marked_at DateTime64(6, 'UTC') COMMENT 'When the venue last confirmed it, by our clock',
    mark_stale Bool COMMENT 'That was over 15 seconds ago'
) AS (SELECT account, symbol, argMax(price, at) AS mark_price, max(at) AS marked_at,
    toBool(abs(dateDiff('millisecond', marked_at, now64(6))) > 15000) AS mark_stale
FROM (
    SELECT account, symbol, price, marked_at AS at FROM raw_marks
    UNION ALL SELECT account, symbol, price, marked_at FROM raw_live_marks FINAL WHERE currency = ''
)
GROUP BY account, symbol
) COMMENT 'The newest mark of each symbol that has had one';

CREATE OR REPLACE VIEW rates (
    account LowCardinality(String) COMMENT 'The account whose venue gave it',
    asset LowCardinality(String) COMMENT 'A quote asset, or the reporting currency itself',
    currency LowCardinality(String) COMMENT 'The reporting currency',
    price Decimal(76, 18) COMMENT 'So much of the currency buys per of the asset',
    per Decimal(76, 18) COMMENT 'It is 1, unless the way to the currency runs against a pair',
    marked_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When the oldest mark in it was last confirmed; NULL for the currency itself',
    mark_stale Bool COMMENT 'That was over 15 seconds ago'
) AS (SELECT account, symbol AS asset, currency, price, per,
    nullIf(r.marked_at, toDateTime64(0, 6, 'UTC')) AS marked_at,
    toBool(ifNull(abs(dateDiff('millisecond', marked_at, now64(6))) > 15000, false)) AS mark_stale
FROM raw_live_marks AS r FINAL
WHERE (account, currency) IN (SELECT account, argMax(currency, stored_at) FROM raw_live_marks WHERE currency != '' GROUP BY account)
) COMMENT 'The newest rate of each quote asset to the reporting currency';

CREATE OR REPLACE VIEW positions (
    account LowCardinality(String) COMMENT 'The account''s name',
    strategy String COMMENT 'Empty for the unassigned position',
    symbol LowCardinality(String) COMMENT 'BASE-QUOTE',
    qty Decimal(76, 18) COMMENT 'Bought less sold, less fees paid in the base asset, with shares, transfers and opening inventory',
    cash Decimal(76, 18) COMMENT 'Received less paid for that in the quote asset, less fees paid in it',
    trades UInt64 COMMENT 'How many fills and imported trades',
    last_traded_at DateTime64(6, 'UTC') COMMENT 'When the newest of them traded; without any, when the position last changed',
    entry_price Nullable(Decimal(76, 18)) COMMENT 'Its average cost; NULL when flat',
    realized_pnl Decimal(76, 18) COMMENT 'What closing has realised, before fees and funding. This and the amounts below are in the quote asset',
    other_cash Map(String, Decimal(76, 18)) COMMENT 'As cash, by asset, for trades that were paid in another asset than the quote asset',
    cost Decimal(76, 18) COMMENT 'What the open position cost: negative for a short',
    unrealized_pnl Nullable(Decimal(76, 18)) COMMENT 'qty times mark_price, less cost; NULL without a mark',
    funding Decimal(76, 18) COMMENT 'Positive when received',
    adjustments Decimal(76, 18) COMMENT 'Other cash, such as a liquidation''s penalty. Positive when received',
    fees_paid Decimal(76, 18) COMMENT 'Every fee at its worth when it was paid, but for unvalued_fees',
    unvalued_fees Map(String, Decimal(76, 18)) COMMENT 'By asset, the fees whose worth is not known',
    net_pnl Nullable(Decimal(76, 18)) COMMENT 'Realised and unrealised profit, funding and adjustments, less fees_paid; NULL if a part is unknown',
    mark_price Nullable(Decimal(76, 18)) COMMENT 'The venue''s mark for a perpetual, and the mid for spot',
    marked_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When the venue last confirmed it, by our clock',
    mark_stale Bool COMMENT 'That was over 15 seconds ago',
    disputed Bool COMMENT 'It includes a fill that the venue''s records dispute'
) AS (WITH
money AS (
    SELECT owner, holder, pair, sum(count) AS trade_count, max(at) AS last_trade,
        sumIf(flow, paid_in = splitByChar('-', pair)[2]) - sum(quote_fees) AS own_cash,
        sumMapIf(map(paid_in, CAST(flow - paid_in_fees, 'Decimal(76, 18)')), paid_in != '' AND paid_in != splitByChar('-', pair)[2]) AS foreign_cash
    FROM (
        SELECT toString(account) AS owner, ifNull(strategy, '') AS holder, toString(symbol) AS pair, toString(quote_asset) AS paid_in,
            sum(if(side = 'SELL', quote_qty, -quote_qty)) AS flow,
            sumIf(ifNull(fee, 0), fee_asset = splitByChar('-', symbol)[2]) AS quote_fees, sumIf(ifNull(fee, 0), fee_asset = quote_asset) AS paid_in_fees,
            count() AS count, max(traded_at) AS at
        FROM fills GROUP BY account, strategy, symbol, quote_asset
        UNION ALL
        SELECT toString(account), ifNull(strategy, ''), toString(symbol), toString(quote_asset), 0,
            if(fee_asset = splitByChar('-', symbol)[2], fee, 0), if(fee_asset = quote_asset, fee, 0), 0, traded_at
        FROM other_fees
        UNION ALL SELECT account, strategy, symbol, splitByChar('-', symbol)[2], -paid, fee, 0, 0, toDateTime64(0, 6, 'UTC') FROM untraded_changes
        UNION ALL SELECT toString(account), strategy, symbol, '', 0, 0, 0, 1, traded_at FROM imported_trades
        UNION ALL
        SELECT toString(account), toString(strategy), toString(symbol), splitByChar('-', symbol)[2], pnl - cost + adjustments, fees_paid - converted_fees, 0, 0, toDateTime64(0, 6, 'UTC')
        FROM raw_postings FINAL WHERE kind = 'IMPORT' AND entry_id = ''
    )
    GROUP BY owner, holder, pair
),
in_dispute AS (
    SELECT account, strategy, symbol, order_id FROM raw_orders FINAL
    WHERE (account, created_at) IN (SELECT account, created_at FROM raw_orders WHERE toUnixTimestamp64Micro(disputed_since) > 0)
        AND toUnixTimestamp64Micro(disputed_since) > 0 AND executed_qty > 0
),
booked AS (
    SELECT toString(account) AS owner, toString(strategy) AS holder, toString(symbol) AS pair, max(traded_at) AS last_change,
        CAST([sum(qty), sum(cost), sum(pnl), sum(funding), sum(adjustments), sum(fees_paid)], 'Array(Decimal(76, 18))') AS sums,
        sumMapIf(CAST(JSONExtract(unvalued_fees, 'Map(String, String)'), 'Map(String, Decimal(38, 18))'), unvalued_fees != '') AS unvalued
    FROM raw_postings FINAL
    GROUP BY account, strategy, symbol
)
SELECT owner AS account, holder AS strategy, pair AS symbol,
    sums[1] AS qty, own_cash AS cash, trade_count AS trades,
    if(trade_count > 0, last_trade, last_change) AS last_traded_at,
    if(qty = 0, NULL, cost / if(qty = 0, 1, qty)) AS entry_price,
    sums[3] AS realized_pnl, foreign_cash AS other_cash, sums[2] AS cost,
    if(qty = 0, 0, CAST(qty * mark_price, 'Nullable(Decimal(76, 18))')) - cost AS unrealized_pnl,
    sums[4] AS funding, sums[5] AS adjustments, sums[6] AS fees_paid,
    mapFilter((asset, fee) -> fee != 0, unvalued) AS unvalued_fees,
    if(notEmpty(unvalued_fees), NULL, realized_pnl + unrealized_pnl + funding + adjustments - fees_paid) AS net_pnl,
    last_mark AS mark_price, last_marked_at AS marked_at, is_stale AS mark_stale,
    toBool((owner, holder, pair) IN (
        SELECT toString(account), toString(strategy), toString(symbol) FROM in_dispute
        UNION ALL
        SELECT toString(account), to_strategy, symbol FROM position_moves WHERE (account, order_id) IN (SELECT account, order_id FROM in_dispute))) AS disputed
FROM (SELECT * FROM booked FULL JOIN money USING (owner, holder, pair)) AS p
LEFT ANY JOIN (
    SELECT toString(account) AS owner, toString(symbol) AS pair, toNullable(mark_price) AS last_mark, toNullable(marked_at) AS last_marked_at, mark_stale AS is_stale FROM marks
) AS m USING (owner, pair)
WHERE (trade_count > 0 AND holder != '') OR notEmpty(foreign_cash) OR notEmpty(unvalued_fees) OR own_cash != 0 OR arrayExists(amount -> amount != 0, sums)
SETTINGS join_use_nulls = 0
) COMMENT 'Each strategy''s position in each symbol, and its profit at the newest mark';

CREATE OR REPLACE VIEW profit (
    account LowCardinality(String) COMMENT 'The account''s name',
    strategy String COMMENT 'Empty for the unassigned position',
    currency String COMMENT 'The reporting currency, which all amounts here are in. An amount that lacks a part is NULL',
    realized_pnl Nullable(Decimal(76, 18)) COMMENT 'Before fees and funding',
    unrealized_pnl Nullable(Decimal(76, 18)) COMMENT 'At the newest marks',
    funding Nullable(Decimal(76, 18)) COMMENT 'Positive when received',
    adjustments Nullable(Decimal(76, 18)) COMMENT 'Other cash, such as a liquidation''s penalty. Positive when received',
    fees_paid Nullable(Decimal(76, 18)) COMMENT 'Positive when we pay',
    net_pnl Nullable(Decimal(76, 18)) COMMENT 'Realised and unrealised profit, funding and adjustments, less fees_paid',
    partial_net_pnl Nullable(Decimal(76, 18)) COMMENT 'Only while net_pnl is NULL: the sum of the parts that are known',
    marked_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When the oldest mark or rate in it was last confirmed; NULL if it needs none',
    mark_stale Bool COMMENT 'That was over 15 seconds ago',
    disputed Bool COMMENT 'It includes a fill that the venue''s records dispute',
    missing Array(String) COMMENT 'Why amounts are NULL'
) AS (SELECT account, strategy, any(reported_in) AS currency,
    if(max(lacks[1]), NULL, sum(known[1])) AS realized_pnl,
    if(max(lacks[2] OR unmarked), NULL, sum(known[2])) AS unrealized_pnl,
    if(max(lacks[3]), NULL, sum(known[3])) AS funding,
    if(max(lacks[4]), NULL, sum(known[4])) AS adjustments,
    if(max(lacks[5] OR unvalued), NULL, sum(known[5])) AS fees_paid,
    realized_pnl + unrealized_pnl + funding + adjustments - fees_paid AS net_pnl,
    if(net_pnl IS NULL, sum(known[1] + known[2] + known[3] + known[4] - known[5]), NULL) AS partial_net_pnl,
    minArray(times) AS marked_at, max(is_stale) AS mark_stale, max(is_disputed) AS disputed,
    arraySort(groupUniqArrayArray(reasons)) AS missing
FROM (
    WITH [p.realized_pnl, ifNull(p.unrealized_pnl, 0), p.funding, p.adjustments, p.fees_paid] AS amounts,
        arrayExists(amount -> amount != 0, amounts) AS needs_rate
    SELECT p.account AS account, strategy, c.reported_in AS reported_in,
        arrayMap(amount -> CAST(round(amount * r.price / if(r.per = 0, 1, r.per), 18), 'Decimal(76, 18)'), amounts) AS known,
        arrayMap(amount -> amount != 0 AND r.per = 0, amounts) AS lacks,
        p.unrealized_pnl IS NULL AS unmarked, notEmpty(unvalued_fees) AS unvalued, p.disputed AS is_disputed,
        [if(qty != 0, p.marked_at, NULL), if(needs_rate, r.marked_at, NULL)] AS times,
        toBool((qty != 0 AND p.mark_stale) OR (needs_rate AND r.mark_stale)) AS is_stale,
        arrayFilter(reason -> reason != '', [
            if(unmarked, concat(pair, ' has no mark'), ''),
            if(unvalued, concat('some fees on ', pair, ' have no price'), ''),
            if(needs_rate AND r.per = 0, concat('there is no rate from ', quote, ' to the reporting currency'), '')]) AS reasons
    FROM (SELECT *, toString(symbol) AS pair, splitByChar('-', pair)[2] AS quote FROM positions) AS p
    LEFT ANY JOIN rates AS r ON r.account = p.account AND toString(r.asset) = quote
    LEFT ANY JOIN (SELECT account, toString(currency) AS reported_in FROM rates) AS c ON c.account = p.account
)
GROUP BY account, strategy
SETTINGS join_use_nulls = 0
) COMMENT 'Each strategy''s profit on each account since the ledger began, in the reporting currency';

-- Both sides of a position count: who buys ETH with BTC is long ETH and short BTC.
CREATE OR REPLACE VIEW exposures (
    asset String COMMENT 'Any but the reporting currency',
    spot_qty Decimal(76, 18) COMMENT 'Held in spot positions',
    perpetual_qty Decimal(76, 18) COMMENT 'Held in perpetuals: negative for a short',
    quote_qty Decimal(76, 18) COMMENT 'Received less paid for the symbols that it quotes, such as BTC for ETH-BTC',
    net_qty Decimal(76, 18) COMMENT 'The sum of the three',
    currency String COMMENT 'The reporting currency',
    value Nullable(Decimal(76, 18)) COMMENT 'Its worth in that currency; NULL without a mark or a rate',
    marked_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When the oldest mark or rate in it was last confirmed',
    mark_stale Bool COMMENT 'That was over 15 seconds ago',
    disputed Bool COMMENT 'It includes a fill that the venue''s records dispute'
) AS (SELECT exposed AS asset,
    sumIf(amount, is_base AND NOT is_perpetual) AS spot_qty, sumIf(amount, is_base AND is_perpetual) AS perpetual_qty,
    sumIf(amount, NOT is_base) AS quote_qty, sum(amount) AS net_qty, max(reported_in) AS currency,
    if(countIf(worth IS NULL) > 0, NULL, sum(worth)) AS value,
    minArray(times) AS marked_at, max(is_stale) AS mark_stale, max(is_disputed) AS disputed
FROM (
    SELECT splitByChar('-', pair)[if(is_base, 1, 2)] AS exposed, is_base, pair LIKE '%-%-PERP' AS is_perpetual, c.reported_in AS reported_in,
        if(is_base, qty, cash + funding + adjustments) AS amount,
        if(r.per = 0, NULL, CAST(round(if(is_base, CAST(qty * mark_price, 'Nullable(Decimal(76, 18))'), amount) * r.price / if(r.per = 0, 1, r.per), 18), 'Nullable(Decimal(76, 18))')) AS worth,
        [if(is_base, p.marked_at, NULL), r.marked_at] AS times, toBool((is_base AND p.mark_stale) OR r.mark_stale) AS is_stale, p.disputed AS is_disputed
    FROM (SELECT *, toString(symbol) AS pair, splitByChar('-', pair)[2] AS quote, arrayJoin([true, false]) AS is_base FROM positions) AS p
    LEFT ANY JOIN rates AS r ON r.account = p.account AND toString(r.asset) = quote
    LEFT ANY JOIN (SELECT account, toString(currency) AS reported_in FROM rates) AS c ON c.account = p.account
    WHERE amount != 0 AND exposed != reported_in
)
GROUP BY exposed
SETTINGS join_use_nulls = 0
) COMMENT 'How much of each asset the positions are long, over all strategies and all accounts that the login may read';
