-- The questions about trades and money. A view whose comment starts with a number is a question.

-- A cash entry that strategies bore has a row for each one's share.
CREATE OR REPLACE VIEW statement AS (
SELECT * FROM (
    SELECT traded_at, account, symbol, venue_order_id, trade_id, side, qty, price, notional, fee, fee_asset, maker, ifNull(f.strategy, '') AS strategy,
        order_id, origin, quote_qty, quote_asset, 'TRADE' AS kind, NULL AS amount, NULL AS entry_id
    FROM fills AS f
    WHERE traded_at >= {since:DateTime64(6, 'UTC')} AND traded_at < {until:DateTime64(6, 'UTC')}
    UNION ALL
    SELECT traded_at, account, symbol, venue_order_id, trade_id, side, qty, price, notional, fee, fee_asset, maker, strategy,
        NULL, origin, quote_qty, quote_asset, 'TRADE', NULL, NULL
    FROM imported_trades
    WHERE traded_at >= {since:DateTime64(6, 'UTC')} AND traded_at < {until:DateTime64(6, 'UTC')}
    UNION ALL
    SELECT venue_time, account, symbol, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, strategy, NULL, NULL, NULL, asset, kind, amount, entry_id
    FROM cash_shares
    WHERE venue_time >= {since:DateTime64(6, 'UTC')} AND venue_time < {until:DateTime64(6, 'UTC')}
)
ORDER BY traded_at, account, symbol, length(trade_id), trade_id, side, entry_id, strategy
) COMMENT '1. Which trades, funding and other cash should the exchange''s statement show? `truefill check-fills` compares the trades';

