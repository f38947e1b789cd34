import socket

import dask.dataframe
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from unsmudge import UnsmudgeError, progress
from unsmudge.files.tables import source
from unsmudge.tables import drivers


def test_a_cluster_gives_one_process_findings_even_if_a_worker_dies(orders, cleaned_orders, monkeypatch):
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 14 * 38)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        killed = []

        def kill_a_worker_midway(task, done, total):
            if task == "Checking" and done == 7:
                process = workers.workers[0].process.process
                killed.append(process.pid)
                process.kill()

        with progress.watching(kill_a_worker_midway):
            result = cleaned_orders.cleaner.clean(orders[0], scheduler=workers.scheduler_address)
        with Client(workers, set_as_default=False) as client:
            ran_there = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert killed and ran_there >= 14
    assert result.findings.equals(cleaned_orders.findings)


def test_an_unreachable_scheduler_is_named_before_any_training(orders, by_text, monkeypatch):
    monkeypatch.setattr(drivers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(UnsmudgeError, match="No Dask scheduler answers at"):
            by_text(orders[0][:3], scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")


def test_a_dask_frame_comes_back_as_one(orders, cleaned_orders):
    frame = dask.dataframe.from_pandas(orders[0].to_pandas(), npartitions=3)
    result = cleaned_orders.cleaner.clean(frame)
    assert result.cleaned.npartitions == 3
    pd.testing.assert_frame_equal(result.cleaned.compute(), cleaned_orders.cleaned.to_pandas(), check_dtype=False)
