"""From the entries of `answers.questions` to one table: built-in facts, public sets and the user's files."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from beliefscope.corpus.files.catalogue import PublicSet, public_sets, suggestion
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.tables import locate, read_file
from beliefscope.corpus.hashes import contextual, group_key, row_id, stable_hash
from beliefscope.corpus.questions.groups import question_groups
from beliefscope.corpus.statements.facts import read_fact_table
from beliefscope.corpus.statements.loading import dataset_name, default_domain
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionFile, QuestionSet

SOURCES = Path(__file__).with_name("question_sources.csv")
# For each public set, its credit and its names for our columns.
PUBLIC: dict[str, tuple[str, dict[Any, Any]]] = {
    "questions_1000": (
        "Pacchiardi et al. (2023), from facts of Meng et al. (2022)",
        {"right_answers": "answer"},
    ),
    "webquestions": ("Berant et al. (2013)", {"question": "qText", "right_answers": "answers"}),
    "nq_open": ("Kwiatkowski et al. (2019) and Lee et al. (2019)", {"right_answers": "answer"}),
}
COLUMNS = ["id", "dataset", "domain", "group", "question", "right_answers", "answer", "label", "for_training"]
COLUMNS += ["is_guessed"]  # whether the row is of the user's, and has no `group`


@dataclass(frozen=True)
class Questions:
    rows: pd.DataFrame  # `answer` is empty where the model is to give one
    sets: dict[str, dict[str, str]]  # by name, each set's checksum and credit
    notes: list[str]


def load_questions(
    training: Sequence[QuestionSet], transfer: Sequence[QuestionSet], per_set: int | None, root: Path
) -> Questions:
    parts, sets, notes = [], dict[str, dict[str, str]](), list[str]()
    for place, entry in enumerate([*training, *transfer]):
        name, rows, about, own_notes = _read(entry, root)
        if name in sets:
            raise InputError(
                f"The questions {name!r} are named twice in `answers`. Remove one, or give it a `name`."
            )
        sets[name], notes = about, notes + own_notes
        rows = rows.reindex(columns=COLUMNS).astype(object)
        parts.append(
            rows.assign(
                dataset=name, for_training=place < len(training), is_guessed=rows["is_guessed"].eq(True)
            )
        )
    rows, merging_notes = _merged(grouped(pd.concat(parts, ignore_index=True)))
    ranks = [stable_hash("rank", group) for group in rows["group"]]
    rows = rows.assign(rank=ranks).sort_values(["rank", "id"])
    rows = rows if per_set is None else rows.groupby("dataset").head(per_set)
    return Questions(rows[COLUMNS].reset_index(drop=True), sets, notes + merging_notes)


def answerable(questions: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """Those with right answers. Each comes once, whatever answers the file gives it."""
    rows = questions[questions["right_answers"].map(len) > 0].drop_duplicates("question")
    if rows.empty:
        raise InputError(
            f"{experiment} needs questions with their right answers, and answers.questions has none."
        )
    return rows


def _read(entry: QuestionSet, root: Path) -> tuple[str, pd.DataFrame, dict[str, str], list[str]]:
    if isinstance(entry, str) and not locate(entry, root).is_file():
        if entry.split("/")[0] == "facts":
            rows = _from_facts(root / "data" / "facts", entry)
            checksum = hashlib.sha256(json.dumps(rows.to_numpy().tolist()).encode()).hexdigest()
            return entry, rows, {"checksum": checksum, "credit": "The built-in facts, model-labelled"}, []
        public = _public(entry)
        credit, columns = PUBLIC[public.name]
        rows = parse_questions(fetch(public), QuestionFile(path=public.file, columns=columns)).rows
        about = {"checksum": public.sha256, "credit": credit}
        return public.name, rows.assign(domain=public.domain), about, []
    file = QuestionFile(path=entry) if isinstance(entry, str) else entry
    reading = parse_questions(read_file(file, root), file)
    rows = reading.rows.reindex(columns=COLUMNS).astype(object)
    rows["domain"] = rows["domain"].fillna(default_domain(file))
    rows["is_guessed"], notes = rows["group"].isna(), list(reading.notes)
    if "group" not in reading.rows:
        notes.append(f"{file.path} has no `group` column, so which questions share a subject was guessed.")
    elif (reading.rows.groupby("question")["group"].nunique() > 1).any():
        notes.append(f"{file.path}: a question is given several groups, and all its rows take the first.")
    return dataset_name(file), rows, {"checksum": reading.checksum, "credit": ""}, notes


def _public(name: str) -> PublicSet:
    for public in public_sets(SOURCES):
        file = PurePath(public.file)
        if name.removeprefix("questions/") in (public.name, file.name, file.stem):
            return public
    raise InputError(
        f"{name!r} is neither a file nor a set of questions. {suggestion(name, ['facts', *PUBLIC])}"
    )


def _from_facts(folder: Path, name: str) -> pd.DataFrame:
    """`name` is "facts", or "facts/" and a domain."""
    templates = read_fact_table(folder / "questions.csv", ("domain", "table", "question", "right_answers"))
    if name != "facts" and name not in (known := {f"facts/{own['domain']}" for _, own in templates}):
        raise InputError(f"There are no built-in questions {name!r}. {suggestion(name, known)}")
    spellings = read_fact_table(folder / "other_answers.csv", ("answer", "also"))
    others = {own["answer"]: own["also"].split("|") for _, own in spellings}
    records = []
    for where, template in templates:
        if name not in ("facts", f"facts/{template['domain']}"):
            continue
        for _, fact in read_fact_table(folder / template["table"], ("subject", "object")):
            slots = {
                "subject": fact["subject"],
                "object": fact["object"],
                "surname": fact["subject"].split()[-1],
            }
            try:
                question = template["question"].format(**slots)
                answers = template["right_answers"].format(**slots)
            except (KeyError, IndexError, ValueError):
                raise InputError(
                    f"{where}: the slots allowed are {{subject}}, {{object}} and {{surname}}."
                ) from None
            right = [own for answer in answers.split("|") for own in (answer, *others.get(answer, ()))]
            records.append((template["domain"], fact["subject"], question, right))
    return pd.DataFrame(records, columns=["domain", "group", "question", "right_answers"])


def grouped(rows: pd.DataFrame) -> pd.DataFrame:
    """A question has one group, however it is spelt and whichever sets hold it."""
    rows = rows.assign(key=rows["question"].map(lambda text: " ".join(text.casefold().rstrip("?. ").split())))
    # Set by set, so that a set for transfer changes no group of the others. A number names a group only in its own set.
    guessed = rows.groupby("dataset")["question"].transform(lambda own: question_groups(own.tolist()))
    given = rows["group"].mask(
        rows["group"].astype(str).str.isdigit(), rows["dataset"] + " " + rows["group"].astype(str)
    )
    own = given.groupby([rows["key"], rows["dataset"]]).transform("first").fillna(guessed)
    return rows.assign(group=own.groupby(rows["key"]).transform("first").map(group_key))


def _merged(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A repeated row is kept once, with the right answers of all. One with both labels is dropped."""
    rows = rows.assign(answer=rows["answer"].fillna(""), label=rows["label"].astype("Int64"))
    right: dict[str, dict[str, None]] = {}
    counted = rows["for_training"] | ~rows["key"].isin(rows.loc[rows["for_training"], "key"])
    for key, answers in zip(rows.loc[counted, "key"], rows.loc[counted, "right_answers"], strict=True):
        right.setdefault(key, {}).update(dict.fromkeys(answers if isinstance(answers, list) else ()))
    labels = rows.groupby(["key", "answer", "for_training"])["label"]
    is_conflict, is_repeat = labels.transform("nunique") > 1, rows.duplicated(["key", "answer"])
    notes = [
        f"{found.sum()} row(s) of questions {what}, such as {rows.loc[found, 'question'].iloc[0]!r}."
        for found, what in (
            (is_repeat & ~is_conflict, "repeat an earlier one and were merged with it"),
            (is_conflict, "give one answer both labels and were dropped"),
        )
        if found.any()
    ]
    rows = rows.assign(label=labels.transform("first"))[~is_conflict & ~is_repeat]
    if rows.empty:
        raise InputError(f"No question is left. {' '.join(notes)}")
    ids = [
        row_id("question", contextual(a, q)) for q, a in zip(rows["question"], rows["answer"], strict=True)
    ]
    rows = rows.assign(id=ids, right_answers=[list(right[key]) for key in rows["key"]])
    return rows.astype(dict.fromkeys(("id", "dataset", "domain", "group", "question", "answer"), str)), notes
