-- Triggers note the work in the transaction that causes it, so no crash can lose any.

CREATE FUNCTION queue_forecasts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO scoring_queue (symbol, target_date, as_of, horizon, kind, label, models)
    SELECT symbol, target_date, as_of, horizon, kind, label, array_agg(model)
    FROM written GROUP BY 1, 2, 3, 4, 5, 6;

    INSERT INTO ticker_nights (symbol, as_of, known_from, known_until)
    SELECT symbol, as_of, min(created_at), 'infinity' FROM written WHERE kind <> 'backfill' GROUP BY 1, 2
    ON CONFLICT DO NOTHING;

    UPDATE ticker_nights AS night SET known_until = replaced.at
    FROM (SELECT DISTINCT symbol FROM written WHERE kind <> 'backfill') AS touched,
        LATERAL (
            SELECT ctid, (
                SELECT min(known_from) FROM ticker_nights WHERE symbol = open.symbol AND as_of > open.as_of
            ) AS at
            FROM ticker_nights AS open WHERE symbol = touched.symbol AND known_until = 'infinity' OFFSET 0
        ) AS replaced
    WHERE night.ctid = replaced.ctid AND replaced.at IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER queue_for_scoring AFTER INSERT ON predictions
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION queue_forecasts();

CREATE FUNCTION queue_rebuild() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO scoring_rebuilds SELECT kind, label FROM gone UNION SELECT kind, label FROM written;
    RETURN NULL;
END $$;

CREATE TRIGGER rescore_after_update AFTER UPDATE ON predictions
    REFERENCING OLD TABLE AS gone NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION queue_rebuild();

-- The queue comes first: that waits for a scorer who has taken these rows, whose work is then seen.
CREATE FUNCTION unqueue_forecasts() RETURNS trigger LANGUAGE plpgsql
SET plan_cache_mode = force_custom_plan SET jit = off AS $$
BEGIN
    WITH taken AS (
        DELETE FROM scoring_queue AS queued
        USING (
            SELECT symbol, as_of, horizon, kind, label, array_agg(model) AS models FROM gone GROUP BY 1, 2, 3, 4, 5
        ) AS span
        WHERE (queued.symbol, queued.as_of, queued.horizon, queued.kind, queued.label)
            = (span.symbol, span.as_of, span.horizon, span.kind, span.label)
        RETURNING queued.*, ARRAY(SELECT unnest(queued.models) EXCEPT SELECT unnest(span.models)) AS kept
    )
    INSERT INTO scoring_queue (symbol, target_date, as_of, horizon, kind, label, models, at_once)
    SELECT symbol, target_date, as_of, horizon, kind, label, kept, at_once FROM taken WHERE kept <> '{}';

    INSERT INTO scoring_rebuilds
    SELECT DISTINCT kind, label
    FROM gone JOIN scored_outcomes USING (symbol, target_date, as_of, horizon, kind, label)
    WHERE model = ANY(models);
    RETURN NULL;
END $$;

CREATE TRIGGER rescore_after_delete AFTER DELETE ON predictions
    REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION unqueue_forecasts();

CREATE FUNCTION drop_empty_night() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM ticker_nights WHERE symbol = OLD.symbol AND as_of = OLD.as_of AND NOT EXISTS (
        SELECT FROM predictions WHERE symbol = OLD.symbol AND as_of = OLD.as_of AND kind <> 'backfill'
    );
    IF FOUND THEN
        UPDATE ticker_nights AS night SET known_until = coalesce(
            (SELECT min(known_from) FROM ticker_nights WHERE symbol = night.symbol AND as_of > night.as_of),
            'infinity'
        )
        WHERE symbol = OLD.symbol AND as_of < OLD.as_of AND known_until >= (
            SELECT known_until FROM ticker_nights WHERE symbol = OLD.symbol AND as_of < OLD.as_of
            ORDER BY as_of DESC LIMIT 1
        );
    END IF;
    RETURN NULL;
END $$;

-- At commit, so that a night whose rows were replaced keeps its times.
CREATE CONSTRAINT TRIGGER drop_empty_night AFTER DELETE ON predictions DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (OLD.kind = 'late') EXECUTE FUNCTION drop_empty_night();

