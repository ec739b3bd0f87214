import pytest
from pandas.testing import assert_frame_equal

from forecasting.night import batching
from tests.support.forecasts import ask
from tests.support.nights import backfill, errors, night, returns, watch

SYMBOLS = ("ZORB", "QUIL", "KUMO", "VEX")


@pytest.fixture
def always_shared(monkeypatch):
    monkeypatch.setattr(batching, "_FEWEST_TO_SHARE", 1)
    monkeypatch.setattr(batching, "cpu_count", lambda: 2)


def test_a_second_process_changes_no_forecast_and_no_score(engine, other_engine, always_shared):
    for database, processes in ((engine, 2), (other_engine, 1)):
        watch(database, *SYMBOLS)
        backfill(database, "2025-02-03", "2025-02-14", processes=processes)
        night(database, processes=processes)
        watch(database, *SYMBOLS, through="2025-03-06")
        night(database, "2025-03-07 02:30", processes=processes)
    assert errors(engine) == []
    assert_frame_equal(returns(engine), returns(other_engine), check_exact=True)
    scores = "SELECT symbol, model, horizon, kind, n, pinball FROM scoreboard ORDER BY 1, 2, 3, 4"
    assert_frame_equal(ask(engine, scores), ask(other_engine, scores))
