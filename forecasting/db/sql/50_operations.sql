CREATE OR REPLACE VIEW provenance AS
SELECT p.symbol, p.model, p.horizon, p.as_of, p.target_date, p.kind, p.label, p.predicted_close, p.created_at,
    p.run_id, runs.flow, runs.code_version, runs.settings AS run_settings,
    p.model_version_id, version.action, version.reason AS training_reason,
    version.trained_from, version.trained_through, version.seed, version.settings,
    version.code_version AS training_code_version,
    p.inputs, p.hindsight, runs.started_at AS inputs_known_at, p.as_of AS prices_through, p.trends_through,
    p.quote, p.quoted_at, file.name AS file, file.sha256 AS file_sha256
FROM predictions AS p
LEFT JOIN runs ON runs.id = p.run_id
LEFT JOIN model_versions AS version ON version.id = p.model_version_id
LEFT JOIN forecast_files AS file ON file.id = p.file_id;

-- As subqueries, these two would make Postgres spend longer compiling last_night than answering it.
CREATE OR REPLACE FUNCTION published_for(ticker text, run integer) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        string_agg(DISTINCT format('%s from %s%s', model, as_of, CASE WHEN run_id < run THEN ', by an earlier run' END), '; '),
        'nothing'
    )
    FROM recommended WHERE symbol = ticker
$$;

CREATE OR REPLACE FUNCTION published_by(run integer) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('new forecasts for %s ticker(s)', count(DISTINCT symbol)) FROM predictions WHERE run_id = run
$$;

-- A later night did the same work for the same ticker. If the fault is still there, that night reports it.
CREATE OR REPLACE FUNCTION is_superseded(run integer, ticker text, step text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM runs AS earlier JOIN runs AS later USING (flow, label)
        WHERE earlier.id = run AND later.started_at >= earlier.started_at AND later.id > earlier.id
            AND later.status <> 'interrupted' AND EXISTS (SELECT FROM model_decisions WHERE run_id = later.id)
            AND (later.symbols IS NULL OR ticker = ANY(later.symbols))
            AND CASE
                WHEN step IN ('check', 'features', 'score', 'report') THEN true
                WHEN step IN ('train', 'predict', 'write', 'explain')
                    THEN later.scope <> 'partial' OR later.settings -> 'models' @> (earlier.settings -> 'models')
                ELSE earlier.offline OR NOT later.offline
            END
    )
$$;

-- published stands outside the WITH, so that a query with a LIMIT works it out only for the rows that it keeps.
CREATE OR REPLACE VIEW last_night AS
SELECT events.*,
    CASE WHEN symbol IS NULL THEN published_by(run_id) ELSE published_for(symbol, run_id) END AS published
FROM (
    WITH latest AS (
        SELECT started_at,
            coalesce((  -- a run for some tickers or models does not make up for a night
                SELECT max(started_at) FROM runs
                WHERE flow = run.flow AND label = run.label AND scope <> 'partial'
                    AND started_at > run.started_at - interval '7 days'
            ), started_at) AS whole_at,
            now() - (settings ->> 'overdue_hours')::float8 * interval '1 hour' AS overdue_before
        FROM (SELECT) AS always LEFT JOIN (
            SELECT * FROM runs WHERE flow = 'nightly-forecast' AND label = 'default' ORDER BY started_at DESC, id DESC LIMIT 1
        ) AS run ON true
    )
    -- Markets in several zones have a run each, so a night is every run close to the latest.
    SELECT runs.id AS run_id, runs.started_at, runs.status, symbol, step, severity,
        coalesce(message, CASE runs.status WHEN 'running' THEN 'Not finished' ELSE 'Nothing failed' END) AS message
    FROM runs
    LEFT JOIN LATERAL (
        SELECT * FROM problems
        WHERE run_id = runs.id AND (severity = 'error' OR severity = 'warning' AND NOT is_superseded(run_id, symbol, step))
        OFFSET 0
    ) AS problems ON true
    WHERE flow = 'nightly-forecast' AND label IN ('default', 'morning')
        AND runs.started_at > (SELECT coalesce(started_at - interval '20 hours', '-infinity') FROM latest)
    UNION ALL
    SELECT NULL, NULL, 'missed', NULL, 'schedule', 'error',
        coalesce(
            CASE WHEN whole_at < started_at THEN 'No whole night' ELSE 'Nothing' END
                || ' has run since ' || to_char(whole_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'),
            'Nothing has run yet'
        )
    FROM latest
    WHERE whole_at IS NULL OR whole_at < now() - interval '25 hours' AND (
        -- Not on a weekend or holiday: a market has closed since, or no forecast is fresh.
        SELECT coalesce(
            bool_or(stale_at BETWEEN whole_at AND overdue_before) OR max(stale_at) < overdue_before,
            true
        )
        FROM tickers, latest_night(symbol) WHERE active
    )
) AS events;