-- A perpetual is an asset of its own, which is set against the venue's position. Its trades move the quote
-- asset only by their fees and what they realise. The venue rounds that, and the entry price, to 8 places.
-- Balances are read at some moment within a pass, whose times are moved to the venue's clock by whole seconds. A
-- difference proves nothing while a trade falls within a second of the first pass or the last.
CREATE OR REPLACE VIEW positions_at AS (
WITH
(
    SELECT mapFromArrays(groupArray(toString(account)), groupArray(leads)) FROM (
        SELECT account, [intDiv(argMin(ahead_us, minute), 1000000), intDiv(argMax(ahead_us, minute), 1000000)] AS leads
        FROM venue_clocks WHERE minute < {until:DateTime64(6, 'UTC')} GROUP BY account)
) AS seconds_ahead,
passes AS (
    WITH toIntervalSecond(seconds_ahead[toString(account)][1]) AS first_lead, toIntervalSecond(seconds_ahead[toString(account)][2]) AS last_lead
    SELECT account, min(ledger_seq) AS first_seq, max(ledger_seq) AS last_seq, argMax(received_at, ledger_seq) AS last_checked,
        argMin(received_at, ledger_seq) + first_lead AS first_began, argMin(recorded_at, ledger_seq) + first_lead AS first_ended,
        last_checked + last_lead AS last_began, argMax(recorded_at, ledger_seq) + last_lead AS last_ended
    FROM raw_account_events
    WHERE kind = 'verified' AND message = '' AND recorded_at < {until:DateTime64(6, 'UTC')}
    GROUP BY account
),
trades AS (
    SELECT account, ifNull(strategy, '') AS owner, symbol, fee_asset, quote_asset, side,
        traded_at >= first_began AND traded_at < last_began AS between_passes,
        sumIf(signed_qty, traded_at < last_began) AS bought_by_last_pass,
        max(traded_at BETWEEN first_began - INTERVAL 1 SECOND AND first_ended + INTERVAL 1 SECOND
            OR traded_at BETWEEN last_began - INTERVAL 1 SECOND AND last_ended + INTERVAL 1 SECOND) AS near_a_pass,
        sum(signed_qty) AS bought, sum(quote_qty) AS value, ifNull(sum(fee), 0) AS paid
    FROM fills LEFT ANY JOIN passes USING account
    WHERE traded_at < {until:DateTime64(6, 'UTC')}
    GROUP BY account, owner, symbol, fee_asset, quote_asset, side, between_passes
),
cash AS (
    SELECT toString(account) AS account, splitByChar('-', symbol)[2] AS asset, toString(strategy) AS strategy,
        CAST(pnl, 'Decimal(76, 18)') AS own, CAST(account_pnl, 'Decimal(76, 18)') AS paid_out, traded_at AS at,
        CAST(if(account_pnl = 0, 0, 1 + abs(qty)), 'Decimal(76, 18)') / 100000000 AS rounding
    FROM raw_postings FINAL WHERE symbol LIKE '%-%-PERP' AND (pnl != 0 OR account_pnl != 0) AND kind != 'IMPORT'
    UNION ALL SELECT toString(account), asset, strategy, amount, amount, venue_time, 0 FROM cash_shares WHERE NOT imported
    UNION ALL SELECT toString(account), fee_asset, ifNull(strategy, ''), -fee, -fee, traded_at, 0 FROM other_fees
    UNION ALL
    SELECT account, flow.1, strategy, flow.2, 0, venue_time, 0 FROM untraded_changes
    ARRAY JOIN if(symbol LIKE '%-%-PERP',
        [(symbol, qty), (splitByChar('-', symbol)[2], -fee)],
        [(splitByChar('-', symbol)[1], qty), (splitByChar('-', symbol)[2], CAST(-paid - fee, 'Decimal(76, 18)'))]) AS flow
    WHERE flow.2 != 0
),
moves AS (
    SELECT toString(account) AS account, flow.1 AS asset, owner AS strategy, flow.2 AS amount,
        multiIf(asset = symbol, bought_by_last_pass, between_passes, flow.2, 0) AS expected, near_a_pass, 0 AS rounding
    FROM trades
    ARRAY JOIN [
        (if(symbol LIKE '%-%-PERP', toString(symbol), splitByChar('-', symbol)[1]), bought),
        (toString(quote_asset), multiIf(symbol LIKE '%-%-PERP', 0, side = 'SELL', value, -value)),
        (ifNull(toString(fee_asset), ''), -paid)
    ] AS flow
    WHERE asset != '' AND (flow.2 != 0 OR asset = symbol OR has(splitByChar('-', symbol), asset))
    UNION ALL
    SELECT account, asset, strategy, own, if(at >= first_began AND at < last_began, paid_out, 0),
        paid_out != 0 AND (at BETWEEN first_began - INTERVAL 1 SECOND AND first_ended + INTERVAL 1 SECOND
            OR at BETWEEN last_began - INTERVAL 1 SECOND AND last_ended + INTERVAL 1 SECOND), rounding
    FROM cash LEFT ANY JOIN passes USING account
    WHERE at < {until:DateTime64(6, 'UTC')}
),
flows AS (
    SELECT account, asset, strategy, sum(amount) AS position, sum(expected) AS booked, max(near_a_pass) AS unsure, sum(rounding) AS slack, true AS traded
    FROM moves
    GROUP BY account, asset, strategy
),
held AS (
    SELECT toString(account) AS account, toString(asset) AS asset,
        argMaxIf(total, ledger_seq, ledger_seq <= first_seq) AS opening, argMaxIf(total, ledger_seq, ledger_seq <= last_seq) AS closing
    FROM balance_changes JOIN passes USING account
    GROUP BY account, asset
    UNION ALL
    SELECT toString(account), symbol, sum(adopted), argMaxIf(shown, ledger_seq, is_check AND ledger_seq <= last_seq)
    FROM (
        SELECT account, symbol, 0 AS adopted, venue_qty AS shown, true AS is_check, ledger_seq FROM position_checks
        UNION ALL SELECT account, symbol, qty, 0, false, ledger_seq FROM position_adjustments WHERE opening AND symbol LIKE '%-%-PERP'
    ) AS seen JOIN passes USING account
    GROUP BY account, symbol
)
SELECT account, asset, strategy, position,
    sum(position) OVER same_asset AS all_strategies,
    if(last_seq > 0, opening, NULL) AS opening_balance,
    if(last_seq > 0, closing, NULL) AS venue_balance,
    if(last_seq > 0, last_checked, NULL) AS checked_at,
    venue_balance - opening_balance - sum(booked) OVER same_asset AS unexplained,
    toBool(multiIf(unexplained IS NULL, NULL, abs(unexplained) <= sum(slack) OVER same_asset, true, max(unsure) OVER same_asset, NULL, false)) AS matches
FROM (SELECT * FROM flows FULL JOIN held USING (account, asset) WHERE traded OR opening != closing) AS h
LEFT ANY JOIN passes USING account
WINDOW same_asset AS (PARTITION BY account, asset)
ORDER BY account, asset, strategy
SETTINGS join_use_nulls = 0
) COMMENT '2. What was each strategy''s position at a time, and does the sum match the venue''s balances?';

