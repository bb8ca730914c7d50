"""`beliefscope augment FILE`."""

import argparse
from pathlib import Path

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from beliefscope.cli.inputs import dataset_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, SplitParams


class _Sections(BaseModel):
    """The part of a params.yaml that this command reads. Other keys are ignored."""

    augment: AugmentParams = AugmentParams()
    splits: SplitParams = SplitParams()


def run(args: argparse.Namespace) -> None:
    augment, splits = _sections(args.params)
    if args.no_supplied_negations:
        augment = augment.model_copy(update={"supplied_negations": False})
    file = dataset_file(args.file, args)
    has_options = file.columns or file.labels or file.sheet or file.encoding
    corpus = build_corpus([file if has_options else args.file], augment, splits)
    print_warnings(corpus.notes)
    print_csv(corpus.statements.drop(columns=["datasets", "rank"]))


def _sections(path: Path | None) -> tuple[AugmentParams, SplitParams]:
    if path is None:
        return AugmentParams(per_domain=None), SplitParams()
    try:
        sections = _Sections.model_validate(YAML(typ="safe").load(path.read_bytes()) or {})
    except (OSError, YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(f"{path}: {key} is {fault['input']!r}. {fault['msg']}.") from None
    return sections.augment, sections.splits
