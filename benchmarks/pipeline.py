"""Time this checkout against another commit, stage by stage, in one run.

    python benchmarks/pipeline.py COMMIT [--work tiny] [--work default]

`tiny` is a random 3-layer model on 160 statements, through `dvc repro` and through `bs.audit`. `default` is the default
run, and then its probe work again with the activations cached. Both sides use the libraries of this environment.
Leave the machine otherwise idle.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

CHECKOUT = Path(__file__).resolve().parents[1]
TOKENIZER = "HuggingFaceTB/SmolLM2-360M-Instruct"
WORKS = ["tiny", "default"]
TINY = {
    "models": ["models/tiny"],
    "datasets": ["facts/cities", "facts/spanish"],
    "augment": {"per_domain": 80},
    "use": {"min_answer_mass": 0},  # or a random model would not be steered
}
PROBE_WORK = "probe accuracy logic probability uniformity certainty export review probe_report".split()  # noqa: SIM905
AUDIT = """
import beliefscope as bs
from ruamel.yaml import YAML
params = YAML(typ="safe").load(open("params.yaml"))
bs.audit(params.pop("models"), params.pop("datasets"), params=params, folder="audit")
"""

Seconds = dict[str, float]  # by stage


def git(*arguments: str, folder: Path = CHECKOUT) -> bytes:
    return subprocess.run(["git", *arguments], cwd=folder, stdout=subprocess.PIPE, check=True).stdout


def lay_out(folder: Path, commit: str | None) -> Path:
    """A workspace that holds the commit or, without one, the checkout with its uncommitted changes."""
    folder.mkdir(parents=True)
    if commit:
        subprocess.run(["tar", "--extract"], cwd=folder, input=git("archive", commit), check=True)
    else:
        for name in git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode().split("\0"):
            if (CHECKOUT / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, folder / name)
    git("init", "--quiet", folder=folder)
    # As an installation would, so that no stage is timed compiling.
    subprocess.run([sys.executable, "-m", "compileall", "-q", "src"], cwd=folder, check=True)
    return folder


def set_params(workspace: Path, changes: Mapping[str, Any]) -> None:
    yaml = YAML(typ="safe")
    params = yaml.load(workspace / "params.yaml")
    for key, value in changes.items():
        params[key] = params[key] | value if isinstance(value, dict) else value
    yaml.dump(params, workspace / "params.yaml")


def save_tiny_model(workspace: Path) -> None:
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer, folder = AutoTokenizer.from_pretrained(TOKENIZER), workspace / TINY["models"][0]
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": 4}
    torch.manual_seed(0)
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.2, **shape)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)


def timed(workspace: Path, *command: str) -> Seconds:
    """A stage lasts until DVC announces the next, so it includes what DVC then does with its outputs."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(workspace / "src"),
        "PYTHONUNBUFFERED": "1",
        "DVC_NO_ANALYTICS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    starts, log = {"(start)": time.perf_counter()}, []
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=workspace, env=environment, **output) as process:
        for line in process.stdout:
            log.append(line)
            if stage := re.search(r"Running stage '(\w+)", line):
                starts[stage[1]] = time.perf_counter()
    if process.returncode:
        sys.exit(f"{command[0]} failed in {workspace}:\n{''.join(log[-30:])}")
    ends = [*starts.values(), time.perf_counter()][1:]
    return {stage: end - start for (stage, start), end in zip(starts.items(), ends, strict=True)}


def show(title: str, commit: str, theirs: Seconds, ours: Seconds) -> None:
    table = pd.DataFrame({"checkout": ours, commit: theirs}, index=list(ours | theirs))
    table.loc["total"] = table.sum()
    table["times as fast"] = table[commit] / table["checkout"]
    print(f"\n{title}, in seconds\n{table.to_string(float_format='{:.1f}'.format, na_rep='')}", flush=True)


def compare(work: str, commit: str, folder: Path) -> None:
    _, ours = sides = lay_out(folder / "commit", commit), lay_out(folder / "checkout", None)
    if work == "tiny":
        for side in sides:
            save_tiny_model(side)
            set_params(side, TINY)
    whole = [timed(side, "dvc", "repro") for side in sides]
    show(f"The {work} run", commit, *whole)
    if work == "tiny":
        seconds = sum(timed(ours, "python", "-c", AUDIT).values())
        ratio = sum(whole[0].values()) / seconds
        print(f"Through bs.audit: {seconds:.1f} s, {ratio:.1f} times as fast as `dvc repro` at {commit}")
    elif work == "default":
        again = ["dvc", "repro", "--force", "--single-item"]
        cached = [timed(side, *again, *PROBE_WORK) for side in sides]
        show("Its probe work, with the activations cached", commit, *cached)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commit")
    parser.add_argument("--work", action="append", choices=WORKS, help="by default, all")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave the workspaces"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for work in args.work or WORKS:
            compare(work, args.commit, (args.keep or Path(scratch)).resolve() / work)


if __name__ == "__main__":
    main()
