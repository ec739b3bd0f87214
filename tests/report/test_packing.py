import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from forecasting.report.packing import series, short


@given(st.lists(st.floats(1e-9, 1e12) | st.just(0.0) | st.just(np.nan), max_size=40))
def test_a_series_comes_back_to_five_digits_of_its_largest_value(values):
    packed = series(values)
    restored = np.cumsum(packed["steps"]) * float(packed["unit"])
    restored[packed.get("unknown", [])] = np.nan
    np.testing.assert_allclose(restored, values, rtol=0, atol=1e-4 * np.nanmax([0, *values]))


def test_what_json_cannot_hold_becomes_unknown():
    assert short({"a": float("nan"), "b": float("inf"), "c": 1 / 3}) == {"a": None, "b": None, "c": 0.3333333}
