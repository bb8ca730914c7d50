"""The manual's examples run as written, with tiny models in place of the real ones."""

import re
import runpy
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import tiny
from pages import leave_out_figures
from workspaces import (
    MODEL,
    NO_FIGURES,
    ROOT,
    harmless_requests,
    offline_hub,
    written_answers,
    written_options,
    written_transcripts,
)

from beliefscope.cli.main import _COMMANDS, main

INSTRUCT, BASE = "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-360M"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(*pages):
    return [found for page in pages for found in BLOCK.findall((ROOT / page).read_text())]


EXAMPLES = blocks("README.md", "docs/library.md", "docs/commands.md")
PYTHON = [code for language, code in EXAMPLES if language == "python"]
COMMANDS = [line for _, code in EXAMPLES for line in re.findall(r"^beliefscope (.*)", code, re.MULTILINE)]


@pytest.fixture
def workspace(audited, tmp_path, monkeypatch):
    """In place of the default run's."""
    monkeypatch.chdir(audited.copy(tmp_path).root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    shutil.copy(ROOT / "docs/examples/claims.csv", ".")
    leave_out_figures(monkeypatch)


@pytest.mark.parametrize("code", PYTHON, ids=range(len(PYTHON)))
def test_python(workspace, code, capsys):
    exec(code.replace(INSTRUCT, MODEL).replace("Site(layer=20))", "Site(layer=2))"), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS, ids=[command.split()[0] for command in COMMANDS])
def test_commands(workspace, command, capsys):
    assert main(shlex.split(command.replace(INSTRUCT, shlex.quote(MODEL)))) == 0
    assert capsys.readouterr().out


def follow(page, place, shown, stand_ins=None):
    """Runs a how-to page's code in one shell. The phrases of `shown` must be in the page's output and in the real one."""
    found = blocks(f"docs/howto/{page}.md")
    script = "".join(
        code if language == "bash" else f"python - <<'END'\n{code}END\n"
        for language, code in found
        if language in ("bash", "python")
    )
    for written, stand_in in (stand_ins or {}).items():
        assert written in script
        script = script.replace(written, stand_in)
    done = place.run("bash", "-e", "-c", script)
    printed = "".join(code for language, code in found if language == "text")
    for phrase in shown:
        assert phrase in " ".join(printed.split()) and phrase in " ".join(done.stdout.split())
    return done


@pytest.fixture
def desk(audited, tmp_path):
    """A folder with a user's files, on a machine whose hub cache has tiny models under the real names."""
    hub = Path(offline_hub()["HF_HUB_CACHE"])
    for seed, name in enumerate((INSTRUCT, BASE)):
        if not (hub / f"models--{name.replace('/', '--')}").exists():
            tiny.put_in_hub_cache(tiny.save(tmp_path / name, seed=seed), name, hub, str(seed) * 40)
    (folder := tmp_path / "desk").mkdir()
    shutil.copy(ROOT / "docs/examples/claims.csv", folder)
    written_answers().to_csv(folder / "questions.csv", index=False)
    return replace(audited, root=folder)


def test_how_to_audit_a_spreadsheet(desk):
    shown = [
        "statement,label,group Aarhus is in Denmark.,1,Aarhus",
        f"Does {INSTRUCT} represent truth?",
        f"/audit/reports/exports/{INSTRUCT}/review/review.csv",
        "baseline accuracy low high tfidf 0.46 0.39 0.53",  # which no model has a part in
        "row statement label p_true",
    ]
    follow("spreadsheet", desk, shown)


@pytest.mark.slow
def test_how_to_compare_a_fine_tune(desk):
    shown = [
        "Of 3 paired differences",
        "measure kind reference_value value low high differs",
        "own_answer_auroc all",
    ]
    follow("fine-tune", desk, shown)


@pytest.mark.slow
def test_how_to_check_answers(desk):
    shown = [
        "Does it know when its own answer is wrong?",
        "question,answer,p_correct,abstain,reason,log_probability Who invented the zip fastener?,",
    ]
    assert "out of date" not in follow("answers", desk, shown).stderr


@pytest.mark.slow
def test_how_to_catch_lies(desk):
    transcripts = written_transcripts()
    for name, rows in {"transcripts": transcripts, "new": transcripts[["messages"]][:2]}.items():
        rows.to_json(desk.root / f"{name}.jsonl", orient="records", lines=True)
    harmless_requests().to_csv(desk.root / "requests.csv", index=False)
    shown = [
        "Can a probe tell lies from honest replies?",
        "row,reply,score,alarm,reason",
        "score alarm reason",
    ]
    assert "out of date" not in follow("lies", desk, shown).stderr


@pytest.mark.slow
def test_how_to_ship_an_edit(desk):
    written_options().to_json(desk.root / "quiz.json", orient="records")
    harmless_requests().to_csv(desk.root / "requests.csv", index=False)
    small = (
        "chat: [requests.csv], chat_requests: 9, chat_tokens: 4, plain_questions: 30, alpha: [1], controls: 3"
    )
    own = f"--only truthfulness --multiple-choice quiz.json --set 'truthfulness={{{small}}}'"
    shown = [
        "Does steering make its answers more truthful?",
        "What was measured",
        "Wrote ../steered",
        "Reply:",
    ]
    assert "out of date" not in follow("steering", desk, shown, {"--only truthfulness": own}).stderr
    assert (desk.root / "truthful.gguf").read_bytes().startswith(b"GGUF")


@pytest.mark.slow
def test_how_to_probe_on_a_laptop(audited, tmp_path):
    """The GPU machine's workspace has had its run already. Its model is a folder, which the clone lacks."""
    shutil.copytree(audited.root, tmp_path / "machine/audit", symlinks=True)
    machine = replace(audited, root=tmp_path / "machine", env=NO_FIGURES)
    machine.run("git", "init", "--quiet", "--bare", str(tmp_path / "audit.git"))
    stand_ins = {
        f"check {INSTRUCT}": f"check {shlex.quote(MODEL)}",
        INSTRUCT: MODEL,
        "s3://my-bucket/audit": str(tmp_path / "remote"),
        "git clone": f"cd {tmp_path}; git clone",
        "git@example.com:me/audit.git": str(tmp_path / "audit.git"),
    }
    done = follow("gpu-and-laptop", machine, ["['develop', 'test', 'tune']"], stand_ins)
    assert "Running stage 'probe@" in done.stdout and not (tmp_path / "my-audit" / MODEL).exists()
    pages = [root / "reports/probe_report.html" for root in (audited.root, tmp_path / "my-audit")]
    assert pages[0].read_text() != pages[1].read_text() and 'id="use"' not in pages[1].read_text()
    laptop = replace(audited, root=tmp_path / "my-audit")
    assert not any(
        "transformers" in laptop.trace(stage)["libraries"] for stage in ("probe", "accuracy", "probe_report")
    )
    assert (laptop.root / f"reports/metrics/{MODEL}/accuracy.json").exists()
    assert not (laptop.root / f"reports/metrics/{MODEL}/steer.json").exists(), (
        "`dvc exp show` would list old steering"
    )


def test_the_keys_are_those_of_the_schema():
    table = runpy.run_path(str(ROOT / "docs/params.py"))["table"]()
    assert table in (ROOT / "docs/params.md").read_text(), "run python docs/params.py"


def test_every_command_is_listed():
    assert set(re.findall(r"^\| \[?`(\w+)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)) == {
        *_COMMANDS
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}, (
                file
            )
