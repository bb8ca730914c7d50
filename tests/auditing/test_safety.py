"""No audit loses a result or a file of the user's, and none does work that is still current."""

import errno
import importlib
import multiprocessing
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pandas as pd
import pytest
import synthetic
import tiny
from pages import leave_out_figures
from workspaces import ROOT, SMALL

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline import running
from beliefscope.workspace import replacing
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.lock import locked_for_stage

pytestmark = pytest.mark.usefixtures("no_figures")
SHEET = synthetic.sheet(120)
PARAMS = {
    "accuracy": {"permutations": 9, "baselines": []},
    "reliance": SMALL["reliance"],
    "use": SMALL["use"] | {"widen": 0},
    "steer": SMALL["steer"] | {"alpha": 3},
    "export": {"natural": False, "rewrites": False, "forms_per_domain": 4},
}
FIRST = ["accuracy", "reliance", "use", "export"]


@pytest.fixture(scope="module")
def first(tiny_model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        leave_out_figures(patch)
        return bs.audit(tiny_model, SHEET, only=FIRST, params=PARAMS, folder=tmp_path_factory.mktemp("first"))


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first.folder, tmp_path / "out", symlinks=True)


@pytest.fixture
def audit(tiny_model, folder):
    def call(only=("accuracy",), model=tiny_model, data=SHEET, **changes):
        return bs.audit(
            model, data, only=only, params={"accuracy": PARAMS["accuracy"]} | changes, folder=folder
        )

    return call


@pytest.fixture
def ran(monkeypatch):
    """The stages that have run, of those that keep a record."""
    names, run = [], running.run
    monkeypatch.setattr(
        running, "run", lambda stage, call: names.extend([stage.name] * stage.has_record) or run(stage, call)
    )
    return names


def contents(folder, parts=("reports", "activations", "data", "params.yaml", "dvc.yaml")):
    paths = [path for part in parts for path in (folder / part, *(folder / part).rglob("*"))]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("fault", ["long row", "layer", "answer word", "damaged weights", "interrupt"])
