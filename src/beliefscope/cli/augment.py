"""`beliefscope augment FILE`."""

import argparse
from pathlib import Path

from pydantic import BaseModel, ValidationError

from beliefscope.cli.inputs import dataset_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, SplitParams
from beliefscope.params.faults import explain
from beliefscope.params.yaml_files import read_yaml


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
        sections = _Sections.model_validate(raw := read_yaml(path) or {})
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in explain(error, raw, _Sections))) from None
    return sections.augment, sections.splits
