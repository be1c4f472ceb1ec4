import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from tests.storage.contents import factors_by_id

LOOPBACK = "127.0.0.1"


def start_worker(scheduler, scratch):
    options = "--host", LOOPBACK, "--nthreads", "1", "--no-nanny", "--no-dashboard"
    places = "--dashboard-address", f"{LOOPBACK}:0", "--local-directory", scratch
    command = sys.executable, "-m", "distributed.cli.dask_worker", scheduler, *options, *places
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def test_a_cluster_that_loses_a_worker_makes_the_same_library(library, folder, cli, tmp_path):
    distributed = pytest.importorskip("distributed")

    class KillOne(distributed.SchedulerPlugin):
        def transition(self, key, start, finish, *_, **__):
            if finish == "memory":
                workers[0].kill()

    options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        workers = [start_worker(cluster.scheduler_address, tmp_path) for _ in range(2)]
        try:
            with distributed.Client(cluster.scheduler_address) as client:
                client.wait_for_workers(2, timeout=60)
            cluster.scheduler.add_plugin(KillOne())
            code, _, error = cli(
                "index", folder, "-l", tmp_path / "L", "--scheduler", cluster.scheduler_address
            )
            assert code == 0, error
            assert workers[0].wait(10) != 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    with gdl.Library(tmp_path / "L") as remote:
        assert factors_by_id(remote) == factors_by_id(library)
        assert np.array_equal(remote.dictionary.atoms, library.dictionary.atoms)


@pytest.mark.parametrize("fault", ["another version", "cannot see"])
def test_a_worker_that_is_set_up_wrongly_is_blamed_and_not_the_images(fault, folder, tmp_path):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, work, task, versions):
            if fault == "cannot see":
                return super().submit(work, task._replace(file=tmp_path / "unmounted" / "a.png"), versions)
            return super().submit(work, task, "older")

    with gdl.Library(tmp_path / "L") as library, Elsewhere(1) as executor:
        with pytest.raises(InputError, match=fault):
            library.index(folder, executor=executor)
        assert library.problems() == []
