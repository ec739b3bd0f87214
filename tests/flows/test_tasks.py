"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import threading
import time

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from tests.support.nights import SMALL, errors, night, returns, watch

SYMBOLS = ("ZORB", "QUIL", "KUMO", "VEX")


@pytest.fixture
def cluster(prefect_server):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def kill_a_busy_worker(client, killed, finished):
    process_ids = client.run(os.getpid)
    while not finished.is_set():
        for worker, tasks in client.processing().items():
            if any("forecast" in str(task) for task in tasks):
                os.kill(process_ids[worker], signal.SIGKILL)
                killed.set()
                return
        time.sleep(0.02)


def test_a_cluster_gives_the_local_forecasts_though_a_worker_dies(engine, other_engine, forecast, cluster):
    for each in (engine, other_engine):
        watch(each, *SYMBOLS)
    night(other_engine)
    killed, finished = threading.Event(), threading.Event()
    killer = threading.Thread(target=kill_a_busy_worker, args=(cluster, killed, finished))
    killer.start()
    flags = SMALL | {"dask_address": cluster.scheduler.address, "batch_tickers": 1}
    status, _ = forecast("run", "--offline", *(f"--set={name}={value}" for name, value in flags.items()))
    finished.set()
    killer.join()
    assert killed.is_set()
    assert (status, errors(engine)) == (0, [])
    assert_frame_equal(returns(engine), returns(other_engine), rtol=1e-6)