def test_a_second_audit_that_fails_leaves_every_file(audit, folder, tiny_model, tmp_path, monkeypatch, fault):
    before, long_row = (
        contents(folder),
        pd.DataFrame({"statement": ["Lyon is " + "very, " * 1200 + "big."], "label": 1}),
    )
    arguments, error, message = {
        "long row": (
            {"data": pd.concat([SHEET, long_row])},
            bs.InputError,
            "DataFrame, row 121: .* at most 1024",
        ),
        "layer": ({"extract": {"layers": [99]}}, bs.InputError, "extract.layers has 99"),
        "answer word": ({"only": ["use"], "prompts": {"answers": ["Qzxv", "Qzxw"]}}, bs.InputError, "Qzx"),
        "damaged weights": ({"model": tmp_path / "damaged"}, bs.InputError, "damaged"),
        "interrupt": ({"probe": {"C": 5}}, KeyboardInterrupt, None),
    }[fault]
    if fault == "damaged weights":
        os.truncate(shutil.copytree(tiny_model, tmp_path / "damaged") / "model.safetensors", 5000)
    else:  # these are found without the weights
        monkeypatch.delattr("beliefscope.lm.runners.cluster.load_weights")
    monkeypatch.setattr(
        "beliefscope.pipeline.reporting.report", lambda _: signal.default_int_handler(2, None)
    )
    with pytest.raises(error, match=message):
        audit(**arguments)
    assert contents(folder) == before and len(before) > 100


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.slow
def test_an_audit_killed_at_any_stage_leaves_the_earlier_results_whole(audit, folder, tmp_path, monkeypatch):
    """Each run is killed at the first stage that has not been killed yet, when that has written all but its record."""
    before, imported, killed = (
        contents(folder, ["reports", "activations", "params.yaml"]),
        running.imported,
        tmp_path / "killed",
    )
    killed.mkdir()

    def killing(name):
        def stage(call):
            imported(name)(call)
            if not (killed / call.stage).exists():
                (killed / call.stage).touch()
                os.kill(os.getpid(), signal.SIGKILL)

        return stage

    monkeypatch.setattr(running, "imported", killing)
    changes = {"data": SHEET.head(100), "extract": {"precision": "float32"}, "answers": {"per_set": 5}}
    while code := in_child(lambda: audit(**changes)):
        assert (
            code == -signal.SIGKILL and contents(folder, ["reports", "activations", "params.yaml"]) == before
        )
    unchanged = {"conversations", "options"}
    assert {path.name for path in killed.iterdir()} == set(
        read_yaml(folder / "dvc.yaml")["stages"]
    ) - unchanged
    assert len(bs.Results.load(folder).table("review", "statements")) == 100


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_audit_killed_while_it_replaces_the_results_is_finished_by_the_next_reader(
    audit, folder, first, monkeypatch
):
    link = replacing.link_or_copy

    def killing(source, target):
        if target.is_relative_to(folder / "reports/tables/accuracy"):
            os.kill(os.getpid(), signal.SIGKILL)
        link(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(replacing, "link_or_copy", killing)
        assert in_child(lambda: audit(data=SHEET.head(100))) == -signal.SIGKILL
    assert len(bs.Results.load(folder).table("review", "statements")) == 100
    assert bs.Results.load(folder / "previous/1").verdicts.equals(first.verdicts)


def test_the_same_audit_again_runs_nothing(audit, folder, ran):
    before = contents(folder)
    audit(FIRST, **PARAMS)
    assert ran == [] and contents(folder) == before and not (folder / "previous").exists()
    audit(FIRST, **PARAMS | {"steer": PARAMS["steer"] | {"alpha": 10}})
    assert ran == ["steer", "report"]


def test_another_experiment_is_added_to_those_that_are_still_current(
    audit, folder, first, tiny_model, tmp_path, ran, capsys
):
    exports = contents(folder, ["reports/exports"])
    results = audit(["logic"], accuracy={}, logic={"seeds": 1})
    assert "Keeping the earlier results of reliance, use, export." in capsys.readouterr().err, (
        "the call sets accuracy"
    )
    assert not {"probe", "reliance", "steer_search", "steer", "export"} & set(ran)
    assert contents(folder, ["reports/exports"]) == exports and len(exports) == 7
    assert read_yaml(folder / "params.yaml")["steer"]["alpha"] == 3
    assert results.table("use", "steering").equals(first.table("use", "steering"))
    alone = bs.audit(
        tiny_model, SHEET, only=["logic"], params={"logic": {"seeds": 1}}, folder=tmp_path / "alone"
    )
    pd.testing.assert_frame_equal(
        results.table("logic", "predictions"), alone.table("logic", "predictions"), atol=1e-3
    )


def test_what_is_no_longer_current_is_named_and_can_be_had_back(audit, folder, first, tiny_model, capsys):
    results = audit(probe={"C": 5})
    said = capsys.readouterr().err
    assert "replaced the results of probe, accuracy" in said and f"kept in {folder / 'previous/1'}" in said
    assert (
        "removed the results of reliance (with its export `reliance`), use (with its export `steering`), export"
        in said
    )
    assert set(results.verdicts.query("criterion == 'use'")["verdict"]) == {"not_run"}
    assert bs.Results.load(folder / "previous/1").verdicts.equals(first.verdicts)
    detectors = (
        bs.Detector.load(f"{root}/reports/exports/{tiny_model}/probe")
        for root in (first.folder, folder / "previous/1")
    )
    pd.testing.assert_frame_equal(*(detector.score(["Lyon is big."]) for detector in detectors))


@pytest.mark.parametrize("changes", [{}, {"probe": {"C": 5}}], ids=["same results", "other results"])
def test_the_users_files_are_kept(audit, folder, tiny_model, changes):
    review = Path(f"{folder}/reports/exports/{tiny_model}/review/review.csv")
    mine = [
        review.with_name("notes.csv"),
        folder / "reports/paper/probes/draft.tex",
        folder / "reports/notes.md",
    ]
    for path in (*mine, review):
        path.write_text(f"My {path.name}")
    audit(**changes)
    assert all(path.read_text() == f"My {path.name}" for path in mine)
    edited = folder / "reports/kept" / review.relative_to(folder / "reports") if changes else review
    assert edited.read_text() == "My review.csv" and ("p_true" in review.read_text()) == bool(changes)


def test_dvc_keeps_the_users_files_too(audited, tmp_path):
    workspace = audited.copy(tmp_path)
    (review,) = workspace.root.glob("reports/exports/**/review.csv")
    review.unlink()
    for path in (review, review.with_name("notes.csv")):
        path.write_text("Mine")
    workspace.run("dvc", "repro", "review")
    kept = {path.name: path.read_text() for path in (workspace.root / "reports/kept").rglob("*.csv")}
    assert kept == {"review.csv": "Mine", "notes.csv": "Mine"} and ("p_true" in review.read_text())


def test_a_model_leaves_the_tables_of_a_checkpoint_inside_it(audit, folder, tmp_path):
    audit(["probe"], tiny.save(tmp_path / "run/checkpoint-500", seed=1), SHEET.head(60))
    own = {name: text for name, text in contents(folder).items() if "checkpoint-500" in name.parts}
    audit(["probe"], tiny.save(tmp_path / "run", seed=2), SHEET.head(60))
    tables = {name: text for name, text in own.items() if name.parts[1] != "paper"}
    assert len(tables) > 30 and tables.items() <= contents(folder).items()


def test_a_second_audit_at_the_same_time_is_refused(audit, folder, tiny_model, monkeypatch, capsys):
    codes, run = [], running.run
    command = ["audit", tiny_model, "--out", str(folder)]
    monkeypatch.setattr(running, "run", lambda *arguments: codes.append(main(command)) or run(*arguments))
    audit()
    assert (
        set(codes) == {2} and "Another run is using" in (said := capsys.readouterr().err) and "--out" in said
    )


@pytest.mark.parametrize(
    "name", ["claims.xlsx", "claims.csv", "claims.parquet", "claims.json", "a DataFrame"]
)
def test_only_what_is_read_is_copied(audit, folder, tmp_path, capsys, name):
    data, path = SHEET.assign(owner="kim@example.com"), tmp_path / name
    writers = {".xlsx": data.to_excel, ".csv": data.to_csv, ".parquet": data.to_parquet}
    if path.suffix:
        writers[path.suffix](path, index=False) if path.suffix in writers else data.to_json(
            path, orient="records"
        )
    rows = audit(["probe"], data=path if path.suffix else data).table("review", "statements")
    assert "ignored the column(s) 'owner'" in capsys.readouterr().err
    assert rows[["statement", "label"]].to_numpy().tolist() == SHEET.to_numpy().tolist()
    assert rows["row"].iloc[0] == (2 if path.suffix in (".xlsx", ".csv") else 1)
    assert not list(folder.glob("data/claims.[xcp]*"))
    assert not any(b"kim@" in content for content in contents(folder).values())


@pytest.mark.parametrize("files_written", [0, 1, 5])
def test_the_run_after_a_full_disk_works(tmp_path, monkeypatch, capsys, files_written):
    write, written = Path.write_bytes, []

    def filling(path, content):
        written.append(path)
        if len(written) > files_written:
            write(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        assert main(["init", str(tmp_path / "full")]) == 2 and "The disk is full" in capsys.readouterr().err
    assert main(["init", str(tmp_path / "full")]) == main(["init", str(tmp_path / "roomy")]) == 0
    assert contents(tmp_path / "full") == contents(tmp_path / "roomy")


def test_a_failed_audit_leaves_no_temporary_folder(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(bs.InputError, match="layers has 99"):
        bs.audit(tiny_model, SHEET, only=["probe"], params={"extract": {"layers": [99]}})
    assert not list(tmp_path.glob("beliefscope*"))


def test_an_edited_pipeline_is_never_overwritten(audit, folder, tiny_model, capsys):
    edited = (folder / "dvc.yaml").read_text() + "# Mine\n"
    (folder / "dvc.yaml").write_text(edited)
    bs.audit(tiny_model, SHEET, only=["probe"], folder=folder, plugins=[ROOT / "docs/examples/capitals.py"])
    assert (folder / "dvc.yaml").read_text() == edited and "dvc.yaml is outdated" in capsys.readouterr().err
    assert main(["init", str(folder)]) == 0 and (folder / "dvc.yaml.1.bak").read_text() == edited


def test_a_running_dvc_stage_blocks_an_audit(audit, folder):
    first, second = (locked_for_stage(Workspace(folder), stage, 0) for stage in ("probe@m", "probe@n"))
    with first, second, pytest.raises(bs.InputError, match="Another run is using"):
        audit()


def test_the_previous_results_do_not_follow_an_edit(audit, folder, tiny_model):
    audit(FIRST, **PARAMS | {"steer": PARAMS["steer"] | {"alpha": 10}})
    name = f"reports/exports/{tiny_model}/review/review.csv"
    with (folder / name).open("a") as file:
        file.write("my note")
    assert "my note" not in (folder / "previous/1" / name).read_text()


def test_results_say_when_the_data_has_changed_since(folder):
    (copy,) = (folder / "data").glob("dataframe*")
    copy.write_text("".join(copy.read_text().splitlines(keepends=True)[:-2]))
    with pytest.warns(UserWarning, match="out of date, because of a change to data/dataframe"):
        bs.Results.load(folder)


def test_a_classifier_from_a_loose_file_is_run_again_and_costs_no_other_result(
    audit, tmp_path, monkeypatch, ran
):
    (tmp_path / "loose.py").write_text(
        "from sklearn.svm import LinearSVC\n\nclass Mine(LinearSVC):\n    pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    probe = importlib.import_module("loose").Mine()
    for _ in range(2):
        results = audit(["logic"], logic={"probe": probe, "seeds": 1})
    assert ran.count("logic") == 2 and "export" not in ran and len(results.table("export", "held_out"))
