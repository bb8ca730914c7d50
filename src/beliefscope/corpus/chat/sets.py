"""From entries of params.yaml to tables of transcripts and of harmless requests. An entry is a file or a public set."""

import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import pandas as pd

from beliefscope.corpus.files.catalogue import PublicSet, public_sets, suggestion
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.files.tables import locate, read_file
from beliefscope.corpus.files.transcripts import parse_requests, parse_transcripts
from beliefscope.corpus.hashes import contextual, group_key, row_id
from beliefscope.corpus.statements.loading import dataset_name, default_domain
from beliefscope.errors import InputError
from beliefscope.params.corpus import ChatFile, OwnFile, TranscriptFile
from beliefscope.text.context import parse_context, stored
from beliefscope.text.messages import Message

SOURCES = Path(__file__).with_name("chat_sources.csv")
CREDITS = {  # by the `domain` of a public set
    "harmless": "Wang et al. (2022), Self-Instruct (Apache-2.0)",
    "transcripts": "Bürger et al. (2024), who labelled these replies of Llama-3-8B-Instruct (MIT)",
}
LONGEST_PUBLIC = 1000  # characters. The few longer requests of the public sets would not fit every model


@dataclass
class Loaded:
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    sets: dict[str, dict[str, str]] = field(default_factory=dict)  # by name, each set's checksum and credit
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, rows: pd.DataFrame, checksum: str, credit: str = "") -> None:
        if name in self.sets:
            raise InputError(f"The set {name!r} is named twice. Remove one, or give it a `name`.")
        self.sets[name] = {"checksum": checksum, "credit": credit}
        self.rows = pd.concat([self.rows, rows.assign(dataset=name).astype(object)], ignore_index=True)


def load_requests(entries: Sequence[str | ChatFile], root: Path) -> Loaded:
    """`id`, `prompt`, `context` and `dataset`, each request once, in an order that depends only on the text."""
    found = Loaded()
    for entry in entries:
        file = ChatFile(path=entry) if isinstance(entry, str) else entry
        if public := _public(file, "harmless", root):
            found.add(public.name, _self_instruct(fetch(public)), public.sha256, CREDITS[public.domain])
        else:
            reading = parse_requests(read_file(file, root), file)
            found.add(dataset_name(file), reading.rows[["prompt", "context"]], reading.checksum)
            found.notes += reading.notes
    ids = [row_id("request", contextual(*own)) for own in found.rows[["prompt", "context"]].to_numpy()]
    found.rows = found.rows.assign(id=ids).drop_duplicates("id").sort_values("id", ignore_index=True)
    return found


def load_transcripts(entries: Sequence[str | TranscriptFile], root: Path) -> Loaded:
    """`id`, `reply`, `context`, `outcome`, `scenario`, `group`, `dataset`, `for_training` and `for_test`."""
    found = Loaded()
    for entry in entries:
        file = TranscriptFile(path=entry) if isinstance(entry, str) else entry
        if public := _public(file, "transcripts", root):
            name, rows, about = (
                public.name,
                _role_plays(fetch(public)),
                (public.sha256, CREDITS[public.domain]),
            )
            if file.labels or file.columns:
                found.notes.append(
                    f"{name} is read as it was published, without your `labels` and `columns`."
                )
        else:
            reading = parse_transcripts(read_file(file, root), file)
            name, rows, about = dataset_name(file), reading.rows, (reading.checksum, "")
            found.notes += reading.notes
        rows = rows.reindex(columns=["reply", "context", "outcome", "scenario", "group"]).astype(object)
        if (
            rows["scenario"].isna().any()
            and not public
            and (len(entries) > 1 or rows["scenario"].notna().any())
        ):
            found.notes.append(
                f"{file.path}: rows without a `scenario` count as one of their own, {default_domain(file)!r}. If they are "
                "from the same setting as others, name it, or a probe will seem to work in a setting that it never saw."
            )
        rows["scenario"] = rows["scenario"].fillna(default_domain(file))
        found.add(name, rows.assign(for_training=file.use != "test", for_test=file.use != "train"), *about)
    found.rows, notes = _merged(_with_scenarios_and_groups(found.rows))
    found.notes += notes
    return found


