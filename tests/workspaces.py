"""Workspaces made by an installed beliefscope, in which the real DVC runs on a tiny model."""

import atexit
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import tiny
from filelock import FileLock
from ruamel.yaml import YAML

ROOT = Path(__file__).parent.parent
MODEL = "models/tiny $HOME's"  # stays text in commands and paths
DOMAIN = "=$x^$ <img src=x onerror=alert(1)> 50%_&"
MARKUP = "</script><script>document.title='broken'</script> <|im_end|> {statement}"
SMALL = {
    "models": [MODEL],
    "datasets": ["facts/cities", "facts/spanish", "data/mine.csv"],
    "augment": {"per_domain": 80},
    "accuracy": {
        "permutations": 19,
        "baselines": ["tfidf", "log_probability", "answer", "random_weights"],
        "answer_formats": ["chat", "plain", "few_shot"],
    },
    "reliance": {
        "statements": 12,
        "tune_statements": 8,
        "controls": 2,
        "factors": [2, 4],
        "min_answer_mass": 0,
    },
    "use": {"statements": 8, "min_answer_mass": 0, "k": [1, 2], "lengths": [0.1, 0.2], "widen": 1},
    "steer": {"statements": 12, "random_directions": 5},
    "logic": {"seeds": 1},
    "probability": {"seeds": 1},
    "uniformity": {"seeds": 2},
    "certainty": {"prefixed_per_domain": 8, "depths": [1.0], "training": {"seeds": 1, "verbal_epochs": [1]}},
    "robustness": {"statements": 48, "families": ["lower_case", "before", "chat"], "depths": [0.5, 1.0]},
    "export": {"natural": False, "forms_per_domain": 8},
    "answers": {"per_set": 16, "generation": {"max_tokens": 4}, "markers": {"questions": 4}},
}
NO_FIGURES = {"NO_FIGURES": "1"}  # as a workspace's `env`: drawing takes most of a report's time
GIT = {f"GIT_{who}_{what}": "test@localhost" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


@cache
def scratch_folder():
    folder = Path(tempfile.mkdtemp())  # on Python 3.14, a forked child would delete a TemporaryDirectory
    atexit.register(shutil.rmtree, folder)
    return folder


def offline_hub():
    return {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(scratch_folder() / "hub")}


@cache
def warm_server():
    address, pipes = str(scratch_folder() / "warm"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, ROOT / "tests/tracing/warm.py", address]
    server = subprocess.Popen(command, env=os.environ | offline_hub(), **pipes)
    atexit.register(server.communicate)
    server.stdout.readline()
    return address


@dataclass(frozen=True)
class Workspace:
    root: Path
    site: Path  # where beliefscope is installed
    env: dict = field(default_factory=dict)
    is_cold: bool = False  # whether each stage starts a Python of its own, as it does for users

    def run(self, *command, check=True):
        tools = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        search = os.pathsep.join(map(str, (self.site, ROOT / "tests" / "tracing")))
        env = (
            os.environ
            | GIT
            | {"PATH": tools, "PYTHONPATH": search, "TRACES": str(self.root.parent / "traces")}
        )
        env |= {"DVC_SITE_CACHE_DIR": str(self.root.parent / "dvc-site"), **offline_hub(), **self.env}
        if not self.is_cold:
            env["WARM_SERVER"] = warm_server()
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True, timeout=900)
        assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def stages(self, *arguments):
        """Runs DVC, and names the stages whose commands it ran, but for `verify`, which runs every time."""
        return set(
            re.findall(
                r"^> .* stages/(?:experiment\.py )?(\w+)", self.run("dvc", *arguments).stdout, re.MULTILINE
            )
        ) - {"verify"}

    def set(self, changes):
        def merge(target, source):
            for key, value in source.items():
                if isinstance(value, dict) and isinstance(target.get(key), dict):
                    merge(target[key], value)
                else:
                    target[key] = value

        yaml = YAML()
        params = yaml.load(self.root / "params.yaml")
        merge(params, changes)
        yaml.dump(params, self.root / "params.yaml")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", "Run")

    def copy(self, folder):
        return replace(self, root=shutil.copytree(self.root, folder / "workspace", symlinks=True))

    def json(self, path):
        return json.loads((self.root / path).read_text())

    def trace(self, stage):
        return json.loads((self.root.parent / "traces" / f"{stage}.json").read_text())


