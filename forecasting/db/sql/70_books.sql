SELECT guard_live_rows('book_forecasts'), guard_live_rows('book_holdings');

-- A book's past risk goes with a discarded series as its holding's forecasts do. Live rows stay, unscored.
CREATE OR REPLACE FUNCTION forget_books_of_discarded_series() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        DELETE FROM book_forecasts WHERE kind <> 'live' AND (book, label, kind, as_of) IN (
            SELECT book, label, kind, as_of FROM book_holdings WHERE NEW.symbol IN (symbol, rate)
        ) RETURNING book, label, kind, as_of
    )
    DELETE FROM book_holdings WHERE (book, label, kind, as_of) IN (SELECT * FROM gone);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER forget_books AFTER INSERT ON discarded_series
    FOR EACH ROW EXECUTE FUNCTION forget_books_of_discarded_series();

CREATE OR REPLACE VIEW book_risk AS
SELECT book, horizon, as_of, kind, label, currency, value, gross, q01, q05, q10, q25, q50, q75, q90, q95, q99,
    -q05 AS var_95, -q01 AS var_99, es_975, target_date, stand_ins, left_out, hindsight, run_id, created_at
FROM book_forecasts;

CREATE OR REPLACE VIEW latest_book_risk AS
SELECT risk.*
FROM books, LATERAL (
    SELECT as_of, kind, label
    FROM unnest(ARRAY['default', 'morning']) AS its_label, unnest(ARRAY['live', 'late']) AS its_kind, LATERAL (
        SELECT * FROM book_forecasts WHERE (book, label, kind) = (books.book, its_label, its_kind)
        ORDER BY as_of DESC LIMIT 1  -- the end of the key, so that a long record costs nothing
    ) AS last
    ORDER BY as_of DESC, created_at DESC, label = 'default' LIMIT 1
) AS latest
JOIN book_risk AS risk USING (as_of, kind, label)
WHERE risk.book = books.book;

CREATE OR REPLACE VIEW book_contributions AS
SELECT book, horizon, as_of, kind, label, symbol, total.currency, quantity, part.value,
    var_95, var_99, part.es_975, part.es_975 / nullif(total.es_975, 0) AS share, var_99_alone, model, rate, left_out
FROM book_holdings AS part JOIN book_forecasts AS total USING (book, label, kind, as_of, horizon);

CREATE OR REPLACE VIEW book_outcomes AS
SELECT risk.*, status,
    CASE WHEN status = 'scored' THEN total END AS actual_pnl,
    CASE WHEN status = 'scored' THEN total BETWEEN q10 AND q90 END AS inside_80
FROM book_risk AS risk, LATERAL (
    SELECT sum(held.value * (own.growth * coalesce(rate.growth, 1) - 1)) AS total,
        coalesce(
            min(own.status) FILTER (WHERE own.status NOT IN ('scored', 'pending')),
            min(rate.status) FILTER (WHERE rate.status <> 'pending'),
            least(min(own.status) FILTER (WHERE own.status = 'pending'), min(rate.status)),
            'scored'
        ) AS status
    FROM book_holdings AS held
    CROSS JOIN outcome_of(symbol, from_date, to_date, held.horizon, held.kind, held.label, ARRAY[model]) AS own
    LEFT JOIN LATERAL (  -- a day that a rate lacks takes the rate before it
        SELECT (last.close / first.close) ^ rate_power AS growth,
            CASE
                WHEN first.close IS NULL THEN 'void'
                WHEN NOT EXISTS (SELECT FROM prices WHERE symbol = held.rate AND date >= rate_to) THEN 'pending'
                WHEN EXISTS (
                    SELECT FROM prices
                    WHERE suspect AND NOT paused AND symbol = held.rate AND date > rate_from AND date <= rate_to
                ) THEN 'suspect'
            END AS status
        FROM (SELECT (SELECT close FROM prices WHERE symbol = held.rate AND date = rate_from)) AS first,
            (
                SELECT (SELECT close FROM prices WHERE symbol = held.rate AND date <= rate_to ORDER BY date DESC LIMIT 1)
            ) AS last
        WHERE held.rate IS NOT NULL
        OFFSET 0
    ) AS rate ON true
    WHERE (held.book, held.label, held.kind, held.as_of, held.horizon)
        = (risk.book, risk.label, risk.kind, risk.as_of, risk.horizon)
) AS realised;

CREATE OR REPLACE VIEW book_scoreboard AS
SELECT book, horizon, kind, label,
    count(actual_pnl) AS n,
    count(*) FILTER (WHERE status NOT IN ('scored', 'pending')) AS n_unscored,
    avg(loss / gross) AS pinball,
    sqrt(avg(((actual_pnl - q50) / gross) ^ 2)) AS return_rmse,
    sqrt(avg((actual_pnl / gross) ^ 2)) AS naive_return_rmse,
    avg(inside_80::int)::float8 AS coverage_80,
    avg((actual_pnl BETWEEN q05 AND q95)::int)::float8 AS coverage_90,
    avg((actual_pnl < q05)::int)::float8 AS below_q05,
    avg((actual_pnl < q01)::int)::float8 AS below_q01,
    avg((actual_pnl > q99)::int)::float8 AS above_q99,
    avg((hindsight <> '{}')::int) FILTER (WHERE status = 'scored')::float8 AS hindsight_share
FROM book_outcomes, LATERAL (
    SELECT avg(greatest(level * (actual_pnl - q), (level - 1) * (actual_pnl - q))) AS loss
    FROM (VALUES (0.05, q05), (0.1, q10), (0.25, q25), (0.5, q50), (0.75, q75), (0.9, q90), (0.95, q95))
        AS scored (level, q)
) AS losses
GROUP BY book, horizon, kind, label;
