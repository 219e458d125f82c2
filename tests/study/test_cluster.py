"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import time

import dask
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

from tuner import InputError, Integer, compare, optimize, read_trials, search

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        # Or the cluster retires a killed worker for good, if it is down again 15 s later.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_trials_equal_the_local_ones_though_a_worker_is_killed(client, tmp_path):
    def kill_one(trial):
        if trial.number == 32:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    options = {"trials": 70, "report": False}
    search(
        "wine", out=tmp_path / "a", scheduler=client.scheduler.address, callback=kill_one, **options
    )
    search("wine", out=tmp_path / "b", **options)
    there, here = (read_trials(tmp_path / name).drop(columns="seconds") for name in "ab")
    assert there.equals(here)


def test_joblibs_backend_and_a_trial_that_kills_its_worker(client):
    def deadly(params):
        return os._exit(1) if params["n"] == 2 else os.getpid()

    with parallel_config(backend="dask"):
        trials = optimize(deadly, {"n": Integer(0, 5)}).trials
    assert trials.query("status != 'ok'")[["param_n", "status"]].to_numpy().tolist() == [
        [2, "crashed"]
    ]
    assert os.getpid() not in set(trials["score"])


def test_a_worker_that_dies_as_the_search_starts_costs_nothing(client, monkeypatch):
    scheduler = client.cluster.scheduler
    broadcast = scheduler.broadcast

    async def fail_once(**arguments):
        monkeypatch.undo()
        await broadcast(**arguments)
        raise OSError("Timed out trying to connect to a worker")

    monkeypatch.setattr(scheduler, "broadcast", fail_once)
    with parallel_config(backend="dask"):
        trials = optimize(lambda params: params["n"], {"n": Integer(0, 5)}).trials
    assert sorted(trials["score"]) == list(range(6))


def test_a_comparison_equals_the_local_one(client):
    there, here = (
        compare("iris", trials=25, repeats=2, **options).runs.drop(columns="seconds")
        for options in ({"scheduler": client.scheduler.address}, {"jobs": 1})
    )
    assert there.equals(here)


def test_an_unreachable_scheduler_leaves_no_folder(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach"):
            search(
                "iris", out=tmp_path / "run", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            )
    assert not (tmp_path / "run").exists()


def test_the_time_limit_lets_running_trials_finish(client):
    client.wait_for_workers(2, timeout=60)  # an earlier test killed one
    with parallel_config(backend="dask"):
        optimize(lambda params: 0, {"n": Integer(0, 9)})  # so that both workers have started
        result = optimize(lambda params: time.sleep(2) or 1, {"n": Integer(0, 99)}, time_limit=1)
    assert "time limit" in result.stop_reason and result.trials["score"].tolist() == [1, 1]


def test_a_scheduler_that_dies_gives_a_clear_error(start, tmp_path):
    code = (
        "import distributed, time; "
        "cluster = distributed.LocalCluster(1, processes=False, protocol='tcp', "
        "host='127.0.0.1', dashboard_address=None); "
        "print(cluster.scheduler_address, flush=True); time.sleep(300)"
    )
    scheduler = start("-c", code)
    address = scheduler.stdout.readline().strip()

    def kill(trial):
        if trial.number == 22:
            scheduler.kill()
            time.sleep(1)

    with pytest.raises(InputError, match="scheduler was lost"):
        search("iris", out=tmp_path / "run", scheduler=address, callback=kill)
    # Later trials of the same generation may have ended too.
    assert set(range(23)) <= set(read_trials(tmp_path / "run")["number"])
