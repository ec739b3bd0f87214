"""`forecast demo`."""

import os
import shutil
import sys

import typer

from flows import clock
from flows.cli.books import show_book
from flows.cli.common import out, track, use_demo_database
from flows.cli.running import call_flow
from flows.cli.tables import print_closing_table, print_record
from forecasting.core.labels import DEFAULT

app = typer.Typer()

_QUERIES = (
    "SELECT symbol, horizon, target_date, last_close, q10, predicted_close, q90, model FROM recommended",
    "SELECT model, horizon, label, n, skill, coverage_80 FROM scoreboard WHERE symbol = '(all)'",
    "SELECT symbol, input, horizon, label, effect, effect_low, effect_high, verdict FROM input_value",
)


@app.command()
def demo() -> None:
    """Run the real flows offline on bundled prices, in a database of their own."""
    from flows.prefect_setup import prefect_session
    from forecasting.core.settings import load_settings
    from forecasting.db.database import open_database

    use_demo_database(fresh=True)
    settings = load_settings()
    with prefect_session(settings):
        engine = open_database(settings)
        from flows.backfill import backfill
        from flows.nightly import nightly_forecast
        from forecasting.core.run import start_run
        from forecasting.night.demo import BOOK, LAST_MORNING, REPLAY_FROM, REPLAY_TO, WHAT_IS_REAL, load_demo
        from forecasting.report.writing import latest_page, write_report

        out.print(f"Demo. {WHAT_IS_REAL}", style="bold")
        with start_run(settings, engine, "import", clock.now(), track) as loading:
            load_demo(loading)
        passed, replay = True, {"start": REPLAY_FROM, "end": REPLAY_TO, "retrain_every": "never"}
        _heading("First a track record: every evening and morning of 2018, with models trained before it.")
        for morning in (False, True):
            passed &= call_flow(backfill, **replay, offline=True, morning=morning)
        _heading("The evenings' record:")
        print_record(engine, DEFAULT)
        _heading("Then the nightly job from the last stored close, and its morning edition.")
        for morning in (False, True):
            passed &= call_flow(nightly_forecast, offline=True, alerts=False, morning=morning)
    print_closing_table(engine, None)
    _heading("The risk of the made-up book, long NASDAQ and short the S&P 500:")
    show_book(BOOK)

    page = latest_page(engine, settings)
    notice = f"A demo, shown as on the morning of {LAST_MORNING.date()}. {WHAT_IS_REAL}"
    write_report(engine, settings, LAST_MORNING, page, notice=notice)
    _heading("SQL to try next:")
    for query in _QUERIES:
        out.print(f'  {_as_typed()} --demo sql "{query}"')
    _heading("The search interest, quotes and book were simulated. Open the page in a browser:")
    out.print(str(page), soft_wrap=True)
    raise typer.Exit(0 if passed else 1)


def _heading(text: str) -> None:
    out.print(f"\n{text}", style="bold")


def _as_typed() -> str:
    """How the user calls this command: `make demo` does not put it on their PATH."""
    return "forecast" if shutil.which("forecast") == sys.argv[0] else os.path.relpath(sys.argv[0])
