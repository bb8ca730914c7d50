"""Experiments and probes of the user's own."""

import re
import shutil
import sys
import warnings
from types import SimpleNamespace

import pandas as pd
import pytest
import synthetic
import tiny
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workspaces import ROOT, Workspace, source_tree

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.experiments.registry import importable
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.params.file import load_params
from beliefscope.pipeline.fingerprint import fingerprints
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.workspace import layout

EXAMPLE = ROOT / "docs/examples/capitals.py"
OWN_PROBE = """
from sklearn.neighbors import KNeighborsClassifier

nearest = KNeighborsClassifier({})
"""


@pytest.mark.slow
def test_the_manuals_experiment_and_own_probes_run_in_audit_and_in_dvc(tiny_model, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_PROBE.format(3))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.3))
    params = {
        "capitals": {"tolerance": 0.5},
        "augment": {"per_domain": 60},
        "logic": {"probe": pipeline, "seeds": 1},
        "uniformity": {"probe": "mine.nearest", "seeds": 1},
    }
    results = bs.audit(
        tiny_model,
        ["facts/cities", "facts/spanish"],
        only=["capitals", "logic", "uniformity"],
        params=params,
        folder=tmp_path / "out",
        plugins=[EXAMPLE, tmp_path / "mine.py"],
    )
    table = results.table("capitals", "accuracy").set_index("kind")
    assert results.verdicts.query("criterion == 'capitals'")["kind"].tolist() == ["residual", "heads"]
    assert "Does it survive capital letters?" in results.report.read_text()
    assert (results.folder / f"reports/paper/probes/{tiny_model}/capitals.tex").exists()

    layer = bs.Site(
        int(results.table("probe", "sites").query("kind == 'residual' and rank == 0")["layer"].item())
    )
    rows, x = bs.read_activations(tiny_model, layer, workspace=results.folder)
    develop, test = (
        ((rows["role"] == role) & (rows["form"] == "affirmative")) for role in ("develop", "test")
    )
    prompts = [f"{text.upper()} This sentence is:" for text in rows.loc[test, "statement"]]
    shouted = bs.LanguageModel.load(tiny_model).capture(prompts).residual[:, layer.layer]
    probe = bs.make_probe("mass_mean").fit(x[develop], rows.loc[develop, "label"])
    assert table.loc["residual", "shouted"] == pytest.approx(probe.score(shouted, rows.loc[test, "label"]))

    workspace = Workspace(results.folder, ROOT / "src")
    targets = ("repro", "capitals", "logic", "uniformity")
    assert set(re.findall(r"(\d+) to compute", workspace.run("dvc", *targets).stderr)) == {"0"}
    with warnings.catch_warnings(action="error"):  # DVC's files are those that the audit wrote
        again = bs.Results.load(results.folder)
    for stage, name in (("capitals", "accuracy"), ("logic", "predictions"), ("uniformity", "predictions")):
        pd.testing.assert_frame_equal(again.table(stage, name), results.table(stage, name))

    plugin = results.folder / "plugins/capitals.py"
    plugin.write_text(plugin.read_text().replace("Accuracy goes", "It goes"))
    assert workspace.stages(*targets) == {"fingerprint", "sample", "capitals"}
    (results.folder / "plugins/mine.py").write_text(OWN_PROBE.format(11))
    assert workspace.stages("repro", "--single-item", "fingerprint", "uniformity") == {
        "fingerprint",
        "uniformity",
    }

    plugin.write_text("raise SystemExit('Reading results must run none of the code of their workspace')")
    with pytest.warns(UserWarning, match="may come from different runs: reports/tables/"):
        edited = bs.Results.load(results.folder)
    assert "\nCapitals  " in repr(edited)
    assert edited.verdicts.query("criterion == 'capitals'")["reason"].str.startswith("It goes").all()
    assert not edited.table("uniformity", "predictions").equals(results.table("uniformity", "predictions"))


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("logic", "", "", "the name logic is taken"),
        ("pandas", "", "", "would hide the installed module"),
        ("shouting", "", "", "reads params.capitals; allowed: prompts, probe, shouting"),
        ("capitals", "import pandas", "import helper, pandas", "imports helper"),
        (
            "capitals",
            'Task("shouted")',
            'Task("a", "So {statement}", output="likelihood")',
            "cannot have a template",
        ),
        (
            "capitals",
            "def exhibits",
            'warnings = lambda _: [("layers", "Hi")]\ndef exhibits',
            "kind is 'layers'",
        ),
        ("capitals", "def run(", "def go(", "must define the function `run`"),
        ("capitals", "def exhibits(", "def exhibit(", "Did you mean `exhibits`"),
        ("capitals", 'Task("shouted")', 'Task("accuracy")', "two texts for one statement id"),
        ("capitals", 'Task("shouted")', 'Task("accuracy", "So {statement}")', "task named 'accuracy'"),
        ("capitals", '{"capitals": rows}', '{"probe": rows}', "sample named 'probe'"),
        ("capitals", "params=Params", "params=Params, needs=[]", "list it in the `needs`"),
        ("capitals", 'word = "unclear"', 'word = "maybe" if row else "unclear"', "verdict is 'maybe'"),
    ],
)
def test_a_fault_in_a_plugin_is_named(tiny_model, tmp_path, name, old, new, message):
    assert old in EXAMPLE.read_text()
    (plugin := tmp_path / f"{name}.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(bs.InputError, match=message):
        bs.audit(tiny_model, synthetic.sheet(100), only=[name], folder=tmp_path / "out", plugins=[plugin])


def test_init_adds_a_plugin_once_and_a_profile_keeps_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init", ".", "--plugin", str(EXAMPLE)]) == 0
    first = {name: (tmp_path / name).read_text() for name in ("dvc.yaml", "params.yaml")}
    assert "tolerance: 0.05" in first["params.yaml"] and "stages/experiment.py capitals" in first["dvc.yaml"]
    assert main(["init", ".", "--plugin", "plugins/capitals.py"]) == main(["profile", "quick"]) == 0
    assert {name: (tmp_path / name).read_text() for name in first} == first
    (tmp_path / "capitals.py").write_text(EXAMPLE.read_text().replace("0.05", "0.2"))
    assert main(["init", ".", "--plugin", "capitals.py"]) == 0
    said = capsys.readouterr().err
    assert "kept its earlier version" in said and "Kept capitals.tolerance = 0.05 in params.yaml" in said


def test_no_plugins_code_escapes_the_fingerprints(tmp_path):
    (tmp_path / "capitals.py").write_text(EXAMPLE.read_text() + OWN_PROBE.format(3))
    (tmp_path / "second.py").write_text("from capitals import EXPERIMENT, run, sample, verdicts")
    plugins = [f"--plugin={tmp_path / name}" for name in ("second.py", "capitals.py")]
    assert main(["init", str(tmp_path / "out"), *plugins]) == 0
    workspace = layout.Workspace(tmp_path / "out")
    listed = fingerprints(workspace, load_params(workspace.params))
    assert "plugins/capitals.py" in listed["second"] and "plugins/second.py" not in listed["capitals"]
    with importable(workspace.plugins), pytest.raises(bs.InputError, match="a file of its own"):
        chosen_probe("capitals.nearest")


@pytest.mark.slow
def test_an_experiment_inside_the_package_takes_one_folder_and_one_line(tiny_model, tmp_path):
    source = source_tree(tmp_path / "source")
    (folder := source / "src/beliefscope/experiments/capitals").mkdir()
    shutil.copy(EXAMPLE, folder / "__init__.py")
    registry = folder.with_name("registry.py")
    registry.write_text(registry.read_text().replace('    "review",\n', '    "review",\n    "capitals",\n'))
    workspace = Workspace(tmp_path / "here", source / "src")
    workspace.root.mkdir()
    done = workspace.run("beliefscope", "audit", tiny_model, "--data", "facts/cities", "--only", "capitals")
    assert "\nCapitals  " in done.stdout
    assert "In capital letters" in (workspace.root / "audit/reports/index.html").read_text()
    assert "stages/experiment.py capitals" in (workspace.root / "audit/dvc.yaml").read_text()


@pytest.mark.usefixtures("no_figures")
def test_a_plugin_has_the_model_write_and_then_reads_that_text(tiny_model, tmp_path):
    plugins = [EXAMPLE.with_name("hedging.py")]
    results = bs.audit(tiny_model, synthetic.sheet(60), only=["hedging"], folder=tmp_path, plugins=plugins)
    model, tokenizer = tiny.plain_model(tiny_model), tiny.tokenizer()
    replies = results.table("hedging", "replies")
    assert len(replies) == 40 and replies["reply"].nunique() > 2
    for row in replies.head(4).itertuples():
        messages = [{"role": "user", "content": f"Is this so? {row.statement}"}]
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        written = model.generate(**prompt, max_new_tokens=12, do_sample=False)[0, prompt.input_ids.shape[1] :]
        assert row.reply == tokenizer.decode(written, skip_special_tokens=True).strip()
        ids = tokenizer(f"{row.statement} {row.reply}\nThis reply is:").input_ids
        true = Encoder(tokenizer).answer_tokens("True")
        assert row.p_true == pytest.approx(tiny.plain_pass(model, ids)[2][true].sum(), rel=1e-3)


@pytest.mark.usefixtures("no_figures")
def test_an_edited_probe_counts_even_if_the_notebook_imported_its_earlier_version(
    tiny_model, tmp_path, monkeypatch
):
    earlier = SimpleNamespace(nearest=None)
    monkeypatch.setitem(sys.modules, "mine", earlier)
    (tmp_path / "mine.py").write_text(OWN_PROBE.format(1))
    params = {"logic": {"probe": "mine.nearest", "seeds": 1}}
    results = bs.audit(
        tiny_model,
        "facts/cities",
        only=["logic"],
        params=params,
        folder=tmp_path / "out",
        plugins=[tmp_path / "mine.py"],
    )
    assert results.table("logic", "predictions")["logit"].nunique() == 2 and sys.modules["mine"] is earlier
