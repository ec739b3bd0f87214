import numpy as np
import pytest

from forecasting.scoring.point_errors import point_errors


def test_errors_of_a_worked_example():
    errors = point_errors(np.array([10.0, 20.0, 30.0]), np.array([11.0, 18.0, 30.0]))
    assert errors == pytest.approx((5 / 3, (5 / 3) ** 0.5, 1, 20 / 3, 1 - 5 / 200))


def test_a_price_that_never_moves_has_no_r2():
    assert np.isnan(point_errors(np.full(3, 0.1), np.full(3, 0.2)).r2)
