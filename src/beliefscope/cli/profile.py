"""`beliefscope profile NAME`."""

import argparse
import copy
import io
from itertools import count
from pathlib import Path
from typing import Any

from beliefscope.cli.templates import TEMPLATES
from beliefscope.errors import InputError

PROFILES = TEMPLATES / "profiles"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(sorted(path.stem for path in PROFILES.glob("*.yaml")))
    parser.add_argument("name", metavar="NAME", help=f"{names}, or a YAML file of your own")


def run(args: argparse.Namespace) -> None:
    """A profile is laid over `quick`, so the result never depends on what params.yaml held before."""
    from ruamel.yaml import YAML, YAMLError

    from beliefscope.params.file import validate

    target = Path("params.yaml")
    if not Path("dvc.yaml").is_file():
        raise InputError("There is no dvc.yaml here. Run this in a workspace.")
    known = {path.stem: path for folder in (PROFILES, Path("profiles")) for path in folder.glob("*.yaml")}
    source = known.get(args.name, Path(args.name))
    if not source.is_file():
        raise InputError(
            f"There is no profile {args.name!r}. Choose from {', '.join(sorted(known))}, or name a file."
        )
    yaml = YAML()
    yaml.width = 200
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    try:
        changes = YAML(typ="safe", pure=True).load(source)
    except YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
    if not isinstance(changes, dict):
        raise InputError(f"{source} must be a mapping, like params.yaml.")
    params, text = yaml.load(PROFILES / "quick.yaml"), io.StringIO()
    _overlay(params, changes)
    yaml.dump(params, text)
    validate(YAML(typ="safe", pure=True).load(text.getvalue()), str(source))
    new = (
        (PROFILES / "quick.yaml").read_bytes()
        if source == PROFILES / "quick.yaml"
        else text.getvalue().encode()
    )
    if target.exists() and target.read_bytes() != new:
        backup = next(path for n in count(1) if not (path := Path(f"params.yaml.{n}.bak")).exists())
        backup.write_bytes(target.read_bytes())
        print(f"Kept the old params.yaml as {backup}.")
    target.write_bytes(new)
    print(f"params.yaml now holds the profile {source.stem}. `beliefscope plan` says what it needs.")


def _overlay(params: Any, changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict):
            _overlay(params[key], value)
        elif params.get(key, ...) != value:
            params[key] = copy.deepcopy(value)  # so that no two keys share a YAML anchor
