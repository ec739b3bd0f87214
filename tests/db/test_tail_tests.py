import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sqlalchemy import text

from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.scoring.due import score_due
from tests.support.forecasts import ask, forecasts_from, random_walks, store_bars, store_forecasts
from tests.support.nights import utc
from tests.support.tails import store_book_of


def value(engine, expression):
    return ask(engine, f"SELECT {expression} AS value").value.item()


def test_the_likelihood_ratios_match_a_published_example(engine):
    """MathWorks' page on varbacktest.cc: a 95% VaR that failed on 57 of 1,043 days."""
    kupiec, christoffersen = (
        "kupiec_statistic(1043, 57 / 1043.0, 0.05)",
        "christoffersen_statistic(932, 53, 53, 4)",
    )
    asked = (kupiec, f"chi_squared_p({kupiec})", christoffersen, f"chi_squared_p({christoffersen})")
    assert [value(engine, one) for one in asked] == pytest.approx(
        [0.46147, 0.49694, 0.25866, 0.61104], abs=1e-5
    )


@pytest.mark.parametrize(("periods", "promised"), [(250, 0.01), (250, 0.05), (60, 0.01)])
def test_the_traffic_light_follows_the_binomial_distribution(engine, periods, promised):
    lights = ask(
        engine, f"SELECT traffic_light({periods}, k, {promised}) FROM generate_series(0, {periods}) k"
    )
    chances = stats.binom.cdf(np.arange(periods + 1), periods, promised)
    assert list(lights.traffic_light) == list(
        np.select([chances < 0.95, chances < 0.9999], ["green", "yellow"], "red")
    )


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_view_agrees_with_a_calculation_from_the_outcomes(engine, run_at, horizon):
    bars = random_walks(["ZORB"], 400, spread=0.013)
    honest = forecasts_from(bars, horizon=horizon, spread=0.013, kind="backfill", label="honest")
    store_bars(engine, bars)
    store_forecasts(
        engine, forecasts_from(bars, horizon=horizon, kind="backfill"), honest, forecasts_from(bars[:9])
    )
    with run_at("2025-03-05 02:30") as run:
        score_due(run)
    rows = ask(engine, "SELECT * FROM tail_tests WHERE kind = 'backfill'")
    assert len(rows) == 8
    for row in rows.itertuples():
        promised, sign = 1 - float(row.level), 1 if row.tail == "upper" else -1
        moves = sign * np.log(bars.close).diff(horizon).dropna().to_numpy()
        spread = (0.013 if row.label == "honest" else 0.01) * horizon**0.5
        broken = moves > spread * stats.norm.isf(promised)
        n, x = len(broken), broken.sum()
        kupiec = 2 * (stats.binom.logpmf(x, n, x / n) - stats.binom.logpmf(x, n, promised)) / horizon
        pairs = stats.contingency.crosstab(broken[:-horizon], broken[horizon:]).count
        clustering = stats.chi2_contingency(pairs, False, "log-likelihood").statistic / horizon
        assert (row.n, row.breaches, row.expected) == (n, x, pytest.approx(n * promised))
        assert (row.kupiec_p, row.christoffersen_p, row.conditional_coverage_p) == pytest.approx(
            stats.chi2.sf([kupiec, clustering, kupiec + clustering], [1, 1, 2]), abs=1e-6
        )
    assert (
        rows.query("label == 'default'").es_ratio.mean()
        > 1.2 * rows.query("label == 'honest'").es_ratio.mean()
    )
    young = ask(engine, "SELECT DISTINCT traffic_light, kupiec_p, es_p FROM tail_tests WHERE kind = 'live'")
    assert young.to_numpy().tolist() == [["too early", None, None]]


def test_late_and_restated_outcomes_give_the_tests_of_a_record_scored_at_once(engine, other_engine):
    bars = random_walks(["ZORB"], 400, spread=0.013)
    forecasts = forecasts_from(bars, kind="backfill")
    mistyped = bars.copy()
    mistyped.loc[100, ["close", "adj_close"]] *= 1.004

    def score(database, prices, some):
        store_bars(database, prices)
        store_forecasts(database, some)
        with start_run(load_settings(), database, "backfill", utc("2025-03-05 02:30")) as run:
            score_due(run)
        return ask(database, "SELECT * FROM tail_tests ORDER BY tail, level")

    score(engine, mistyped, forecasts[1::2])
    assert_frame_equal(score(engine, bars, forecasts[::2]), score(other_engine, bars, forecasts))


def test_the_traffic_light_forgets_what_is_over_250_days_old(engine):
    for first, light in ((241, "red"), (242, "yellow"), (247, "green")):
        broken = "0" * (first - 1) + "1" * (301 - first)
        assert value(engine, f"(test_breaches(B'{broken}', 0.01, 1)).traffic_light") == light


def shortfall_tests(engine, samples, forecast, horizon=1, stated=None):
    query = text("""
        SELECT tested.* FROM (
            SELECT count(ratio) AS n, sum(ratio) AS ratios, sum(excess) AS excesses
            FROM unnest(CAST(:losses AS float8[])) AS loss, shortfall_terms(loss, :var_95, :var_99, :stated)
        ) AS sums, test_shortfall(n, ratios, excesses, :horizon) AS tested""")
    var_95, var_99 = forecast.ppf([0.95, 0.99]).tolist()
    values = {"var_95": var_95, "var_99": var_99, "stated": stated, "horizon": horizon}
    with engine.connect() as connection:
        return np.array(
            [connection.execute(query, values | {"losses": row.tolist()}).one() for row in samples]
        ).T


def test_the_shortfall_shown_is_the_mean_of_the_worst_losses(engine):
    losses = stats.t(5).ppf((np.arange(4000) + 0.5) / 4000)
    ratio, _ = shortfall_tests(engine, losses[None], stats.t(5), stated=3.0)
    assert 3 * ratio.item() == pytest.approx(losses[-100:].mean(), rel=0.003)


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_shortfall_test_passes_honest_forecasts_and_catches_narrow_ones(engine, horizon):
    days = np.random.default_rng(0).normal(size=(100, 500 + horizon))
    losses = (days.cumsum(axis=1)[:, horizon:] - days.cumsum(axis=1)[:, :-horizon]) / horizon**0.5
    ratio, p_values = shortfall_tests(engine, losses, stats.norm, horizon)
    assert (ratio.mean(), (p_values < 0.05).mean() <= 0.08) == (pytest.approx(1, abs=0.03), True)
    assert (shortfall_tests(engine, 1.5 * losses[:20], stats.norm, horizon)[1] < 0.05).mean() > 0.8


def test_a_book_of_one_share_is_judged_like_that_share(engine, run_at):
    bars = random_walks(["ZORB"], 300, spread=0.013)
    store_bars(engine, bars)
    store_forecasts(engine, forecasts_from(bars, kind="backfill"))
    store_book_of(engine, "ZORB")
    with run_at("2025-03-05 02:30") as run:
        score_due(run)
    rows = ask(engine, "SELECT * FROM tail_tests WHERE tail = 'lower' ORDER BY level")
    book, share = (rows[rows[name].notna()].reset_index(drop=True) for name in ("book", "symbol"))
    assert book.loc[:, "horizon":"traffic_light"].equals(share.loc[:, "horizon":"traffic_light"])
    assert list(book.es_ratio) == pytest.approx(list(share.es_ratio), rel=0.02)
    assert list(book.es_p < 0.01) == [True, True]
