"""The `fingerprint` stage: the source files that each stage runs, with their hashes.

DVC follows no imports. So every stage depends on its fingerprint, which does, and which reads the same in a
checkout as in a workspace made from a wheel.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from beliefscope.params.file import Params
from beliefscope.params.section import sections_in
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.graph import stages_of
from beliefscope.workspace.files import fresh
from beliefscope.workspace.layout import CODE, Workspace
from beliefscope.workspace.templates import PACKAGE

# It imports every experiment in order to validate its section. A stage depends only on the sections that it reads.
VALIDATOR = PACKAGE / "params" / "file.py"
DATA_SUFFIXES = (".csv", ".css", ".html", ".js")


def fingerprint(call: StageCall) -> None:
    for name, text in fingerprints(call.workspace, call.params).items():
        fresh(call.workspace.path(CODE + name)).write_bytes(text.encode())


def fingerprints(workspace: Workspace, params: Params) -> dict[str, str]:
    """By stage. The entry `plugins` lists the user's files that hold no experiment, such as their probes."""
    plugins, found = {own.file for own in params.experiments.values() if own.is_plugin}, {}
    used_by, line_of = cache(lambda path: list(_used_by(path))), cache(_line)  # most files serve many stages

    def listing(roots: Iterable[Path]) -> str:
        todo, seen = [path for path in roots if path.is_file()], set[Path]()
        while todo:
            if (path := todo.pop()) not in seen:
                seen.add(path)
                todo += used_by(path)
        return "".join(f"{digest}  {name}\n" for name, digest in sorted(map(line_of, seen)))

    for stage in stages_of(params.experiments):
        if stage.has_record:
            roots = [_file(f"{__package__}.{stage.function.partition(':')[0]}"), *stage.code]
            # A plugin reaches the probes through `make_probe`.
            if stage.per_model and plugins.intersection(stage.code):
                roots.append(_file("beliefscope.probes.catalogue"))
            found[stage.name] = listing([*roots, *_section_files(type(params), stage.params)])
    helpers = [path for path in workspace.plugins.rglob("*") if path.resolve() not in plugins]
    found["plugins"] = listing(path for path in helpers if "__pycache__" not in path.parts)
    return found


def _section_files(schema: type[BaseModel], keys: Iterable[str]) -> Iterator[Path]:
    """The files that hold the defaults below these keys. A plain value has none: DVC needs it in params.yaml."""
    for key in keys:
        sections = [schema]
        for name in key.split("."):
            fields = [section.model_fields[name] for section in sections if name in section.model_fields]
            sections = [inner for field in fields for inner in sections_in(field.annotation)]
        yield from (_file(section.__module__) for section in sections)


def _used_by(path: Path) -> Iterator[Path]:
    """The modules that a file imports or names in a string, and the data files beside it that it names."""
    if path.suffix != ".py" or path == VALIDATOR:
        return
    source = path.read_text(encoding="utf-8")
    modules = _modules_named_in(source)
    yield from filter(
        Path.is_file, (_file(module) for module in modules if module.startswith("beliefscope."))
    )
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


def _line(path: Path) -> tuple[str, str]:
    """Its name and its digest."""
    name = path.relative_to(PACKAGE if path.is_relative_to(PACKAGE) else path.parents[1]).as_posix()
    return name, hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
