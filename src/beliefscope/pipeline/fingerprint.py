"""The source files that each stage runs, with their hashes.

DVC follows no imports. So every stage depends on its fingerprint, which does, and which reads the same in a
checkout as in a workspace made from a wheel.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from beliefscope.params.file import Params, sections_in

PACKAGE = Path(__file__).parent.parent
# It imports every section in order to validate them. A stage depends only on the sections that it reads.
VALIDATOR = PACKAGE / "params" / "file.py"


def fingerprint(script: Path, params: Iterable[str]) -> str:
    """A line per file, for a stage script and the keys of params.yaml that dvc.yaml lists for it."""
    fields = [Params.model_fields[key.split(".")[0]] for key in params]
    todo = [script, *(_file(section.__module__) for f in fields for section in sections_in(f.annotation))]
    seen: set[Path] = set()
    while todo:
        if (path := todo.pop()) not in seen and path.is_file():
            seen.add(path)
            if path.suffix == ".py" and path != VALIDATOR:
                todo += _used_by(path)
    names = {script: script.name} | {path: path.relative_to(PACKAGE).as_posix() for path in seen - {script}}
    hashes = {name: hashlib.sha256(p.read_bytes().replace(b"\r\n", b"\n")) for p, name in names.items()}
    return "".join(f"{hashes[name].hexdigest()[:16]}  {name}\n" for name in sorted(hashes))


def _used_by(path: Path) -> Iterator[Path]:
    """The package's modules that it imports, anywhere in it, and the data files beside it that it names."""
    source = path.read_text(encoding="utf-8")
    for node in ast.walk(ast.parse(source)):
        modules = []
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules = [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        yield from (_file(module) for module in modules if module.startswith("beliefscope."))
    if path.is_relative_to(PACKAGE):
        yield from (
            other for other in path.parent.iterdir() if other.suffix != ".py" and other.name in source
        )


def _file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
