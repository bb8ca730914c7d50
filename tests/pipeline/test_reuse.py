"""No activation is computed twice, and none is lost."""

import errno
import os
import random
import resource
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import tiny
from extracting import STATEMENTS, extract, launch

from beliefscope.activations import pool, shards, work
from beliefscope.activations.store import ActivationStore
from beliefscope.cli.main import main
from beliefscope.errors import InputError
from beliefscope.workspace.layout import Workspace


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.save("m")


def test_rows_are_reused():
    computed, loaded, first = extract(STATEMENTS[:50])
    assert (computed, loaded) == (50, True)
    assert extract(STATEMENTS[:60])[0] == 10
    assert extract(STATEMENTS[:50], extract={"layers": [1]})[:2] == (0, False)
    assert extract(STATEMENTS[:50], prompts={"accuracy": "Is it so? {statement}"})[0] == 50
    shutil.copytree("m", "moved")
    computed, loaded, again = extract(STATEMENTS[:50], model="moved")
    assert (computed, loaded) == (0, False)
    np.testing.assert_array_equal(again, first)


def test_other_weights_or_precision_never_hit_old_rows():
    first = extract(STATEMENTS[:20])[2]
    assert extract(STATEMENTS[:20], extract={"precision": "float32"})[0] == 20
    tiny.save("m", seed=1)
    computed, _, second = extract(STATEMENTS[:20])
    assert computed == 20 and not np.allclose(first, second, atol=0.1)


def test_it_refuses_at_the_start_when_the_rows_will_not_fit(monkeypatch):
    monkeypatch.setattr(work, "free_bytes", lambda workspace: 1000)
    with pytest.raises(InputError, match="GB free"):
        extract()
    assert not Path(".scratch").exists()


def test_a_full_disk_loses_only_the_shards_in_hand(monkeypatch):
    expected, fsync, written = extract(out="whole")[2], os.fsync, []
    shutil.rmtree(".scratch")

    def filling(descriptor):
        written.append(descriptor)
        if len(written) > 5:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(pool, "SHARD_BYTES", 1)
        patch.setattr(shards.os, "fsync", filling)
        with pytest.raises(OSError, match="No space"):
            extract()
    assert not list(Path(".scratch").rglob("*.partial"))
    computed, _, resumed = extract()
    assert 0 < computed < len(STATEMENTS)
    assert tiny.worst_error(resumed, expected) < 2e-3


def test_a_write_that_fails_is_an_ordinary_error(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            shards.write_shard(
                tmp_path / "pool", ["k"], ["i"], {"residual/0": [np.ones((2048, 1024), "f")]}, {}
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list((tmp_path / "pool").iterdir())


def shard_count():
    return len(list(Path(".scratch").rglob("*.h5")))


@pytest.mark.slow
def test_twenty_kills_at_random_moments_each_resume():
    expected, rng, interrupted = extract(out="whole")[2], random.Random(0), 0
    for _ in range(20):
        shutil.rmtree(".scratch")
        process, after = launch("out"), rng.randrange(1, 25)
        while shard_count() < after and process.is_alive():
            time.sleep(0.002)
        time.sleep(rng.random() * 0.01)
        process.kill()
        process.join()
        computed, _, resumed = extract(out="out")
        assert computed < len(STATEMENTS), "what was written is kept"
        assert tiny.worst_error(resumed, expected) < 2e-3  # the rounding of float16
        interrupted += computed > 0
    assert interrupted >= 10


def test_two_runs_at_once():
    for process in [launch("a"), launch("b")]:
        process.join()
        assert process.exitcode == 0
    shutil.rmtree(".scratch")
    expected = extract()[2]
    for out in "ab":
        assert (
            tiny.worst_error(ActivationStore(f"{out}/accuracy").read_layer("heads", 1, STATEMENTS), expected)
            < 2e-3
        )


def test_pruning_keeps_the_unfinished_work_of_a_model_with_a_label():
    Path("params.yaml").write_text(
        "{models: [label], model_options: {label: {source: m}}, datasets: [facts]}"
    )
    extract(STATEMENTS[:20], out="elsewhere")
    assert main(["store", "--prune"]) == 0 and shard_count() == 1


def test_pruning_keeps_what_is_used_and_what_a_broken_run_resumes_from(capsys):
    Path("params.yaml").write_text("{models: [m], datasets: [facts]}")
    extract(STATEMENTS[:20])
    extract(STATEMENTS[20:40])
    assert main(["store", "--prune"]) == 0 and shard_count() == 2
    for stage in ("elicit", "ask"):
        work.compute_missing_rows(Workspace(), [], Path(f"activations/m/{stage}"))
    assert main(["store"]) == 0 and shard_count() == 2 and "m: 2 shard(s)" in capsys.readouterr().out
    assert main(["store", "--prune"]) == 0 and shard_count() == 1
    assert extract(STATEMENTS[20:40])[0] == 0
