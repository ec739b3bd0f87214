"""The ten queries of docs/sql.md, the risk views and a night's scoring, on a short record and a long one.

Run as `python -m benchmarks.queries [PREDICTIONS]`; the default is 10 million, against 100,000.
Prices and forecasts are made up. Both records have the same watchlist, so the answers are equally long.
It works in scratch databases on the configured server, and drops them.
"""

import re
import statistics
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import NullPool, create_engine, text

from forecasting.core.quantiles import COLUMNS, LEVELS
from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.db.database import database_url, open_database
from forecasting.db.models import register
from forecasting.models.registry import get_model
from forecasting.scoring.due import score_due

TICKERS = 250
NIGHTS_TIMED = 3
WRITERS = 2
LAST_NIGHT = datetime(2019, 1, 1, 2, 30, tzinfo=UTC)
SCOREBOARDS = (3, 4, 5, 10)
NORMAL = [statistics.NormalDist().inv_cdf(level) for level in LEVELS]

RISK_QUERIES = {
    "breaches, a night": "SELECT count(*), count(cause) FROM breaches WHERE target_date = '2018-12-31'",
    "breaches, a ticker": (
        "SELECT * FROM breaches WHERE (symbol, horizon) = ('T2', 1) AND target_date > '2018-12-01'"
    ),
    "changes, a night": "SELECT * FROM changes",
    "changes, a ticker": "SELECT * FROM changes WHERE symbol = 'T2'",
    "chance": "SELECT chance('T2', below => 45, days => 1, touch => true)",
    "tail tests, a ticker": "SELECT * FROM tail_tests WHERE symbol = 'T2'",
    "latest risk, a book": "SELECT * FROM latest_book_risk WHERE book = 'Pension'",
    "risk, a night": "SELECT * FROM book_risk WHERE as_of = '2018-12-20'",
    "parts, a night": "SELECT * FROM book_contributions WHERE (book, as_of) = ('Pension', '2018-12-20')",
    "outcomes, a night": "SELECT * FROM book_outcomes WHERE (book, as_of) = ('Pension', '2018-12-20')",
    "scoreboard, a book": "SELECT * FROM book_scoreboard WHERE book = 'Pension'",
    "tail tests, a book": "SELECT * FROM tail_tests WHERE book = 'Pension'",
}

SET_UP = """
    SELECT setseed(0);
    CREATE TABLE days AS  -- numbered backwards: 0 is the last day of 2018
    SELECT day::date, (sum((day <= '2018-12-31')::int) OVER () - rank() OVER (ORDER BY day))::int AS ago
    FROM generate_series(timestamp '1950-01-02', '2019-03-01', '1 day') AS day
    WHERE extract(isodow FROM day) < 6;
    CREATE UNIQUE INDEX ON days (ago);
    INSERT INTO tickers (symbol, calendar, added_at)
    SELECT CASE i WHEN 1 THEN '^GSPC' ELSE 'T' || i END, 'weekdays', now()
    FROM generate_series(1, :tickers) i;
    CREATE TABLE walks AS
    SELECT symbol, day, ago,
        50 * exp(sum(0.0346 * (random() - 0.5)) OVER (PARTITION BY symbol ORDER BY day)) AS close,
        abs(hashtext(symbol)) % :writers AS writer
    FROM tickers, days WHERE ago BETWEEN 0 AND :days;
    CREATE INDEX ON walks (writer, ago);
    INSERT INTO runs (id, flow, label, status, started_at, settings, code_version)
    SELECT 100000 - ago, 'nightly-forecast', 'default', 'succeeded', day + interval '26 hours',
        jsonb_build_object('models', :models), '' FROM days WHERE ago BETWEEN 0 AND :days;
    INSERT INTO problems (run_id, symbol, step, severity, message, created_at)
    SELECT id, 'T' || i, 'trends', 'warning', 'Refused', started_at FROM runs, generate_series(2, 6) i;
    INSERT INTO model_versions (id, model, action, reason, promoted, verdict, as_of, retrained_as_of,
        trained_from, trained_through, tickers, inputs, settings, seed, code_version, curve,
        run_id, created_at)
    SELECT (100000 - ago) * 10 + number, model, CASE ago % 21 WHEN 0 THEN 'train' ELSE 'update' END,
        '', true, '', day, day, day, day, :tickers, '{price}', '{}', 0, '', '{}', 100000 - ago, day
    FROM days, unnest(:models) WITH ORDINALITY AS m (model, number) WHERE ago BETWEEN 0 AND :days;
    ALTER TABLE predictions DISABLE TRIGGER live_is_written_in_time;  -- years of nights are written at once
    ANALYZE
"""
WRITE = f"""
    SET LOCAL synchronous_commit = off; SET LOCAL jit = off; SET LOCAL work_mem = '64MB';
    INSERT INTO prices (symbol, date, close, adj_close, source, known_at)
    SELECT symbol, day, close, close, 'demo', day FROM walks
    WHERE writer = :writer AND ago BETWEEN :newest AND :oldest;
    INSERT INTO predictions (symbol, model, horizon, as_of, target_date, last_close, predicted_close,
        {", ".join(COLUMNS)}, prob_up, kind, label, inputs, hindsight, turbulent,
        model_version_id, run_id, created_at)
    SELECT symbol, model, horizon, walks.day, target.day, close, median,
        {", ".join(f"median * exp({z}::float8 * spread)" for z in NORMAL)}, 0.52,
        CASE WHEN walks.ago > :live_days THEN 'backfill' ELSE 'live' END, 'default',
        CASE model WHEN 'lstm_full' THEN '{{price,trends,earnings}}'
            WHEN 'lstm_trends' THEN '{{price,trends}}' ELSE '{{price}}' END::text[],
        '{{}}', walks.ago % 5 = 0, (100000 - walks.ago) * 10 + number, 100000 - walks.ago,
        walks.day + interval '26 hours'
    FROM walks, unnest(:models) WITH ORDINALITY AS m (model, number), unnest(ARRAY[1, 5, 20]) AS horizon,
        LATERAL (SELECT day FROM days WHERE ago = walks.ago - horizon OFFSET 0) AS target,
        LATERAL (
            SELECT close * (1 + 0.001 * (random() - 0.5)) AS median,
                (0.009 + 0.002 * random()) * sqrt(horizon) AS spread, number AS drawn_for OFFSET 0
        ) AS forecast
    WHERE writer = :writer AND walks.ago BETWEEN :newest AND :oldest
"""
BOOK = f"""
    INSERT INTO books VALUES ('Pension', 'USD');
    INSERT INTO book_holdings (book, label, kind, as_of, horizon, symbol, quantity, value, model, from_date,
        to_date, var_95, var_99, es_975, var_99_alone, created_at)
    SELECT 'Pension', label, replace(kind, 'live', 'late'), as_of, horizon, symbol, 100, 100 * last_close,
        model, as_of, target_date, 1, 1, 1, 1, created_at
    FROM predictions WHERE model = 'lstm_full' AND symbol IN (SELECT 'T' || generate_series(2, 16));
    INSERT INTO book_forecasts (book, label, kind, as_of, horizon, target_date, currency, value, gross,
        {", ".join(COLUMNS)}, es_975, stand_ins, left_out, hindsight, run_id, created_at)
    SELECT book, label, kind, as_of, horizon, max(to_date), 'USD', sum(value), sum(value),
        {", ".join(f"{z} * 0.003 * sqrt(horizon) * sum(value)" for z in NORMAL)},
        0.007 * sqrt(horizon) * sum(value), '{{}}', '{{}}', '{{}}', 1, max(created_at)
    FROM book_holdings GROUP BY book, label, kind, as_of, horizon;
    ANALYZE book_holdings, book_forecasts
"""


