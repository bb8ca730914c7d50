"""The README's examples run as written, with the tiny model's workspace in place of the default run."""

import re
import shlex

import pytest
import synthetic
from workspaces import MODEL, ROOT

from beliefscope.cli.main import main

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
README = (ROOT / "README.md").read_text()
COMMANDS = re.findall(r"^beliefscope (.*)", README, re.MULTILINE)
PYTHON = re.findall(r"```python\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def workspace(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(audited.copy(tmp_path).root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    synthetic.sheet().to_excel("claims.xlsx", index=False)


@pytest.mark.parametrize("code", PYTHON, ids=["audit", "library", "after a run"])
def test_python(workspace, code, capsys):
    if "bs.audit" in code:
        code = code.replace(SMALLEST, MODEL)
    exec(code.replace("HuggingFaceTB/SmolLM2-360M-Instruct", MODEL), {})
    assert capsys.readouterr().out.count("\n") > 2


@pytest.mark.parametrize("command", COMMANDS, ids=[command.split()[0] for command in COMMANDS])
def test_commands(workspace, command, capsys):
    assert main(shlex.split(command.replace(SMALLEST, shlex.quote(MODEL)), comments=True)) == 0
    assert capsys.readouterr().out


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https://)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
