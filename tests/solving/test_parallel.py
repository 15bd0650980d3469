import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import sciopt
from sciopt import samples
from sciopt.solving.parallel import in_order
from sciopt.threads import core_count, thread_count


@pytest.fixture(scope="module")
def recording():
    return sciopt.simulate(samples.video(48, 48), frames=4)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **settings)
    with cluster, Client(cluster) as connected:
        yield connected


def test_processes_give_the_same_cube(recording):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        spread = sciopt.solve(recording, "gap-tv", executor=pool)
    assert np.array_equal(spread.cube, sciopt.solve(recording, "gap-tv").cube)


def test_the_tiles_of_one_snapshot_are_spread(video):
    with ThreadPoolExecutor(2) as pool:
        spread = sciopt.solve(video, "gap-tv", memory=0.0009, executor=pool)
    assert len(spread.tiles) > 1
    assert np.array_equal(spread.cube, sciopt.solve(video, "gap-tv", memory=0.0009).cube)


def test_workers_share_the_cores(client):
    with ThreadPoolExecutor(2) as pool:
        for executor in (pool, client):
            counts = in_order(lambda _: thread_count(), range(4), executor)
            assert set(counts) == {max(core_count() // 2, 1)}


def test_the_command_line_and_compare_use_a_cluster(client, recording, command):
    recording.save("in.npz")
    command(f"solve in.npz --method gap-tv --scheduler {client.scheduler.address} -o out.npy")
    alone = sciopt.solve(recording, "gap-tv")
    assert np.array_equal(np.load("out.npy"), alone.cube)
    (row,) = sciopt.compare(recording, "gap-tv", executor=client).rows
    assert row.psnr == sciopt.score(alone, recording).psnr


def test_a_killed_worker_changes_nothing(client, recording):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(share):
        if share > 0.2 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    spread = sciopt.solve(recording, "gap-tv", iterations=500, executor=client, progress=kill_once)
    assert not victims
    assert np.array_equal(spread.cube, sciopt.solve(recording, "gap-tv", iterations=500).cube)
