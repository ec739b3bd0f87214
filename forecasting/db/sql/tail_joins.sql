CROSS JOIN LATERAL (VALUES (0.95, over_95), (0.99, over_99)) AS levels (level, breaches)
CROSS JOIN LATERAL (
    SELECT n >= 20 * sqrt(horizon) AS is_long_enough,
        kupiec_statistic(n::float8 / horizon, breaches::float8 / n, 1 - level) AS miscount
) AS counted
LEFT JOIN LATERAL test_breaches(CASE level WHEN 0.95 THEN broken_95 ELSE broken_99 END, 1 - level, horizon) ON true
LEFT JOIN LATERAL test_shortfall(outcomes, ratios, excesses, horizon) ON true