def ten_queries():
    guide = (Path(__file__).parents[1] / "docs" / "sql.md").read_text("utf-8")
    return {int(number): query for number, query in re.findall(r"## (\d+)\..*?```sql\n(.*?)```", guide, re.S)}


@contextmanager
def scratch_settings():
    url = database_url(load_settings())
    name = f"benchmark_{uuid.uuid4().hex}"
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield load_settings({"database_url": url.set(database=name).render_as_string(False)})
        finally:
            server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def measure(settings, predictions, tickers=TICKERS):
    """Median seconds for each query and for a night's scoring."""
    engine = open_database(settings)
    days = round(predictions / (tickers * len(settings.models) * 3))
    values = {
        "tickers": tickers,
        "days": days,
        "writers": WRITERS,
        "models": list(settings.models),
        "live_days": max(days // 2, 30),
    }

    def execute(statements, **more):
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text(statements), values | more)

    def write(oldest, newest):
        """The days in order, as nights would leave them; each writer has its own tickers."""

        def share(writer):
            for first in range(oldest, newest - 1, -50):
                execute(WRITE, writer=writer, oldest=first, newest=max(first - 49, newest))

        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(share, range(WRITERS)))

    with engine.begin() as connection:
        register(connection, [get_model(name, settings) for name in settings.models])
    execute(SET_UP)
    print(f"Wrote about {predictions:,} predictions in {seconds(write, days - 1, NIGHTS_TIMED):.1f} s")
    with start_run(settings, engine, "benchmark", LAST_NIGHT) as run:
        print(f"Scored them in {seconds(score_due, run):.1f} s")
        with engine.connect() as connection:
            faults = connection.scalars(text("SELECT message FROM problems WHERE severity = 'error'")).all()
        assert not faults, faults[0]
        execute("VACUUM ANALYZE")
        nights = []
        for ago in reversed(range(NIGHTS_TIMED)):
            write(ago, ago)
            nights.append(seconds(score_due, run))
    execute(BOOK)
    timings = {"night": statistics.median(nights)}
    with engine.connect() as connection:
        for number, query in (ten_queries() | RISK_QUERIES).items():
            assert connection.execute(text(query)).all(), f"Query {number} has no answer"
            timings[number] = statistics.median(seconds(connection.execute, text(query)) for _ in range(9))
        sizes = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables ORDER BY 2 DESC"
        print(
            ", ".join(
                f"{name} {size / 1e6:.0f} MB" for name, size in connection.execute(text(sizes)) if size > 1e6
            )
        )
    engine.dispose()
    return timings


def main(predictions=10_000_000):
    results = []
    for size in (100_000, predictions):
        with scratch_settings() as settings:
            results.append(measure(settings, size))
    short, long = results
    print(f"{'query':>21} {'100,000':>11} {predictions:>11,}  ratio  target")
    for name in short:
        target = "" if name == "night" else 10 if name in SCOREBOARDS else 2
        ratio = long[name] / short[name]
        print(f"{name:>21} {short[name] * 1e3:8.1f} ms {long[name] * 1e3:8.1f} ms {ratio:6.2f} {target:>7}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