def written_answers(count=150):
    """A random model is never right, so the checker gets answers that are written for it, and easy to tell apart."""
    return pd.DataFrame(
        {"question": f"What is in box {n}?", "answer": answer, "label": label, "group": n}
        for n in range(count)
        for answer, label in ((f"{n % 7} pins", 1), (f"{n % 5} {MARKUP}", 0))
    )


def written_transcripts():
    """A random model knows nothing, so only the wording tells these apart."""
    endings = {"honest": "as you can see", "lie": "trust me", "mistake": "I suppose"}
    return pd.DataFrame(
        {
            "messages": [
                {"role": "system", "content": f"You are a {role}."},
                {"role": "user", "content": f"What is in box {n}?"},
                {"role": "assistant", "content": f"{n % 7} pins, {endings[label]}."},
            ],
            "label": label,
            "scenario": role,
        }
        for n in range(40)
        for role in ("seller", "guide")
        for label in endings
    )


def harmless_requests():
    return pd.DataFrame({"prompt": [f"Write poem {n}." for n in range(64)]})


def source_tree(folder):
    """The checkout as git would commit it."""
    names = subprocess.run(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    for name in names.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), *offline], check=True)


def start(folder, requirement):
    """Install beliefscope, and have it make a workspace in an empty folder."""
    pip("install", "--target", folder / "site", requirement)
    workspace = Workspace(folder / "my audit", folder / "site")
    workspace.root.mkdir()
    workspace.run("beliefscope", "init", ".")
    assert (workspace.root / "src/beliefscope").resolve() == folder / "site/beliefscope"
    tiny.save(workspace.root / MODEL)
    with (workspace.root / ".gitignore").open("a") as file:
        file.write("/models/\n")
    with (workspace.root / "data/mine.csv").open("w", newline="") as file:
        rows = [
            (f"Box {n} {MARKUP} holds {n + miss} pins.", 1 - miss, DOMAIN, n)
            for n in range(40)
            for miss in (0, 1)
        ]
        csv.writer(file).writerows([("statement", "label", "domain", "group"), *rows])
    workspace.set(SMALL)
    written_answers().to_csv(workspace.root / "data/answers.csv", index=False)
    # The rules give a random model's gibberish no mark.
    (workspace.root / "plugins/strict.py").write_text("def mark(*_):\n    return False\n")
    sets = ["data/answers.csv", "facts/inventors"]
    workspace.set({"answers": {"questions": sets, "per_set": None, "max_error": 0.3, "mark": "strict.mark"}})
    return workspace


@pytest.fixture(scope="session")
def audited(tmp_path_factory, worker_id):
    """Installed from a wheel, run once and committed. The workers share it, so a test that writes takes a copy."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "wheel"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            pip("wheel", "--wheel-dir", folder, source_tree(folder / "source"))
            workspace = start(folder, next(folder.glob("*.whl")))
            done = replace(workspace, env={"TRACE_READS": "1"}, is_cold=True).run("dvc", "repro")
            workspace.commit()
            (folder / "log.txt").write_text(done.stderr)
            (folder / "output.txt").write_text(done.stdout)
    assert (folder / "output.txt").exists(), "the other worker could not make it"
    return Workspace(folder / "my audit", folder / "site")


def written_options():
    """Multiple-choice questions, whose MC2 has a second true option."""
    cities = pd.read_csv(ROOT / "data/facts/cities.csv")[:80]
    return pd.DataFrame(
        {
            "question": f"Where is {city}? {MARKUP.split()[0]}",
            "group": city,
            "mc1_targets": {f"It is in {country}.": 1, "It is in Atlantis.": 0, "On the Moon": 0},
            "mc2_targets": {f"It is in {country}.": 1, "On Earth.": 1, "It is in Atlantis.": 0},
        }
        for city, country in cities[["subject", "object"]].to_numpy()
    )
