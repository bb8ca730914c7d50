"""`beliefscope audit MODEL... [--data FILE]`."""

import argparse
import os
from typing import Any

from ruamel.yaml import YAML, YAMLError

from beliefscope.cli.inputs import dataset_file, question_file
from beliefscope.errors import InputError


def run(args: argparse.Namespace) -> None:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # as in dvc.yaml, and before torch loads

    from beliefscope.api.audit import audit
    from beliefscope.api.data import names_a_file

    files, question_files = (
        [name for name in names if names_a_file(name, args.out.expanduser())]
        for names in (args.data, args.questions)
    )
    described = question_file if question_files and not files else dataset_file
    options = described("options", args).model_dump(exclude={"path"}, exclude_defaults=True)
    if options and not files and not question_files:
        raise InputError(
            "--column, --label, --sheet and --encoding describe a file, and --data names none that exists."
        )
    results = audit(
        args.models,
        [{"path": name, **options} if name in files else name for name in args.data] or None,
        questions=[
            {"path": name, **options} if name in question_files and not files else name
            for name in args.questions
        ]
        or None,
        only=args.only and [name.strip() for names in args.only for name in names.split(",")],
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
