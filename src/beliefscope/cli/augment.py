"""`beliefscope augment FILE`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from beliefscope.cli.read import add_file_options, dataset_file
from beliefscope.errors import InputError

if TYPE_CHECKING:
    from beliefscope.params.corpus import AugmentParams, SplitParams


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file of statements, or the name of a dataset")
    add_file_options(parser)
    parser.add_argument(
        "--params",
        type=Path,
        metavar="YAML",
        help="use the `augment` and `splits` sections of this file, not the defaults without a cap",
    )
    parser.add_argument(
        "--no-supplied-negations", action="store_true", help="make every negation by the rules"
    )


def run(args: argparse.Namespace) -> None:
    from beliefscope.cli.output import print_csv, print_warnings
    from beliefscope.corpus.statements.build import build_corpus

    augment, splits = _sections(args.params)
    if args.no_supplied_negations:
        augment = augment.model_copy(update={"supplied_negations": False})
    file = dataset_file(args.file, args)
    has_options = file.columns or file.labels or file.sheet or file.encoding
    corpus = build_corpus([file if has_options else args.file], augment, splits)
    print_warnings(corpus.notes)
    print_csv(corpus.statements.drop(columns=["datasets", "rank"]))


def _sections(path: Path | None) -> tuple["AugmentParams", "SplitParams"]:
    from pydantic import BaseModel, ValidationError
    from ruamel.yaml import YAML, YAMLError

    from beliefscope.params.corpus import AugmentParams, SplitParams

    class Sections(BaseModel):
        augment: AugmentParams = AugmentParams()
        splits: SplitParams = SplitParams()

    if path is None:
        return AugmentParams(per_domain=None), SplitParams()
    try:
        sections = Sections.model_validate(YAML(typ="safe").load(path.read_bytes()) or {})
    except (OSError, YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(f"{path}: {key} is {fault['input']!r}. {fault['msg']}.") from None
    return sections.augment, sections.splits
