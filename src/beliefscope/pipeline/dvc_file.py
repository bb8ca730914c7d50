"""dvc.yaml, written from the table of stages. Its first line stamps it, so that we never need to parse it."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from beliefscope.pipeline.graph import MODEL, PipelineStage

STAMP = "# Written by `beliefscope init .`, from graph "
PREAMBLE = """\
# `dvc dag` draws this graph. A stage's code is its entry in reports/code.
# A stage that runs for each model reads the model from its own name.
vars:
  # The workspace's .venv if it has one, else the active environment. Without a POSIX shell, write: python
  # torch's threads wait by spinning, which is 20 times slower when another program takes a core: keep it short.
  - python: env PATH="$DVC_ROOT/.venv/bin:$PATH" GOMP_SPINCOUNT=3000 python

stages:
"""


def dvc_text(stages: Sequence[PipelineStage]) -> str:
    *others, report = stages
    body = PREAMBLE + "\n".join(map(_entry, (report, *others)))
    return f"{_stamp(body)}\n{body}"


def is_current(path: Path, stages: Sequence[PipelineStage]) -> bool:
    """True even if the user has edited it since it was written."""
    return path.is_file() and dvc_text(stages).partition("\n")[0].encode() in path.read_bytes()


def is_unedited(path: Path) -> bool:
    stamp, _, body = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    return stamp == _stamp(body)


def outdated_message(root: Path) -> str:
    return (
        f"dvc.yaml is outdated: it was written for another version of beliefscope, or for other plugins. Run "
        f"`beliefscope init .` in {root.resolve()}. That rewrites it, keeps a backup, and fills in params.yaml."
    )


def _stamp(body: str) -> str:
    return STAMP + hashlib.sha256(body.encode()).hexdigest()[:12]


def _entry(stage: PipelineStage) -> str:
    body = "".join(f"{line}\n" for line in _fields(stage))
    if stage.per_model:
        body = "foreach: ${models}\ndo:\n" + textwrap.indent(body, "  ")
    return f"  {stage.name}:  # {' '.join(stage.about.split())}\n" + textwrap.indent(body, "    ")


def _fields(stage: PipelineStage) -> Iterator[str]:
    yield f"cmd: ${{python}} stages/{stage.script or f'{stage.name}.py'}"
    if stage.always_changed:
        yield "always_changed: true"
    # A stage for all models depends on the folder that holds those of each.
    deps = [
        path if stage.per_model else re.sub(f"/{re.escape(MODEL)}.*", "", path) for path in stage.all_deps
    ]
    yield from _list(
        "deps", [*deps, *(f"activations/{MODEL}/{store}" for store in stage.stores), *stage.data]
    )
    if stage.params:
        yield from textwrap.wrap(f"params: [{', '.join(stage.params)}]", 110, subsequent_indent=" " * 9)
    outs = [f"{path}: {{{stage.options[path]}}}" if path in stage.options else path for path in stage.outs]
    yield from _list("outs", [*outs, *[stage.record] * stage.has_record])
    yield from _list("metrics", (f"{path}: {{cache: false}}" for path in stage.metrics))
    yield from _list("plots", (f"{path}: {how}" for path, how in stage.plots.items()))


def _list(key: str, items: Iterable[str]) -> list[str]:
    lines = [f"  - {item}" for item in items]
    return [f"{key}:", *lines] if lines else []
