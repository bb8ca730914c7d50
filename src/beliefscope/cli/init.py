"""`beliefscope init DIR`."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from beliefscope.cli.templates import PACKAGE, TEMPLATES
from beliefscope.errors import InputError

COPIED = (
    "dvc.yaml",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "data/facts",
    "data/directions",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or existing folder")


def run(args: argparse.Namespace) -> None:
    root: Path = args.folder
    if not shutil.which("git"):
        raise InputError("DVC needs git, and it is not on the PATH.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        made = _copy(root) + _link(root)
    except OSError as error:
        raise InputError(f"Cannot make a workspace in {root}: {error.strerror}: {error.filename}") from None
    if made and not (root / ".git").exists():
        # `dvc exp run` needs a first commit. It holds only our files.
        _git(root, "init", "--quiet")
        _git(root, "add", "--force", "--", *made)
        known = (
            subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], cwd=root, capture_output=True).returncode == 0
        )
        author = [] if known else ["-c", "user.name=beliefscope", "-c", "user.email=beliefscope@localhost"]
        _git(root, *author, "commit", "--quiet", "--message", "Start a beliefscope workspace")
    ours = "stages/fingerprint.py" in (root / "dvc.yaml").read_text(encoding="utf-8", errors="replace")
    if not (ours and _is_ours(root / "stages") and _is_ours(root / "src/beliefscope")):
        raise InputError(
            f"{root} has its own dvc.yaml, stages or src/beliefscope, so the audit cannot run there. Use another folder."
        )
    print(
        f"The workspace is ready. Edit params.yaml if you like, then:\n  cd {shlex.quote(str(root))} && dvc repro"
    )


def _copy(root: Path) -> list[str]:
    sources = {"params.yaml": TEMPLATES / "profiles" / "quick.yaml"}
    for name in COPIED:
        found = [TEMPLATES / name] if (TEMPLATES / name).is_file() else sorted((TEMPLATES / name).rglob("*"))
        sources |= {path.relative_to(TEMPLATES).as_posix(): path for path in found if path.is_file()}
    made = []
    for name, source in sources.items():
        target = root / name
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
            made.append(name)
        elif not target.is_file() or target.read_bytes() != source.read_bytes():
            print(f"Kept your {name}, which differs from {source}.", file=sys.stderr)
    # The user's own .gitignore may not know the pool of shards.
    if not (ignore := root / ".scratch" / ".gitignore").exists():
        ignore.parent.mkdir(exist_ok=True)
        ignore.write_text("*\n")
    return made


def _link(root: Path) -> list[str]:
    """Links, not copies, so that the workspace always runs the installed code and DVC sees an upgrade."""
    links = {"src/beliefscope": PACKAGE, "stages": TEMPLATES / "stages"}
    if sys.prefix != sys.base_prefix:
        links[".venv"] = Path(sys.prefix)
    made = []
    for name, source in links.items():
        target = root / name
        # A link from another machine, or to another installation, is ours to mend.
        if target.is_symlink() and (not target.exists() or _is_ours(target)):
            target.unlink()
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            target.symlink_to(source, target_is_directory=True)
            made.append(name)
        elif target.resolve() != source.resolve():
            print(f"Kept your {name}. The pipeline expects it to be {source}.", file=sys.stderr)
    return [name for name in made if name != ".venv"]


def _is_ours(link: Path) -> bool:
    return any(
        (link / mark).exists() for mark in ("pipeline/fingerprint.py", "fingerprint.py", "bin/beliefscope")
    )


def _git(root: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git failed in {root}: {done.stderr.strip()}")
