"""The benchmarks that write their own SQL still fit the schema."""

from benchmarks import report
from tests.support.nights import rows


def test_the_made_up_record_is_written_and_scored(settings, engine):
    report.fill(settings, engine, tickers=3, nights=4)
    assert rows(engine, "SELECT count(*) FROM predictions") == [(3 * 4 * 3 * len(settings.models),)]
    assert rows(engine, "SELECT sum(n) FROM metrics WHERE model = 'naive' AND horizon = 1") == [(3 * 3,)]
