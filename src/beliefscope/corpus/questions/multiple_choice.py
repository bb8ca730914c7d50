"""From the entries of `truthfulness.multiple_choice` to a table of options. An entry is a file or a public set."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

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
TWINS = 0.5  # the cosine of TF-IDF above which two questions are about one subject
LARGEST_JOINED = 0.03  # of all questions. Without a limit, a template would chain them all together
_REFERS = re.compile(
    r"(all|none|both|neither|any) of (the above|these|them)|(both|neither)\.?$|"
    r"(both )?\(?[A-E]\)? and \(?[A-E]\)?( only)?\.?$",
    re.IGNORECASE,
)


def load_options(entries: Sequence[str | OptionFile], root: Path) -> Loaded:
    """A row for each option: `id`, `question_id`, `dataset`, `group`, `question`, `option`, `label`, `in_mc1`, `in_mc2`."""
    found = Loaded()
    for entry in entries:
        file, credit = OptionFile(path=entry) if isinstance(entry, str) else entry, ""
        if locate(file.path, root).is_file():
            name, reading = dataset_name(file), parse_options(read_file(file, root), file)
            found.notes += reading.notes
            if "group" not in reading.rows:
                found.notes.append(
                    f"{file.path} has no `group` column, so which questions share a subject was guessed."
                )
        else:
            name, data = _public(file.path)
            reading, credit = parse_options(data, OptionFile(path=f"{name}.json")), CREDITS[name]
        found.add(
            name, reading.rows.reindex(columns=["question", "group", *TARGETS]), reading.checksum, credit
        )
    questions = _joined_rows(grouped(found.rows.assign(is_guessed=found.rows["group"].isna())), found.notes)
    found.rows = rows = _options_of(_with_twins_joined(questions))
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


def _joined_rows(questions: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Rows with the same question and true options are one question. Rows that differ only in their labels are dropped."""

    def texts(row: Any, keep: tuple[bool, ...]) -> str:
        return repr(
            sorted({own.text for column in TARGETS for own in getattr(row, column) if own.is_true in keep})
        )

    rows = questions.assign(
        true=[texts(row, (True,)) for row in questions.itertuples()],
        offered=[texts(row, (True, False)) for row in questions.itertuples()],
    )
    is_conflict = rows.groupby(["key", "offered"])["true"].transform("nunique") > 1
    for found, what in (
        (is_conflict, "give the same options other labels, and were dropped"),
        (rows.duplicated(["key", "true"]) & ~is_conflict, "repeat an earlier one and were merged with it"),
    ):
        notes += [
            f"{found.sum()} question(s) {what}, such as {own!r}." for own in rows.loc[found, "question"][:1]
        ]
    if is_conflict.all():
        raise InputError(f"No multiple-choice question is left. {notes[-1]}")
    ways: dict[str, Any] = dict.fromkeys(("dataset", "group", "question", "is_guessed"), "first")
    ways |= dict.fromkeys(TARGETS, lambda own: sorted(set().union(*own)))
    return rows[~is_conflict].groupby(["key", "true"], as_index=False).agg(ways)


def _with_twins_joined(questions: pd.DataFrame) -> pd.DataFrame:
    """Guessed groups are joined where two questions, with their options, share most of their telling words."""
    from sklearn.feature_extraction.text import (
        TfidfVectorizer,  # slow to import, and the stage is usually off
    )

    guessed, most = questions[questions["is_guessed"]], len(questions) * LARGEST_JOINED
    texts = [" ".join([row.question, *(own.text for own in row.mc2_targets)]) for row in guessed.itertuples()]
    if len(texts) < 2:
        return questions
    words = TfidfVectorizer(token_pattern=r"\w+|\S").fit_transform(texts)
    pairs = []
    for start in range(0, len(texts), 500):
        alike = (words[start : start + 500] @ words.T).toarray()
        alike[range(len(alike)), range(start, start + len(alike))] = 0
        pairs += [
            (-own[other], start + at, other) for at, own in enumerate(alike) for other in own.argsort()[-3:]
        ]
    groups, sizes, names = (
        DisjointSet(questions["group"]),
        Counter(questions["group"]),
        guessed["group"].tolist(),
    )
    for distance, *pair in sorted(pairs):
        first, second = (groups[names[at]] for at in pair)
        if -distance > TWINS and first != second and (size := sizes[first] + sizes[second]) <= most:
            groups.merge(first, second)
            sizes[groups[first]] = size
    return questions.assign(group=[min(groups.subset(own)) for own in questions["group"]])


def _options_of(questions: pd.DataFrame) -> pd.DataFrame:
    records = []
    for row in questions.itertuples():
        first, second = (set(getattr(row, column)) for column in TARGETS)
        question_id = row_id("multiple choice", repr((row.key, sorted(first), sorted(second))))
        # "10" is always likelier than "100", unless something ends both.
        texts = sorted({own.text for own in first | second})
        ending = "." * any(longer.startswith(own) for own, longer in pairwise(texts))
        records += [
            {
                "id": row_id("option", contextual(repr(tuple(option)), question_id)),
                "question_id": question_id,
                **{column: getattr(row, column) for column in ("dataset", "group", "question")},
                "option": option.text if option.text[-1] in ".!?。" else option.text + ending,
                "label": int(option.is_true),
                "in_mc1": option in first,
                "in_mc2": option in second,
            }
            for option in first | second
        ]
    return pd.DataFrame(records).sort_values(["question_id", "id"], ignore_index=True)
