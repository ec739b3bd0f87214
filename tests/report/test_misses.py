import numpy as np
import pandas as pd
import pytest

from forecasting.report.misses import Cause, with_causes


def past(*actuals, **columns):
    """One ticker for each outcome, all with a band of 2% each way from Monday to Wednesday."""
    days = {"as_of": pd.Timestamp("2025-03-03"), "target_date": pd.Timestamp("2025-03-05")}
    band = {"horizon": 2, "kind": "live", "low": -0.02, "median": 0.0, "high": 0.02}
    symbols = [f"T{at}" for at in range(len(actuals))]
    return pd.DataFrame({"symbol": symbols, "actual": actuals} | days | band | columns)


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([], Cause.NEITHER),
        ([-0.03], Cause.MARKET),
        ([-0.03, 0], Cause.NEITHER),
        ([0.03, 0.03], Cause.NEITHER),
        ([-0.03] * 3 + [0] * 6, Cause.MARKET),
        ([-0.03] * 3 + [0] * 7, Cause.NEITHER),
    ],
)
def test_a_fall_is_market_wide_when_enough_others_fell_out_of_their_bands(others, cause):
    first = with_causes(past(-0.05, *others), {}).iloc[0]
    assert (first["cause"], first["held"]) == (cause, False)


def test_forecasts_of_another_kind_are_no_witnesses():
    rows = with_causes(past(-0.05, -0.05, -0.05, kind=["live", "backfill", "backfill"]), {})
    assert list(rows["cause"]) == [Cause.NEITHER, Cause.MARKET, Cause.MARKET]


def test_earnings_count_after_as_of_and_through_the_target_date():
    releases = {f"T{at}": np.array([f"2025-03-0{3 + at}"], "datetime64[D]") for at in range(4)}
    rows = with_causes(past(0.05, 0.05, 0.01, 0.05), releases)
    assert list(rows["cause"]) == [Cause.MARKET, Cause.EARNINGS, Cause.EARNINGS, Cause.MARKET]
    assert list(rows["held"]) == [False, False, True, False]
