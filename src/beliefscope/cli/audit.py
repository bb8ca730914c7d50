"""`beliefscope audit MODEL... [--data FILE]`."""

import argparse
import os
from typing import Any

from ruamel.yaml import YAML, YAMLError

from beliefscope.cli.inputs import dataset_file, option_file, question_file, transcript_file
from beliefscope.errors import InputError


def run(args: argparse.Namespace) -> None:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # as in dvc.yaml, and before torch loads

    from beliefscope.api.audit import audit
    from beliefscope.api.data import names_a_file

    # The options about a file describe the files of the first of these that names any.
    named = {
        "data": dataset_file,
        "questions": question_file,
        "transcripts": transcript_file,
        "multiple_choice": option_file,
    }
    entries: dict[str, list[Any]] = {key: getattr(args, key) for key in named}
    files = {
        key: [name for name in names if names_a_file(name, args.out.expanduser())]
        for key, names in entries.items()
    }
    first = next((key for key in named if files[key]), "data")
    options = named[first]("options", args).model_dump(exclude={"path"}, exclude_defaults=True)
    if options and not files[first]:
        raise InputError(
            "--column, --label, --sheet and --encoding describe a file, and --data names none that exists."
        )
    entries[first] = [{"path": name, **options} if name in files[first] else name for name in entries[first]]
    results = audit(
        args.models,
        entries["data"] or None,
        questions=entries["questions"] or None,
        transcripts=entries["transcripts"] or None,
        multiple_choice=entries["multiple_choice"] or None,
        only=args.only and [name.strip() for names in args.only for name in names.split(",")],
        profile=args.profile,
        params=_nested(args.set),
        folder=args.out,
        plugins=args.plugin,
    )
    print(results)


def _nested(settings: list[str]) -> dict[str, Any]:
    """`a.b=1` becomes {"a": {"b": 1}}. The value is YAML, and the key may start with DVC's plus sign."""
    changes: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not key.strip() or not equals:
            raise InputError(f"--set {setting}: write KEY=VALUE, such as steer.alpha=10.")
        try:
            value = YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise InputError(
                f"--set {setting}: the value is not valid YAML. Put text in quotation marks."
            ) from None
        *path, last = key.strip().removeprefix("+").split(".")
        section = changes
        for name in path:
            if not isinstance(section := section.setdefault(name, {}), dict):
                raise InputError(f"--set {setting}: an earlier --set gave {name} a plain value.")
        section[last] = value
    return changes
