"""`beliefscope audit MODEL... [--data FILE]`."""

import argparse
import os
from pathlib import Path
from typing import Any

from beliefscope.cli.init import add_plugin_option
from beliefscope.cli.read import add_file_options, dataset_file, question_file
from beliefscope.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a hub id or a folder")
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="FILE",
        help="a file of statements, or the name of a dataset (repeatable; default: the built-in facts)",
    )
    parser.add_argument(
        "--questions",
        action="append",
        default=[],
        metavar="FILE",
        help="for Answers, a file of questions or the name of a set (repeatable; default: from the built-in facts)",
    )
    parser.add_argument(
        "--only", action="append", metavar="NAME,...", help="the experiments to run, such as accuracy,logic"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of params.yaml, such as steer.alpha=10 (repeatable)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("audit"),
        metavar="DIR",
        help="the workspace to make or reuse (default: audit)",
    )
    add_plugin_option(parser)
    add_file_options(parser)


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
    from ruamel.yaml import YAML, YAMLError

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