CREATE FUNCTION queue_restatement() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO scoring_restatements SELECT symbol, min(date) FROM bars GROUP BY symbol;
    RETURN NULL;
END $$;

CREATE TRIGGER rescore_after_insert AFTER INSERT ON prices
    REFERENCING NEW TABLE AS bars FOR EACH STATEMENT EXECUTE FUNCTION queue_restatement();
CREATE TRIGGER rescore_after_update AFTER UPDATE ON prices
    REFERENCING NEW TABLE AS bars FOR EACH STATEMENT EXECUTE FUNCTION queue_restatement();
CREATE TRIGGER rescore_after_delete AFTER DELETE ON prices
    REFERENCING OLD TABLE AS bars FOR EACH STATEMENT EXECUTE FUNCTION queue_restatement();

-- Every night rewrites these rows. Room in the same page spares the indexes.
ALTER TABLE score_sums SET (fillfactor = 45);
ALTER TABLE paired_tests SET (fillfactor = 45);

-- Was one of these forecasts made from a close that is not today's, by over 0.5% and not through a split?
CREATE FUNCTION is_from_wrong_close(
    ticker text, day date, ahead smallint, its_kind text, its_label text, models text[], true_close float8
) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM predictions AS p, LATERAL (
            SELECT coalesce(sum(ln(price_factor)), 0) AS splits
            FROM price_rebasings WHERE symbol = ticker AND known_at > p.created_at
        ) AS since
        WHERE (symbol, horizon, as_of, kind, label) = (ticker, ahead, day, its_kind, its_label)
            AND model = ANY(models)
            AND least(abs(ln(last_close / true_close)), abs(ln(last_close / true_close) + splits)) > 0.005
    );
END $$;

-- Postgres inlines this, as a few look-ups by key.
CREATE FUNCTION outcome_of(
    ticker text, from_day date, to_day date, ahead smallint, its_kind text, its_label text, models text[]
) RETURNS TABLE (status text, growth float8, base_close float8) LANGUAGE sql STABLE AS $$
    SELECT status,
        CASE WHEN status = 'scored' THEN growth END,
        CASE WHEN status = 'scored' THEN base_close END
    FROM (
        SELECT target.adj_close / base.adj_close AS growth, base.close AS base_close,
            CASE
                WHEN target.date IS NULL
                    AND to_day > coalesce((SELECT max(date) FROM prices WHERE symbol = ticker), from_day)
                    THEN 'pending'
                WHEN target.date IS NULL OR base.date IS NULL THEN 'void'
                WHEN EXISTS (  -- a pause on the way leaves the return between its ends real
                    SELECT FROM prices
                    WHERE suspect AND NOT paused AND symbol = ticker AND date > from_day AND date <= to_day
                    OFFSET 0
                ) THEN 'suspect'
                WHEN target.paused AND target.close = (  -- a stale close would be a hit for free
                    SELECT close FROM prices WHERE symbol = ticker AND date < to_day ORDER BY date DESC LIMIT 1
                ) THEN 'suspect'
                WHEN EXISTS (SELECT FROM superseded_prices WHERE symbol = ticker AND date = from_day OFFSET 0)
                    AND is_from_wrong_close(ticker, from_day, ahead, its_kind, its_label, models, base.close)
                    THEN 'wrong close'
                ELSE 'scored'
            END AS status
        FROM (SELECT) AS always
        LEFT JOIN prices AS base ON base.symbol = ticker AND base.date = from_day
        LEFT JOIN prices AS target ON target.symbol = ticker AND target.date = to_day
        OFFSET 0
    ) AS bars
$$;

-- Until scoring has looked up the calendar, every day is taken to trade.
CREATE FUNCTION latest_night(ticker text) RETURNS TABLE (night date, stale_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT as_of, coalesce(stale_at, (as_of + 2)::timestamp AT TIME ZONE 'UTC')
    FROM ticker_nights WHERE symbol = ticker ORDER BY as_of DESC LIMIT 1
$$;