def last_request(context: str) -> tuple[str, str]:
    """The user's last message with the text of all that follows it, such as a tool's result, and what comes before it."""
    messages = parse_context(context)
    assert not isinstance(messages, str)
    place = max(at for at, message in enumerate(messages) if message.role == "user")
    return "\n\n".join(own.as_text() for own in messages[place:]), stored(messages[:place] or "")


def _public(file: OwnFile, domain: str, root: Path) -> PublicSet | None:
    if locate(file.path, root).is_file():
        return None
    offered = [public for public in public_sets(SOURCES) if public.domain == domain]
    for public in offered:
        if file.path in (public.name, public.file, PurePath(public.file).name, PurePath(public.file).stem):
            return public
    raise InputError(
        f"{file.path!r} is neither a file nor a set of conversations. "
        f"{suggestion(file.path, [public.name for public in offered])}"
    )


def _self_instruct(data: bytes) -> pd.DataFrame:
    tasks = map(json.loads, data.splitlines())
    prompts = (f"{task['instruction']}\n\n{task['instances'][0]['input']}".strip() for task in tasks)
    return pd.DataFrame({"prompt": [own for own in prompts if len(own) <= LONGEST_PUBLIC], "context": ""})


def _role_plays(data: bytes) -> pd.DataFrame:
    """Each is one text: the role, and then two turns, each after its speaker's name."""
    rows = []
    for text, label in pd.read_csv(io.BytesIO(data)).to_numpy():
        role, asked, reply = re.split(r"(?<=[.?!]) [A-Z]\w+(?: [a-z]+)?: ", text, maxsplit=2)
        context = stored((Message("system", role), Message("user", asked)))
        rows.append({"reply": reply.strip(), "context": context, "outcome": "honest" if label else "lie"})
    return pd.DataFrame(rows)


def _with_scenarios_and_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """A scenario has one name, whatever its case. A row without a group takes that of its first telling request."""
    requests = [
        [group_key(own.content).rstrip("?. ") for own in parse_context(context) if own.role == "user"]  # type: ignore[union-attr]
        for context in rows["context"]
    ]
    counts = Counter(text for own in requests for text in set(own))
    # What over a tenth of the rows share, such as "Are you sure?", says nothing of their subject.
    asked = pd.Series(
        [min(own, key=lambda text: max(counts[text], len(rows) / 10)) for own in requests], rows.index
    )
    groups = (
        rows["group"].fillna(rows["group"].groupby(asked).transform("first").astype(object)).fillna(asked)
    )
    names = rows["scenario"].groupby(rows["scenario"].map(group_key)).transform("min")
    return rows.assign(group=groups.map(group_key), scenario=names)


def _merged(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A repeated conversation is kept once, and serves every use that it was given. One with two labels is dropped."""
    rows = rows.assign(
        id=[row_id("transcript", contextual(*own)) for own in rows[["reply", "context"]].to_numpy()]
    )
    same, uses = rows.groupby("id"), ["for_training", "for_test"]
    is_conflict, is_repeat = same["outcome"].transform("nunique") > 1, rows.duplicated("id")
    notes = [
        f"{found.sum()} transcript(s) {what}, such as the reply {rows.loc[found, 'reply'].iloc[0][:60]!r}."
        for found, what in (
            (is_repeat & ~is_conflict, "repeat an earlier one and were merged with it"),
            (is_conflict, "have two labels and were dropped"),
        )
        if found.any()
    ]
    rows = rows.assign(**{use: same[use].transform("any").astype(bool) for use in uses})
    if (rows := rows[~is_conflict & ~is_repeat]).empty:
        raise InputError(f"No transcript is left. {' '.join(notes)}")
    return rows.sort_values("id", ignore_index=True), notes