-- A price of ours, or a perpetual's mid, gives way to any true mark that was live at its time.
CREATE OR REPLACE VIEW daily_marks AS (
SELECT account, symbol, day, argMax(seen, (rank, at)) AS mark, argMax(at, (rank, at)) AS marked_at
FROM (
    SELECT account, symbol, toDate(counts_from) AS day, marked_at AS at, toUnixTimestamp64Micro(marked_at) AS rank, CAST(price, 'Decimal(76, 18)') AS seen
    FROM raw_marks
    WHERE counts_from < {until:DateTime64(6, 'UTC')}
    UNION ALL
    SELECT account, symbol, toDate(marked_at), marked_at, toUnixTimestamp64Micro(marked_at), price
    FROM raw_live_marks FINAL
    WHERE marked_at < {until:DateTime64(6, 'UTC')} AND currency = ''
    UNION ALL
    SELECT account, symbol, toDate(recorded_at) AS day, max(recorded_at) AS at, toUnixTimestamp64Micro(at) - if(symbol LIKE '%-%-PERP', 15000000, 0),
        CAST(argMax(assumeNotNull(bid + ask), recorded_at) / 2, 'Decimal(76, 18)')
    FROM raw_quotes
    WHERE recorded_at < {until:DateTime64(6, 'UTC')} AND bid IS NOT NULL AND ask IS NOT NULL
    GROUP BY account, symbol, day
    UNION ALL
    SELECT account, symbol, toDate(traded_at) AS day, max(traded_at) AS at, toUnixTimestamp64Micro(at) - 15000000,
        CAST(argMax(price, bitShiftLeft(toInt128(toUnixTimestamp64Micro(traded_at)), 64) + toUInt64OrZero(trade_id)), 'Decimal(76, 18)')
    FROM raw_fills FINAL
    WHERE traded_at < {until:DateTime64(6, 'UTC')} AND NOT voided
    GROUP BY account, symbol, day
)
GROUP BY account, symbol, day
) COMMENT 'Each day''s last price before a time: the mark, or the sampled mid or our own trade if that came later';

