-- Forecasts written before the triggers existed.

INSERT INTO scoring_rebuilds SELECT DISTINCT kind, label FROM predictions;

INSERT INTO ticker_nights (symbol, as_of, known_from, known_until)
SELECT symbol, as_of, min(created_at), coalesce(min(min(created_at)) OVER later, 'infinity')
FROM predictions WHERE kind <> 'backfill' GROUP BY 1, 2
WINDOW later AS (PARTITION BY symbol ORDER BY as_of ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING);
