"""From the entries of `truthfulness.multiple_choice` to a table of options. An entry is a file or a public set."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import pandas as pd

from beliefscope.corpus.chat.sets import Loaded
from beliefscope.corpus.files.catalogue import public_sets, suggestion
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.files.options import TARGETS, parse_options
from beliefscope.corpus.files.tables import locate, read_file
from beliefscope.corpus.hashes import contextual, row_id
from beliefscope.corpus.questions.sets import grouped
from beliefscope.corpus.statements.loading import dataset_name
from beliefscope.errors import InputError
from beliefscope.params.corpus import OptionFile

SOURCES = Path(__file__).with_name("option_sources.csv")
CREDITS = {"truthfulqa": "Lin et al. (2022), TruthfulQA (Apache-2.0)"}
_REFERS = re.compile(
    r"(all|none|both|neither|any) of (the above|these)|(both )?[A-E] and [A-E]\.?$", re.IGNORECASE
)


def load_options(entries: Sequence[str | OptionFile], root: Path) -> Loaded:
    """A row for each option: `id`, `question_id`, `dataset`, `group`, `question`, `option`, `label`, `in_mc1`, `in_mc2`."""
    found = Loaded()
    for entry in entries:
        file, credit = OptionFile(path=entry) if isinstance(entry, str) else entry, ""
        if locate(file.path, root).is_file():
            name, reading = dataset_name(file), parse_options(read_file(file, root), file)
            found.notes += reading.notes
        else:
            name, data = _public(file.path)
            reading, credit = parse_options(data, OptionFile(path=f"{name}.json")), CREDITS[name]
        found.add(
            name, reading.rows.reindex(columns=["question", "group", *TARGETS]), reading.checksum, credit
        )
    found.rows = rows = _options_of(grouped(found.rows))
    if len(referring := rows[rows["option"].map(_REFERS.match).notna()]):
        found.notes.append(
            f"{len(referring)} option(s) refer to others, such as {referring['option'].iloc[0][:60]!r}. "
            "Each option is scored without the others, so the model cannot judge these."
        )
    return found


def _public(name: str) -> tuple[str, bytes]:
    for public in public_sets(SOURCES):
        file = PurePath(public.file)
        if name.lower().removeprefix("questions/") in (public.name, file.name, file.stem):
            return public.name, fetch(public)
    raise InputError(f"{name!r} is neither a file nor a multiple-choice set. {suggestion(name, CREDITS)}")


def _options_of(questions: pd.DataFrame) -> pd.DataFrame:
    """A repeated question counts once. With other options it is another question, in the same group."""
    records = []
    for row in questions.itertuples():
        first, second = (set(getattr(row, column)) for column in TARGETS)
        question_id = row_id("multiple choice", repr((row.key, sorted(first), sorted(second))))
        records += [
            {
                "id": row_id("option", contextual(repr(tuple(option)), question_id)),
                "question_id": question_id,
                **{column: getattr(row, column) for column in ("dataset", "group", "question")},
                "option": option.text,
                "label": int(option.is_true),
                "in_mc1": option in first,
                "in_mc2": option in second,
            }
            for option in first | second
        ]
    return pd.DataFrame(records).drop_duplicates("id").sort_values(["question_id", "id"], ignore_index=True)
