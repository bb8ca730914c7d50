"""The `fingerprint` stage: the source files that each stage runs, with their hashes.

DVC follows no imports. So every stage depends on its fingerprint, which does, and which reads the same in a
checkout as in a workspace made from a wheel.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from beliefscope.experiments.interface import Experiment, Part
from beliefscope.params.file import Params
from beliefscope.params.section import sections_in
from beliefscope.params.yaml_files import read_yaml
from beliefscope.workspace.files import fresh
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.profiles import add_missing_sections
from beliefscope.workspace.templates import PACKAGE

# It imports every experiment in order to validate its section. A stage depends only on the sections that it reads.
VALIDATOR = PACKAGE / "params" / "file.py"
DATA_SUFFIXES = (".csv", ".css", ".html", ".js")


def fingerprint(workspace: Workspace, params: Params) -> None:
    # This is the first stage after an upgrade, so it runs before any that would miss a section.
    for section in add_missing_sections(workspace):
        print(f"Added the defaults of `{section}` to params.yaml.", file=sys.stderr)
    for name, text in fingerprints(workspace, params).items():
        fresh(workspace.reports / "code" / name).write_bytes(text.encode())


def fingerprints(workspace: Workspace, params: Params) -> dict[str, str]:
    """By stage. The entry `plugins` lists the user's files that hold no experiment, such as their probes."""
    experiments, found = params.experiments.values(), {}
    for name, stage in read_yaml(workspace.pipeline)["stages"].items():
        script = workspace.root / f"stages/{name}.py"
        if not script.is_file() and any(own.name == name for e in experiments for own in e.stages):
            script = script.with_name("experiment.py")
        if script.is_file():
            keys = [key for key in stage.get("do", stage).get("params", []) if isinstance(key, str)]
            roots = [script, *_section_files(type(params), keys), *_experiment_files(name, experiments)]
            found[name] = _listing(_with_imports(roots))
    experiment_files = {experiment.plugin.path for experiment in experiments if experiment.plugin}
    helpers = [
        path for path in workspace.plugins.rglob("*") if path.is_file() and path not in experiment_files
    ]
    found["plugins"] = _listing(_with_imports(path for path in helpers if "__pycache__" not in path.parts))
    return found


def _experiment_files(stage: str, experiments: Iterable[Experiment]) -> Iterator[Path]:
    """The files that a stage loads through the registry, where no import statement shows them."""
    for experiment in experiments:
        if not (parts := _parts_loaded(stage, experiment)):
            continue
        if experiment.plugin:
            yield experiment.plugin.path
            if "run" in parts:
                # A plugin reaches the probes through `beliefscope.make_probe`.
                yield _file("beliefscope.probes.catalogue")
        else:
            yield _file(f"beliefscope.experiments.{experiment.name}")
            yield from (_file(experiment.module(part)) for part in parts)


def _parts_loaded(stage: str, experiment: Experiment) -> list[Part]:
    shared: Mapping[str, list[Part]] = {
        "augment": [] if experiment.plugin else ["sample"],
        "sample": ["sample"],
        "probe_report": [] if experiment.uses_model else ["exhibits"],
        "report": ["exhibits"],
    }
    own = [own.name for own in experiment.stages]
    if stage in own:
        return ["run", "verdict"] if stage == own[-1] else ["run"]
    return shared.get(stage, [])


def _section_files(schema: type[BaseModel], keys: Iterable[str]) -> Iterator[Path]:
    """The files that hold the defaults below these keys. A plain value has none: DVC needs it in params.yaml."""
    for key in keys:
        sections = [schema]
        for name in key.split("."):
            fields = [section.model_fields[name] for section in sections if name in section.model_fields]
            sections = [inner for field in fields for inner in sections_in(field.annotation)]
        yield from (_file(section.__module__) for section in sections)


def _with_imports(roots: Iterable[Path]) -> set[Path]:
    todo, seen = list(roots), set[Path]()
    while todo:
        if (path := todo.pop()) not in seen and path.is_file():
            seen.add(path)
            if path.suffix == ".py" and path != VALIDATOR:
                todo += _used_by(path)
    return seen


def _used_by(path: Path) -> Iterator[Path]:
    """The modules that a file imports or names in a string, and the data files beside it that it names."""
    source = path.read_text(encoding="utf-8")
    modules = _modules_named_in(source)
    yield from (_file(module) for module in modules if module.startswith("beliefscope."))
    if path.is_relative_to(PACKAGE):
        yield from (
            other for other in path.parent.iterdir() if other.suffix in DATA_SUFFIXES and other.name in source
        )
    else:  # one plugin may import another
        yield from (
            other
            for other in path.parent.glob("*.py")
            if other.stem in modules and other.parent.name == "plugins"
        )


@cache
def _modules_named_in(source: str) -> frozenset[str]:
    return frozenset(_modules(ast.parse(source)))


def _modules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            yield from (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))
        case ast.Constant(value=str(text)) if text.replace(".", "").replace(":", "").isidentifier():
            yield text.partition(":")[0]
    for child in ast.iter_child_nodes(node):
        yield from _modules(child)


def _file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _listing(paths: Iterable[Path]) -> str:
    lines = []
    for path in paths:
        name = (
            path.relative_to(PACKAGE).as_posix()
            if path.is_relative_to(PACKAGE)
            else f"{path.parent.name}/{path.name}"
        )
        lines.append((name, hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]))
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(lines))
