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
    INSERT INTO scoring_rebuilds SELECT DISTINCT kind, label FROM gone;
    IF TG_OP = 'UPDATE' THEN
        INSERT INTO scoring_rebuilds SELECT DISTINCT kind, label FROM written;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER rescore_after_update AFTER UPDATE ON predictions
    REFERENCING OLD TABLE AS gone NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION queue_rebuild();
CREATE TRIGGER rescore_after_delete AFTER DELETE ON predictions
    REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION queue_rebuild();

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

-- Postgres inlines this, as a few look-ups by key.
CREATE FUNCTION outcome_of(ticker text, from_day date, to_day date)
RETURNS TABLE (status text, growth float8, base_close float8) LANGUAGE sql STABLE AS $$
    SELECT status,
        CASE WHEN status = 'scored' THEN growth END,
        CASE WHEN status = 'scored' THEN base_close END
    FROM (
        SELECT target.adj_close / base.adj_close AS growth, base.close AS base_close,
            CASE
                WHEN target.date IS NULL AND to_day > (SELECT max(date) FROM prices WHERE symbol = ticker)
                    THEN 'pending'
                WHEN target.date IS NULL OR base.date IS NULL THEN 'void'
                WHEN EXISTS (
                    SELECT FROM prices WHERE suspect AND symbol = ticker AND date > from_day AND date <= to_day
                ) THEN 'suspect'
                ELSE 'scored'
            END AS status
        FROM (SELECT) AS always
        LEFT JOIN prices AS base ON base.symbol = ticker AND base.date = from_day
        LEFT JOIN prices AS target ON target.symbol = ticker AND target.date = to_day
        OFFSET 0
    ) AS bars
$$;
