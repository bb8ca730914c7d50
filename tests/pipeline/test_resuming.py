"""Steering that is stopped goes on where it was, and never takes another job's results."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import synthetic
import tiny
from pages import leave_out_figures

import beliefscope as bs
from beliefscope.activations.session import Session
from beliefscope.cli.main import main
from beliefscope.experiments.respondent import Respondent
from beliefscope.lm.engine import engine
from beliefscope.lm.loading.weights import identify
from beliefscope.workspace.layout import Workspace

STATEMENTS = [f"Box {n} holds {n * 7} pins." for n in range(20)]


def edits(size=1.0):
    vector = size * np.random.default_rng(0).normal(size=32)
    return [bs.Intervention({bs.Site(1): vector}), bs.Intervention({bs.Site(0): bs.Scale(vector, 3, vector)})]


class Batches:
    """Counts the prompts that are steered, and stops the run as Ctrl-C would once `limit` batches are done."""

    def __init__(self, monkeypatch):
        self.sizes, self.limit, self._steer = [], None, engine.steer_batch
        monkeypatch.setattr(engine, "steer_batch", self)
        monkeypatch.setattr("beliefscope.lm.model.packing_fault", lambda _: None)  # which steers too

    def __call__(self, anatomy, batch, edits, *more):
        if len(edits.first_layer):
            if len(self.sizes) == self.limit:
                raise KeyboardInterrupt
            self.sizes.append(len(batch.rows))
        return self._steer(anatomy, batch, edits, *more)

    def of(self, work, limit=None):
        """The number of prompts steered, and the result."""
        self.sizes, self.limit = [], limit
        try:
            result = work()
        except KeyboardInterrupt:
            result = None
        assert (result is None) == (limit is not None)
        return sum(self.sizes), result


@pytest.fixture
def batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.save("m")
    return Batches(monkeypatch)


def measure(interventions=None, statements=STATEMENTS, format="plain", dtype="float32", **params):
    identity = replace(identify("m", device="cpu"), dtype=dtype)
    session = Session(Workspace(), synthetic.params(runtime={"pack_size": 60}, **params), "m", identity)
    return Respondent(session, format).measure(statements, interventions or edits())


def assert_same(found, expected):
    for name in ("before", "after", "kl"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-4, atol=1e-6)
    assert found.favourites == expected.favourites


def test_each_prompt_is_steered_once_however_often_the_run_is_stopped(batches, capsys):
    expected = measure()
    Path(".scratch").rename("whole")
    first, second = batches.of(measure, 2)[0], batches.of(measure, 1)[0]
    rest, found = batches.of(measure)
    assert min(first, second, rest) > 0 and first + second + rest == len(STATEMENTS)
    assert f"Resuming: {first + second} of 20 prompts" in capsys.readouterr().err
    assert_same(found, expected)


@pytest.mark.parametrize(
    "other",
    [
        {"interventions": edits(2.0)},
        {"interventions": edits()[::-1]},
        {"interventions": [replace(edit, every_position=True) for edit in edits()]},
        {"statements": STATEMENTS[::-1]},
        {"format": "chat"},
        {"dtype": "bfloat16"},
        {"prompts": {"answers": ["False", "True"]}},
    ],
)
def test_another_job_starts_afresh(batches, other):
    batches.of(measure, 2)
    assert batches.of(lambda: measure(**other))[0] == len(STATEMENTS)


def test_other_weights_start_afresh(batches):
    batches.of(measure, 2)
    tiny.save("m", seed=1)
    assert batches.of(measure)[0] == len(STATEMENTS)


def test_a_damaged_batch_is_computed_again(batches):
    expected = measure()
    cut, flipped, emptied = sorted(Path(".scratch").rglob("*.npz"))[:3]
    lost = sum(len(dict(np.load(path))["rows"]) for path in (cut, flipped, emptied))
    cut.write_bytes(cut.read_bytes()[:300])
    after = dict(np.load(flipped))["after"].tobytes()
    flipped.write_bytes(flipped.read_bytes().replace(after, after[::-1]))
    emptied.write_bytes(b"")
    count, found = batches.of(measure)
    assert count == lost
    assert_same(found, expected)


def test_an_audit_resumes_and_leaves_no_checkpoint(batches, monkeypatch):
    leave_out_figures(monkeypatch)
    sizes = {"statements": 12, "tune_statements": 8, "controls": 2, "factors": [2], "min_answer_mass": 0}
    params = {"reliance": sizes, "augment": {"per_domain": 40}, "runtime": {"pack_size": 60}}

    def audit():
        return bs.audit(
            Path("m").absolute(), "facts/cities", only=["reliance"], params=params, folder="audit"
        )

    first = batches.of(audit, 3)[0]
    assert list(Path("audit/.scratch/checkpoints").rglob("*.npz"))
    rest, resumed = batches.of(audit)
    assert not list(Path("audit/.scratch/checkpoints").iterdir())
    scores = resumed.table("reliance", "scores")
    shutil.rmtree("audit")
    whole, fresh = batches.of(audit)
    assert first + rest == whole
    np.testing.assert_allclose(scores["value"], fresh.table("reliance", "scores")["value"], atol=1e-5)


def test_an_audit_that_stops_after_a_stage_does_not_steer_again(batches, monkeypatch):
    sizes = {"statements": 12, "tune_statements": 8, "controls": 2, "factors": [2], "min_answer_mass": 0}
    params = {"reliance": sizes, "augment": {"per_domain": 40}}

    def audit():
        return bs.audit(
            Path("m").absolute(), "facts/cities", only=["reliance"], params=params, folder="audit"
        )

    monkeypatch.setattr("beliefscope.report.sections.Contents._save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        audit()
    steered = sum(batches.sizes)
    leave_out_figures(monkeypatch)
    assert batches.of(audit)[0] == 0 < steered


def test_pruning_removes_checkpoints(batches):
    Path("params.yaml").write_text("{models: [m], datasets: [facts]}")
    batches.of(measure, 2)
    assert main(["store", "--prune"]) == 0 and not list(Path(".scratch").rglob("*.npz"))
