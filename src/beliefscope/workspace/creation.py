"""Lay out a workspace: the pipeline's files, links to the installed code, and a git repository."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.workspace.files import full_disk_explained, write_bytes
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.templates import PACKAGE, TEMPLATES

COPIED = (
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvc/plots",
    "data/facts",
    "data/directions",
    "plugins/README.md",
)


def create_workspace(root: Path, generated: Mapping[str, str]) -> list[str]:
    """Overwrites no file, and points the links at this installation. Returns a line for each file that differs.

    `generated` has the texts of params.yaml and dvc.yaml. Without git there is no repository, which only DVC needs.
    """
    kept: list[str] = []
    try:
        with full_disk_explained():  # the links come first, since they mark the folder as a workspace
            ours = _link(root, kept) + _copy(root, generated, kept)
    except OSError as error:
        raise InputError(f"Cannot make a workspace in {root}: {error.strerror}: {error.filename}") from None
    if not (
        is_workspace(root)
        and _leads_to_beliefscope(root / "stages")
        and _leads_to_beliefscope(root / "src/beliefscope")
    ):
        raise InputError(
            f"{root} has its own dvc.yaml, stages or src/beliefscope, so the audit cannot run there. Use another folder."
        )
    if shutil.which("git") and not (root / ".git").exists():
        try:
            _first_commit(root, ours)
        except BaseException:  # a later call would take half a repository for the user's own
            shutil.rmtree(root / ".git", ignore_errors=True)
            raise
    return kept


def is_workspace(root: Path) -> bool:
    """Also true of one whose dvc.yaml was deleted."""
    pipeline = root / "dvc.yaml"
    if pipeline.is_file():
        return b"stages/fingerprint.py" in pipeline.read_bytes()
    return _leads_to_beliefscope(root / "stages")


def _copy(root: Path, generated: Mapping[str, str], kept: list[str]) -> list[str]:
    """Returns the names of the files that hold our content."""
    contents = {name: text.encode() for name, text in generated.items()}
    for name in COPIED:
        found = [TEMPLATES / name] if (TEMPLATES / name).is_file() else sorted((TEMPLATES / name).rglob("*"))
        contents |= {
            path.relative_to(TEMPLATES).as_posix(): path.read_bytes() for path in found if path.is_file()
        }
    ours = []
    for name, content in contents.items():
        target = root / name
        if not os.path.lexists(target):
            write_bytes(target, content)
        if target.is_file() and target.read_bytes() == content:
            ours.append(name)
        elif name not in generated:
            kept.append(f"Kept your {name}, which differs from {TEMPLATES / name}.")
    # The user's own .gitignore may not list the scratch folder.
    if not (ignore := Workspace(root).scratch / ".gitignore").exists():
        write_bytes(ignore, b"*\n")
    return ours


def _link(root: Path, kept: list[str]) -> list[str]:
    """Links, not copies, so that the workspace always runs the installed code and DVC sees an upgrade."""
    links = {"src/beliefscope": PACKAGE, "stages": TEMPLATES / "stages"}
    if sys.prefix != sys.base_prefix:
        links[".venv"] = Path(sys.prefix)
    made = []
    for name, source in links.items():
        target = root / name
        # A link that is broken, or leads to another installation, is replaced.
        if target.is_symlink() and (not target.exists() or _leads_to_beliefscope(target)):
            target.unlink()
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            target.symlink_to(source, target_is_directory=True)
            made.append(name)
        elif target.resolve() != source.resolve():
            kept.append(f"Kept your {name}. The pipeline expects it to be {source}.")
    return [name for name in made if name != ".venv"]


def _first_commit(root: Path, names: list[str]) -> None:
    """`dvc exp run` needs one. It holds only our files."""
    _git(root, "init", "--quiet")
    _git(root, "add", "--force", "--", *names)
    known = subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], cwd=root, capture_output=True).returncode == 0
    author = [] if known else ["-c", "user.name=beliefscope", "-c", "user.email=beliefscope@localhost"]
    _git(root, *author, "commit", "--quiet", "--message", "Start a beliefscope workspace")


def _leads_to_beliefscope(link: Path) -> bool:
    return any(
        (link / mark).exists() for mark in ("pipeline/fingerprint.py", "fingerprint.py", "bin/beliefscope")
    )


def _git(root: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git failed in {root}: {done.stderr.strip()}")
