-- Tests of a quantile's breaches. Forecasts `ahead` days long overlap, so that many count as one period.

-- One cell's part of a likelihood ratio statistic.
CREATE OR REPLACE FUNCTION deviance_of(seen float8, expected float8) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN seen > 0 THEN 2 * seen * ln(seen / expected) ELSE 0 END
$$;

-- For one degree of freedom.
CREATE OR REPLACE FUNCTION chi_squared_p(statistic float8) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
    SELECT 2 * normal_cdf(-sqrt(abs(statistic)))  -- rounding can leave a zero just negative
$$;

-- Kupiec (1995). The null is that breaches come at the promised rate.
CREATE OR REPLACE FUNCTION kupiec_statistic(periods float8, rate float8, promised float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT periods * (deviance_of(rate, promised) + deviance_of(1 - rate, 1 - promised))
$$;

-- Christoffersen (1998). The null is that a breach makes one in the next period no more or less likely.
-- n01 counts periods without a breach that were followed by one with, and so on.
CREATE OR REPLACE FUNCTION christoffersen_statistic(n00 float8, n01 float8, n10 float8, n11 float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT deviance_of(n00, (n00 + n01) * (1 - rate)) + deviance_of(n01, (n00 + n01) * rate)
        + deviance_of(n10, (n10 + n11) * (1 - rate)) + deviance_of(n11, (n10 + n11) * rate)
    FROM (SELECT (n01 + n11) / nullif(n00 + n01 + n10 + n11, 0) AS rate) AS overall
$$;

-- Basel Committee (1996): by the binomial chance of no more breaches than these.
CREATE OR REPLACE FUNCTION traffic_light(periods int, breaches int, promised float8) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN breaches = 0 OR sum(mass) < 0.95 THEN 'green' WHEN sum(mass) < 0.9999 THEN 'yellow' ELSE 'red' END
    FROM (
        SELECT exp(greatest(-700, sum(
            CASE k WHEN 0 THEN periods * ln(1 - promised) ELSE ln((periods - k + 1) * promised / (k * (1 - promised))) END
        ) OVER (ORDER BY k))) AS mass
        FROM generate_series(0, breaches) AS k
    ) AS binomial
$$;

-- A bit for each forecast, from the newest back.
CREATE OR REPLACE FUNCTION test_breaches(broken varbit, promised float8, ahead int)
RETURNS TABLE (clustering float8, traffic_light text) LANGUAGE sql IMMUTABLE AS $$
    SELECT christoffersen_statistic(pairs - later - earlier + repeats, later - repeats, earlier - repeats, repeats) / ahead,
        traffic_light(
            round(least(length(broken), 250 * ahead)::numeric / ahead)::int,
            round(bit_count(substring(broken FROM 1 FOR 250 * ahead))::numeric / ahead)::int,
            promised
        )
    FROM (
        SELECT greatest(length(broken) - ahead, 0) AS pairs, bit_count(broken >> ahead) AS later,
            bit_count(broken << ahead) AS earlier, bit_count(broken & (broken << ahead)) AS repeats
        OFFSET 0
    ) AS counts
$$;

-- The 97.5% expected shortfall that outcomes showed is VaR plus the mean excess over it, divided by 2.5%
-- (Rockafellar and Uryasev, 2000). An error in that VaR hardly moves the sum, so it is read off an exponential tail
-- through the 95% and 99% ones, which also gives the shortfall where none was stated.
-- This is one outcome's part: the shortfall shown over that forecast, and its excess over the one expected.
CREATE OR REPLACE FUNCTION shortfall_terms(loss float8, var_95 float8, var_99 float8, stated float8)
RETURNS TABLE (ratio float8, excess float8) LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN shortfall > var THEN (var + beyond / 0.025) / shortfall END,
        CASE WHEN shortfall > var THEN beyond / (shortfall - var) END
    FROM (SELECT (var_99 - var_95) / ln(5::float8) AS scale) AS tail,
        LATERAL (SELECT var_95 + scale * ln(2::float8) AS var) AS threshold,
        LATERAL (SELECT greatest(loss - var, 0) AS beyond, coalesce(stated, var + scale) AS shortfall) AS outcome
$$;

-- From the sums of those. The null is a Poisson number of exponential excesses; the p-value is from the signed root
-- of its likelihood ratio.
CREATE OR REPLACE FUNCTION test_shortfall(outcomes float8, ratios float8, excesses float8, ahead int)
RETURNS TABLE (es_ratio float8, es_p float8) LANGUAGE sql IMMUTABLE AS $$
    SELECT ratios / outcomes, normal_cdf(sqrt(2.0 / ahead) * (sqrt(0.025 * outcomes) - sqrt(greatest(excesses, 0))))
    WHERE outcomes > 0
$$;
