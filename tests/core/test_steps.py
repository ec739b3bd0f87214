import os
import signal
import subprocess
import sys
import time
from functools import partial
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecasting.core.steps import Steps, isolating_faults


@given(st.lists(st.integers(-5, 50)))
def test_a_faulty_item_costs_no_other_its_result(items):
    def work(some):
        if min(some) < 0:
            raise ValueError
        return list(some)

    faulty = []
    assert isolating_faults(items, work, lambda item, _: faulty.append(item)) == [i for i in items if i >= 0]
    assert faulty == [item for item in items if item < 0]


def test_a_helper_shares_the_work_and_each_piece_ends_in_order_with_its_fault(tmp_path):
    def divide(divisor, meeting):
        (meeting / str(os.getpid())).touch()
        while len(list(meeting.iterdir())) < 2:
            time.sleep(0.01)
        return 6 // divisor

    with Steps().shared_by(2) as steps:
        endings = list(steps.anywhere("divide", [partial(divide, each, tmp_path) for each in (1, 2, 3, 0)]))
    assert isinstance(endings.pop(), ZeroDivisionError) and endings == [6, 3, 2]


def test_the_work_of_a_helper_that_dies_is_done_here(tmp_path):
    def work(home, mark):
        if os.getpid() != home:
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        while not mark.exists():
            time.sleep(0.01)
        return "done"

    with Steps().shared_by(2) as steps:
        assert (
            list(steps.anywhere("work", [partial(work, os.getpid(), tmp_path / "died")] * 4)) == ["done"] * 4
        )


@pytest.mark.parametrize("step", ["__init__", "submit"])
def test_a_machine_that_allows_no_helper_does_all_the_work_here(monkeypatch, step):
    monkeypatch.setattr(f"loky.ProcessPoolExecutor.{step}", mock.Mock(side_effect=OSError))
    with Steps().shared_by(2) as steps:
        assert (
            list(steps.anywhere("work", [lambda: time.sleep(0.05) or os.getpid()] * 4)) == [os.getpid()] * 4
        )


A_SCRIPT_WITHOUT_A_MAIN_GUARD = """
import os, time
from forecasting.core.steps import Steps

with Steps().shared_by(2) as steps:
    steps.meanwhile(lambda: (print(os.getpid(), flush=True), time.sleep(600)))
    time.sleep(600)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_helper_ends_with_its_run(tmp_path, ending):
    script = tmp_path / "script.py"
    script.write_text(
        f"import signal; signal.signal(2, signal.default_int_handler){A_SCRIPT_WITHOUT_A_MAIN_GUARD}"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as run:
        helper = int(run.stdout.readline())
        run.send_signal(ending)
        assert run.communicate(timeout=30)[0] == b""  # the helper has let go of the pipe too
    assert helper != run.pid