-- A day without a mark has no pnl, and the next with one counts from the position's cost. What is handed over stays out of pnl,
-- as it stays out of the book's day: a position's gain until it was transferred, inherited or imported, and the imported
-- history of the import's own day. An imported position counts from the import, since no earlier day has its marks.
CREATE OR REPLACE VIEW daily_pnl AS (
WITH
least({until:DateTime64(6, 'UTC')}, now64(6, 'UTC')) AS the_end,
marks AS (
    SELECT toString(account) AS marked_account, toString(symbol) AS marked_symbol, day AS marked_day, toNullable(mark) AS last_mark, toNullable(marked_at) AS last_marked_at
    FROM daily_marks(until = {until:DateTime64(6, 'UTC')})
),
changes AS (
    SELECT *, kind != 'TRADE' AND order_id = '' AND entry_id = '' AND (qty != 0 OR cost != 0) AND (account, ledger_seq, symbol) IN (
            SELECT account, ledger_seq, JSONExtractString(detail, 'import_settled', 'symbol') FROM raw_account_events WHERE kind = 'import_settled'
        ) AS joins_import,
        joins_import OR (kind = 'IMPORT' AND toDate(traded_at) >= toDate(recorded_at)) AS brought
    FROM raw_postings FINAL
    WHERE traded_at < {until:DateTime64(6, 'UTC')} AND (NOT joins_import OR recorded_at < {until:DateTime64(6, 'UTC')})
),
handovers AS (
    SELECT by_account, by_strategy, by_symbol, by_day,
        sum(CAST(taken * next_mark, 'Decimal(76, 18)') - paid) AS handed_gain, sumIf(taken, next_mark = 0) AS handed_unmarked
    FROM (
        SELECT toString(account) AS by_account, side.1 AS by_strategy, symbol AS by_symbol, toDate(recorded_at) AS by_day, side.2 AS taken,
            CAST(taken * assumeNotNull(price), 'Decimal(76, 18)') AS paid, ledger_seq
        FROM position_moves ARRAY JOIN [(to_strategy, qty + if(to_strategy = '', opening_qty, 0)), (from_strategy, if(from_strategy = '', opening_qty, 0) - qty)] AS side
        WHERE cause = 'TRANSFER' AND key IS NOT NULL AND (NOT reverses OR order_id IS NOT NULL) AND recorded_at < the_end
        UNION ALL
        SELECT toString(account), '', symbol, toDate(recorded_at), qty, CAST(qty * price, 'Decimal(76, 18)'), ledger_seq
        FROM position_adjustments WHERE opening AND symbol LIKE '%-%-PERP' AND recorded_at < the_end
        UNION ALL
        SELECT toString(account), toString(strategy), toString(symbol), toDate(recorded_at), qty, cost, ledger_seq FROM changes
        WHERE joins_import AND (account, ledger_seq) IN (SELECT account, ledger_seq FROM raw_account_events WHERE kind = 'import_settled')
    ) AS h ASOF LEFT JOIN (
        SELECT toString(account) AS next_account, toString(symbol) AS next_symbol, ledger_seq AS next_seq, CAST(price, 'Decimal(76, 18)') AS next_mark FROM raw_marks
    ) AS m ON next_account = by_account AND next_symbol = by_symbol AND next_seq >= h.ledger_seq
    GROUP BY by_account, by_strategy, by_symbol, by_day
),
parts AS (
    SELECT toString(account) AS owner, toString(strategy) AS holder, toString(symbol) AS pair, toDate(if(joins_import, recorded_at, traded_at)) AS trading_day,
        brought, 0 AS count, 0 AS value,
        CAST([sum(qty), sum(cost), sum(pnl), sum(p.funding), sum(p.adjustments), sum(fees_paid), sum(converted_fees)], 'Array(Decimal(76, 18))') AS sums,
        sumMapIf(CAST(JSONExtract(unvalued_fees, 'Map(String, String)'), 'Map(String, Decimal(38, 18))'), unvalued_fees != '') AS unvalued
    FROM changes AS p
    GROUP BY account, strategy, symbol, trading_day, brought
    UNION ALL
    SELECT toString(account), ifNull(strategy, ''), toString(symbol), toDate(traded_at) AS trading_day, false, count(), sum(quote_qty), [], map()
    FROM fills WHERE traded_at < {until:DateTime64(6, 'UTC')}
    GROUP BY account, strategy, symbol, trading_day
    UNION ALL
    SELECT toString(account), strategy, symbol, toDate(traded_at) AS trading_day, false, count(), sum(quote_qty), [], map()
    FROM imported_trades WHERE traded_at < {until:DateTime64(6, 'UTC')}
    GROUP BY account, strategy, symbol, trading_day
),
trading_days AS (
    SELECT owner, holder, pair, trading_day, sum(count) AS day_trades, sum(value) AS day_volume, sum(sums[1]) AS gained, sum(sums[2]) AS spent,
        sumIf(sums[3], NOT brought) AS day_realized, sumIf(sums[4], NOT brought) AS day_funding, sumIf(sums[5], NOT brought) AS day_adjustments,
        sumIf(sums[6], NOT brought) AS day_fees, sumIf(sums[7], NOT brought) AS day_converted,
        arrayExists(fee -> fee != 0, mapValues(sumMapIf(unvalued, NOT brought))) AS unpriced,
        if(max(brought AND notEmpty(unvalued)), NULL, sumIf(sums[3] + sums[4] + sums[5] - sums[6], brought)) AS day_brought
    FROM parts
    GROUP BY owner, holder, pair, trading_day
),
days AS (
    SELECT *, later, trading_day + later AS day
    FROM (
        SELECT *, sum(gained) OVER in_order AS held, sum(spent) OVER in_order AS held_cost,
            lead(trading_day, 1, toDate(the_end - INTERVAL 1 MICROSECOND) + 1) OVER in_order AS next_day
        FROM trading_days
        WINDOW in_order AS (PARTITION BY owner, holder, pair ORDER BY trading_day)
    )
    ARRAY JOIN range(toUInt32(if(held = 0, 1, greatest(1, next_day - trading_day)))) AS later
)
SELECT day, account, strategy, symbol, trades, volume, position, mark,
    if(unknown_fee, NULL, known_fees) AS fees,
    if(unknown_fee, NULL, pnl_before_other_fees - elsewhere) AS pnl,
    realized_pnl + unrealized_change + funding + adjustments - known_fees + elsewhere AS pnl_before_other_fees,
    funding, realized_pnl,
    whole_change - (handed_gain + if(handed_unmarked = 0, 0, CAST(handed_unmarked * mark, 'Nullable(Decimal(76, 18))')) AS handed_unrealized) AS unrealized_change,
    adjustments, marked_at, mark_age_ms, mark_stale, opening_mark_stale, handed_unrealized + imported AS handed_over
FROM (
    SELECT day, owner AS account, holder AS strategy, pair AS symbol, held AS position, last_mark AS mark, last_marked_at AS marked_at,
        if(later = 0, day_trades, 0) AS trades, if(later = 0, day_volume, 0) AS volume,
        if(later = 0, day_realized, 0) AS realized_pnl, if(later = 0, day_funding, 0) AS funding, if(later = 0, day_adjustments, 0) AS adjustments,
        if(later = 0, day_fees, 0) AS known_fees, if(later = 0, day_converted, 0) AS elsewhere, later = 0 AND unpriced AS unknown_fee,
        if(held = 0, 0, CAST(held * mark, 'Nullable(Decimal(76, 18))')) - held_cost AS unrealized,
        unrealized - ifNull(lag(unrealized) OVER in_order, 0) AS whole_change, if(later = 0, day_brought, 0) AS imported,
        if(marked_at IS NULL, NULL, greatest(0, dateDiff('millisecond', marked_at, least(the_end, toDateTime64(day + 1, 6, 'UTC'))))) AS mark_age_ms,
        toBool(held != 0 AND ifNull(mark_age_ms > 15000, true)) AS mark_stale,
        lag(mark_stale) OVER in_order AS opening_mark_stale
    FROM days ASOF LEFT JOIN marks ON marked_account = owner AND marked_symbol = pair AND marked_day <= day
    WINDOW in_order AS (PARTITION BY owner, holder, pair ORDER BY day)
) AS d
LEFT ANY JOIN handovers ON by_account = d.account AND by_strategy = d.strategy AND by_symbol = d.symbol AND by_day = d.day
WHERE day >= toDate({since:DateTime64(6, 'UTC')})
    AND (trades > 0 OR unknown_fee OR arrayExists(amount -> ifNull(amount, 1) != 0, [position, realized_pnl, unrealized_change, funding, adjustments, known_fees, handed_over]))
ORDER BY day, account, strategy, symbol
SETTINGS join_use_nulls = 0
) COMMENT '3. What is daily P&L by strategy and symbol, after fees and funding?';

