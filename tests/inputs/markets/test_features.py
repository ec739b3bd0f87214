from dataclasses import replace

import numpy as np
import pytest

from forecasting.core.calendars import get_calendar
from forecasting.core.editions import cutoffs
from forecasting.core.settings import Settings
from forecasting.inputs.features import build_features
from forecasting.inputs.markets.data import Markets
from forecasting.models.registry import get_model
from tests.support.models import loss_of, plain, returns_of, with_returns
from tests.support.overnight import following_new_york, with_quotes

SETTINGS = Settings()


def features(history):
    return build_features([history], SETTINGS)[0]


def forecast(name, ticker, view, days=300):
    model, past = get_model(name, SETTINGS), [ticker.head(len(ticker) - days)]
    fit = model.train(past)
    return np.array(model.predict(fit, model.adapt(fit, past), [view], [days]))


def test_tokyo_s_morning_gains_from_new_york_by_its_own_sensitivity_and_its_evening_cannot():
    slopes = []
    for beta in (0.3, 0.9):
        ticker = features(following_new_york(plain("KUMO.T", 1200, calendar="XTKS"), beta))
        price, evening = forecast("linear_price", ticker, ticker), forecast("linear_markets", ticker, ticker)
        morning = forecast("linear_markets", ticker, ticker.in_edition("morning"))
        np.testing.assert_array_equal(evening, price)
        slopes.append((morning - price)[0, :, 0, 4].std())
    assert loss_of(morning, [ticker])[0] < 0.85 * loss_of(price, [ticker])[0]
    assert slopes[1] / slopes[0] == pytest.approx(3, rel=0.25)


def test_a_holiday_in_new_york_leaves_tokyo_s_morning_without_news():
    ticker = features(following_new_york(plain("KUMO.T", calendar="XTKS"))).in_edition("morning")
    known = dict(zip(ticker.dates.astype(str), ticker.blocks["markets"].known, strict=True))
    assert [known[f"2025-02-{day}"] for day in (14, 17, 18)] == [True, False, True]


@pytest.mark.parametrize("edition", ["evening", "morning"])
@pytest.mark.parametrize("calendar", ["XTKS", "XLON", "XNYS", "XASX", "24/7"])
def test_nothing_that_closes_after_the_cut_off_changes_a_column(calendar, edition):
    history = plain(days=330, calendar=calendar)
    references = {"^GSPC": "XNYS", "^N225": "XTKS", "^FTSE": "XLON"}
    indices = [plain(symbol, 400, calendar=name) for symbol, name in references.items()]
    fund = with_quotes(plain("SPY")).inputs["quotes"]

    def columns(cutoff=None):
        seen, quotes = indices, fund
        if cutoff is not None:
            seen = [
                with_returns(i, returns_of(i) + 0.05 * (get_calendar(i.calendar).close(i.dates) > cutoff))
                for i in indices
            ]
            quotes = replace(fund, move=fund.move + 0.01 * (fund.at > cutoff))
        ticker = features(history.with_inputs(markets=Markets(tuple(seen), quotes)))
        return ticker.in_edition(edition).blocks["markets"].values

    for day in (240, 241, 300):  # either side of a change of clocks
        cutoff = cutoffs(calendar, history.dates[day], edition, SETTINGS)
        np.testing.assert_allclose(columns(cutoff)[: day + 1], columns()[: day + 1], atol=1e-5)


def test_a_fresh_quote_already_holds_what_other_markets_did():
    history = with_quotes(plain(days=700))
    tokyo = Markets((plain("^N225", 800, calendar="XTKS"),))
    alone, beside = features(history), features(history.with_inputs(markets=tokyo))
    assert beside.in_edition("morning").blocks["markets"].known.mean() > 0.9
    np.testing.assert_array_equal(
        *(forecast("linear_full", each, each.in_edition("morning")) for each in (alone, beside))
    )
