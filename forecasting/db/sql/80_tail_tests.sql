-- Losses and their limits are measured from the median. A ticker's rows come from running sums, and read no forecast.
CREATE OR REPLACE VIEW tail_tests AS
SELECT symbol, NULL::text AS book, model, horizon, kind, label, $tail_results
FROM (
    SELECT symbol, model, horizon, kind, label, tail, sum(n) AS n, sum(over_95) AS over_95, sum(over_99) AS over_99
    FROM score_sums, LATERAL (
        VALUES ('lower', n_below_q05, n_below_q01), ('upper', n_above_q95, n_above_q99)
    ) AS tails (tail, over_95, over_99)
    WHERE symbol <> '(all)' AND kind <> 'holdout' AND n > 0 AND width_90 > 0
    GROUP BY symbol, model, horizon, kind, label, tail
) AS series
LEFT JOIN LATERAL (  -- a digit a day: 1 is below q01, 2 below q05, 3 inside, 4 above q95, 5 above q99
    SELECT translate(days, '12345', CASE tail WHEN 'lower' THEN '11000' ELSE '00011' END)::varbit AS broken_95,
        translate(days, '12345', CASE tail WHEN 'lower' THEN '10000' ELSE '00001' END)::varbit AS broken_99,
        outcomes, ratios, excesses
    FROM (
        SELECT replace(string_agg(days::text, '' ORDER BY year DESC), '0', '') AS days,
            sum(CASE tail WHEN 'lower' THEN lower_n ELSE upper_n END) AS outcomes,
            sum(CASE tail WHEN 'lower' THEN lower_ratios ELSE upper_ratios END) AS ratios,
            sum(CASE tail WHEN 'lower' THEN lower_excesses ELSE upper_excesses END) AS excesses
        FROM tail_sums AS own
        WHERE (own.symbol, own.model, own.horizon, own.kind, own.label)
            = (series.symbol, series.model, series.horizon, series.kind, series.label)
    ) AS years
    OFFSET 0
) AS record ON true
 $tail_joins
UNION ALL
SELECT NULL, book, NULL, horizon, kind, label, $tail_results
FROM (
    SELECT book, horizon, kind, label, 'lower'::text AS tail, count(*) AS n,
        count(*) FILTER (WHERE actual_pnl < q05) AS over_95, count(*) FILTER (WHERE actual_pnl < q01) AS over_99,
        string_agg((actual_pnl < q05)::int::text, '' ORDER BY as_of DESC)::varbit AS broken_95,
        string_agg((actual_pnl < q01)::int::text, '' ORDER BY as_of DESC)::varbit AS broken_99,
        count(ratio) AS outcomes, sum(ratio) AS ratios, sum(excess) AS excesses
    FROM book_outcomes, shortfall_terms(q50 - actual_pnl, q50 - q05, q50 - q01, q50 + es_975)
    WHERE actual_pnl IS NOT NULL
    GROUP BY book, horizon, kind, label
) AS series
 $tail_joins;
