"""A local two-worker Ray cluster on loopback, without usage reporting or cloud detection."""

import os
import shutil
import signal
import tempfile
from contextlib import nullcontext

import numpy as np
import psutil
import pytest
import tiny

import beliefscope as bs
from beliefscope.lm.engine.endings import Ending
from beliefscope.lm.loading.weights import identify
from beliefscope.lm.runners import cluster
from beliefscope.lm.runners.answering import Answer
from beliefscope.lm.runners.jobs import Capture, Continue, Likelihood, Steer, collect
from beliefscope.lm.steering.geometry import answer_axis

SEQUENCES = [[0, 5, 6, *np.random.default_rng(n).integers(4, 99, 1 + n % 7).tolist()] for n in range(60)]
ANSWER = Answer(Ending(4, range(0, 400, 5), []), {"before": ("residual", 1)}, {"after": ("heads", 2)})
CAPTURE = Capture({"residual/2": ("residual", 2), "heads/1": ("heads", 1)}, [4, 5], "answers")
EDITS = [bs.Intervention({bs.Site(1): np.ones(32)}), bs.Intervention({bs.Site(0, 1): np.ones(12)})]


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    folder = tiny.save(tmp_path_factory.mktemp("model"))
    replica = cluster.Replica(identify(str(folder), device="cpu"), "cpu")
    local, spread = replica.start(), cluster.ClusterRunner(replica, 2)
    shutil.rmtree(folder)  # workers must need no shared file system
    yield local, spread
    cluster._ray().shutdown()


def assert_equal(a, b):
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_allclose(a[name], b[name], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("job", [CAPTURE, Likelihood("x"), Continue("x", 3), Steer([4, 5], EDITS), ANSWER])
def test_results_equal_those_of_one_process(runners, job):
    assert_equal(*(collect(runner.map(job, SEQUENCES, "")) for runner in runners))


def test_calls_and_errors_come_back(runners):
    np.testing.assert_array_equal(*(runner.call(answer_axis, [3], [4]) for runner in runners))
    with pytest.raises(bs.InputError, match=r"^A prompt needs 2000 tokens"):
        collect(runners[1].map(CAPTURE, [[5] * 2000], ""))


@pytest.mark.slow
def test_a_worker_killed_midway_is_retried(runners, monkeypatch):
    local, spread = runners
    monkeypatch.setattr(cluster, "CHUNK", 5)

    def pid():
        return spread.call(lambda _: os.getpid())

    victim, parts = pid(), spread.map(CAPTURE, SEQUENCES, "")
    first = next(parts)
    os.kill(victim, signal.SIGKILL)
    assert_equal(collect(iter([first, *parts])), collect(local.map(CAPTURE, SEQUENCES, "")))
    assert pid() != victim


def test_the_cluster_keeps_to_loopback_and_starts_no_cloud_look_up(runners):
    assert [node["NodeManagerAddress"] for node in cluster._ray().nodes()] == ["127.0.0.1"]
    commands = [
        " ".join(p.cmdline()) for p in psutil.Process().children(recursive=True) if p.status() != "zombie"
    ]
    assert any("raylet" in command for command in commands)
    assert not any("UsageStatsHead" in command for command in commands)


@pytest.mark.slow
def test_a_second_model_gets_the_workers_of_a_closed_one(runners, tmp_path):
    replica = cluster.Replica(identify(str(tiny.save(tmp_path)), device="cpu"), "cpu", random_seed=0)
    runners[1].close()
    both = (replica.start(), cluster.ClusterRunner(replica, 2))
    assert_equal(*(collect(runner.map(CAPTURE, SEQUENCES, "")) for runner in both))


@pytest.mark.slow
def test_the_only_worker_restarts_with_an_adapter_and_leaves_no_files(runners, tmp_path, monkeypatch):
    cluster._ray().shutdown()
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    monkeypatch.setenv("RAY_TMPDIR", tempfile.gettempdir())  # a socket's path must be short
    temporary.mkdir()
    tiny.with_lora(tiny.plain_model(tiny.save(tmp_path / "base"))).save_pretrained(tmp_path / "adapter")
    replica = cluster.Replica(identify(str(tmp_path / "adapter"), device="cpu"), "cpu")
    expected, spread = collect(replica.start().map(CAPTURE, SEQUENCES, "")), cluster.ClusterRunner(replica, 1)
    for name in ("base", "adapter"):
        shutil.rmtree(tmp_path / name)
    victim, used = spread.call(lambda _: (os.getpid(), tempfile.gettempdir()))
    os.kill(victim, signal.SIGKILL)
    assert_equal(collect(spread.map(CAPTURE, SEQUENCES, "")), expected)
    spread.close()
    assert used == str(temporary) and list(temporary.rglob("*.safetensors")) == []


@pytest.mark.parametrize("kills", [2, 9])
def test_a_task_that_ray_ended_for_memory_is_tried_again(monkeypatch, kills):
    ray, attempts = cluster._ray(), iter(range(1, 10))

    def get(attempt):
        if attempt < kills:
            raise ray.exceptions.OutOfMemoryError("The node is low on memory.")
        return "done"

    monkeypatch.setattr(ray, "get", get)
    with pytest.raises(bs.InputError, match="memory") if kills > cluster.RETRIES else nullcontext():
        assert cluster._result(0, attempts.__next__) == "done"


@pytest.mark.parametrize(
    ("cards", "workers", "each"), [([8], 2, 4), ([4, 4], 1, 4), ([4, 4, 0], 3, 2), ([3, 1], 4, 1)]
)
def test_with_a_device_map_the_workers_share_out_the_gpus(cards, workers, each):
    assert cluster.cards_each(cards, workers) == each