CREATE OR REPLACE VIEW fees AS (
SELECT account, quote_asset, fee_asset, fees, trades, volume,
    round(toDecimal64(sum(made) OVER same_quote / nullIf(sum(volume) OVER same_quote, 0), 6), 4) AS maker_share,
    sum(recent) OVER same_quote AS volume_30d
FROM (
    SELECT account, toString(paid_in) AS quote_asset, fee_asset,
        ifNull(sumIf(paid, in_period), 0) AS fees, sumIf(count, in_period) AS trades, sumIf(value, in_period) AS volume,
        sumIf(value, in_period AND maker) AS made, sumIf(value, in_30_days) AS recent
    FROM (
        SELECT account, quote_asset AS paid_in, fee_asset, maker,
            traded_at >= {since:DateTime64(6, 'UTC')} AS in_period,
            traded_at >= {until:DateTime64(6, 'UTC')} - INTERVAL 30 DAY AS in_30_days,
            sum(fee) AS paid, count() AS count, sum(notional) AS value
        FROM fills
        WHERE traded_at >= least({since:DateTime64(6, 'UTC')}, {until:DateTime64(6, 'UTC')} - INTERVAL 30 DAY)
            AND traded_at < {until:DateTime64(6, 'UTC')}
        GROUP BY account, quote_asset, fee_asset, maker, in_period, in_30_days
        UNION ALL
        SELECT account, quote_asset, fee_asset, false, true, false, fee, 0, 0 FROM other_fees
        WHERE traded_at >= {since:DateTime64(6, 'UTC')} AND traded_at < {until:DateTime64(6, 'UTC')}
        UNION ALL
        SELECT account, quote_asset, paid.1, maker, traded_at >= {since:DateTime64(6, 'UTC')}, traded_at >= {until:DateTime64(6, 'UTC')} - INTERVAL 30 DAY,
            paid.2, nth = 1, if(nth = 1, notional, 0)
        FROM imported_trades ARRAY JOIN arrayPushFront(CAST(other_fees, 'Array(Tuple(Nullable(String), Nullable(Decimal(76, 18))))'), (fee_asset, fee)) AS paid, range(1, length(other_fees) + 2) AS nth
        WHERE traded_at >= least({since:DateTime64(6, 'UTC')}, {until:DateTime64(6, 'UTC')} - INTERVAL 30 DAY) AND traded_at < {until:DateTime64(6, 'UTC')}
    )
    GROUP BY account, quote_asset, fee_asset
)
WINDOW same_quote AS (PARTITION BY account, quote_asset)
ORDER BY account, quote_asset, fee_asset
) COMMENT '4. What fees did we pay and in which asset, what is our maker share, and our 30-day volume?';

-- A refused intent counts as wholly unfilled, unless its key later became an order.
-- An order with a trigger is measured against that, and has missed nothing until the market reaches it.
CREATE OR REPLACE VIEW rebalance AS (
WITH
placed AS (
    SELECT account, strategy, key, symbol, side, toString(status) AS state, qty, executed_qty, avg_price,
        status IN ('FILLED', 'CANCELED', 'REJECTED', 'EXPIRED') AND fills_complete AS done,
        coalesce(decision_price, trigger_price, (arrival_bid + arrival_ask) / 2) AS reference,
        trigger != '' AND toUnixTimestamp64Micro(triggered_at) = 0 AND executed_qty = 0 AS waits, ledger_seq
    FROM raw_orders FINAL
    WHERE (account, created_at) IN (SELECT account, created_at FROM raw_orders WHERE parent_id = {parent:String})
        AND parent_id = {parent:String} AND parent_id != ''
),
refused AS (
    SELECT account, strategy, key, symbol, side, 'REFUSED' AS state, qty, toDecimal128(0, 18) AS executed_qty, NULL AS avg_price,
        true AS done, coalesce(decision_price, trigger_price, (arrival_bid + arrival_ask) / 2) AS reference, trigger_price IS NOT NULL AS waits, ledger_seq
    FROM raw_refusals
    WHERE parent_id = {parent:String} AND parent_id != '' AND request = 'place' AND NOT accepted
),
marks AS (
    SELECT account, symbol, toNullable(argMax(d.mark, day)) AS mark, toNullable(max(d.marked_at)) AS marked_at
    FROM daily_marks(until = {until:DateTime64(6, 'UTC')}) AS d
    GROUP BY account, symbol
)
SELECT account, strategy, key, symbol, nullIf(o.side, '') AS side, state AS status,
    CAST(o.qty, 'Nullable(Decimal(76, 18))') AS qty,
    CAST(o.executed_qty, 'Decimal(76, 18)') AS executed_qty,
    multiIf(state = 'FILLED', 0, qty < executed_qty, 0, qty - executed_qty) AS unfilled_qty,
    CAST(reference, 'Nullable(Decimal(76, 18))') AS reference_price,
    CAST(o.avg_price, 'Nullable(Decimal(76, 18))') AS avg_price,
    mark, marked_at,
    if(executed_qty = 0, 0, CAST(if(o.side = 'SELL', -1, 1) * (avg_price - reference_price) * executed_qty, 'Nullable(Decimal(76, 18))')) AS execution_cost,
    if(unfilled_qty = 0 OR waits, 0, CAST(if(o.side = 'SELL', -1, 1) * (mark - reference_price) * unfilled_qty, 'Nullable(Decimal(76, 18))')) AS unfilled_cost,
    toBool(min(done) OVER ()) AS all_ended,
    toBool(min(done AND state = 'FILLED') OVER ()) AS all_filled
FROM (
    SELECT * FROM (SELECT * FROM placed UNION ALL SELECT * FROM refused)
    ORDER BY state = 'REFUSED', ledger_seq DESC LIMIT 1 BY account, strategy, key
) AS o
LEFT ANY JOIN marks USING (account, symbol)
ORDER BY account, strategy, key
) COMMENT '12. Did a rebalance finish, and what did its unfilled part cost?';
