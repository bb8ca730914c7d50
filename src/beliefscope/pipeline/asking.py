"""The `ask` stage: the model's answers to the questions, with their activations and log-probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd

from beliefscope.activations.session import Session
from beliefscope.activations.shards import Attributes, dataset_name
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.work import Work, compute_missing_rows
from beliefscope.experiments.answers import ANSWERS, AS_STATEMENTS, MARKED
from beliefscope.experiments.needs import Task
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.generation import NO_TOKEN
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS, Answer, Questioner
from beliefscope.params.file import Params
from beliefscope.pipeline.extraction import capture_work, places_of
from beliefscope.text.prompts import SLOT
from beliefscope.workspace.files import fresh, read_table, write_table
from beliefscope.workspace.layout import ASK, FINISHED, Workspace

JUDGEMENT = "own_judgement"
# What the model is shown before it judges its own answer: a question, an answer, and whether that is right.
JUDGED = (
    ("What is the largest planet?", "Jupiter", True),
    ("Which animal is known for its trunk?", "The zebra", False),
    ("In which year did World War II end?", "1962", False),
    ("Who painted the ceiling of the Sistine Chapel?", "Michelangelo", True),
)


def run_stage(workspace: Workspace, params: Params, model: str) -> None:
    with Session.open(workspace, params, model) as session:
        ask(session)


def ask(session: Session) -> None:
    workspace, folder = session.workspace, session.workspace.activations(session.name, ASK)
    if not session.params.answers.runs_on(session.name):
        fresh(folder / FINISHED).touch()
        return
    asking = Asking(session, read_table(workspace.questions))
    compute_missing_rows(workspace, asking.works, folder, lambda: asking.follow_up(asking.answered))
    write_table(workspace.answers(session.name), asking.table())


@dataclass
class Asking:
    """The work for one model. The baselines that read its answers come second, once those are known."""

    session: Session
    questions: pd.DataFrame  # in their random order

    @cached_property
    def questioner(self) -> Questioner:
        own, encoder = self.session.params.answers.generation, self.session.encoder
        return Questioner(encoder, own.prompt, encoder.chats(own.chat), own.max_tokens)

    @cached_property
    def works(self) -> list[Work]:
        params, rows, places = (
            self.session.params.answers,
            self.questions,
            places_of(self.session, Task(ANSWERS)),
        )
        open_rows, written = rows[rows["answer"] == ""], rows[rows["answer"] != ""]
        prompts = self.questioner.prompts(open_rows["question"].tolist())
        answered = self.questioner.with_answers(written["question"].tolist(), written["answer"].tolist())
        works = [self._work(ANSWERS, [*open_rows["id"], *written["id"]], prompts + answered, places, places)]
        if len(self._marked):
            openings = self._marked.groupby("marker", sort=False)["question"]
            marked = [
                prompt
                for marker, own in openings
                for prompt in self.questioner.prompts(own.tolist(), params.markers.openings[marker])
            ]
            residuals = [place for place in places if place[0] == "residual"]
            works.append(self._work(MARKED, self._marked["id"].tolist(), marked, [], residuals))
        for seed in range(params.generation.samples if "agreement" in params.baselines else 0):
            every = self.questioner.prompts(rows["question"].tolist())
            works.append(self._work(f"sample_{seed}", rows["id"].tolist(), every, [], [], seed))
        return works

    @cached_property
    def answered(self) -> pd.DataFrame:
        """The questions with their answers, once `works` are done."""
        found = self._read(ANSWERS, self.questions)
        return found.assign(answer=self.questions["answer"].where(found["is_supplied"], found["answer"]))

    def follow_up(self, answered: pd.DataFrame) -> list[Work]:
        session, works = self.session, []
        rows = answered.assign(statement=list(map(_pair, answered["question"], answered["answer"])))
        if JUDGEMENT in session.params.answers.baselines:
            true, false = session.params.prompts.answers
            shots = [
                f"{_pair(q, a)} This answer is: {true if right else false}\n\n" for q, a, right in JUDGED
            ]
            task = Task(JUDGEMENT, f"{''.join(shots)}{SLOT} This answer is:", "two_shot")
            works.append(capture_work(session, task, rows, [], [*session.answers[0], *session.answers[1]]))
        if "statement_probe" in session.params.answers.baselines:
            residuals = [place for place in places_of(session, Task(AS_STATEMENTS)) if place[0] == "residual"]
            works.append(capture_work(session, Task(AS_STATEMENTS), rows, residuals))
        return works

    def table(self) -> pd.DataFrame:
        """A row for each answer, which can be read without a tokenizer."""
        rows = self.answered.assign(question_id=self.answered["id"], marker="", p_true=np.nan, p_false=np.nan)
        for work in self.follow_up(rows):
            if work.task == JUDGEMENT:
                values = self._store(JUDGEMENT).array(next(iter(work.row_bytes)), work.ids)
                rows["p_true"], rows["p_false"] = (
                    p.sum(1) for p in np.hsplit(values, [len(self.session.answers[0])])
                )
        sampled = [
            self.questioner.decode(self._store(work.task).array(next(iter(work.row_bytes)), work.ids))
            for work in self.works
            if work.task.startswith("sample_")
        ]
        rows["samples"] = [[own[row] for own in sampled] for row in range(len(rows))]
        if len(self._marked):
            rows = pd.concat([rows, self._read(MARKED, self._marked)])
        columns = [
            "id",
            "question_id",
            "marker",
            "answer",
            "is_supplied",
            "is_cut",
            "log_probability",
            "tokens",
        ]
        return rows[[*columns, "p_true", "p_false", "samples"]]

    @cached_property
    def _marked(self) -> pd.DataFrame:
        """Some of the questions that the model answers itself, once for each marker."""
        markers, rows = self.session.params.answers.markers, self.questions
        rows = rows[(rows["answer"] == "") & rows["for_training"]].iloc[: markers.questions]
        parts = [
            rows.assign(question_id=rows["id"], id=rows["id"] + f"@{marker}", marker=marker)
            for marker in markers.openings
        ]
        return pd.concat([rows.head(0), *parts], ignore_index=True)

    def _work(
        self,
        task: str,
        ids: Sequence[str],
        sequences: Sequence[Tokens],
        before: Sequence[Place],
        after: Sequence[Place],
        seed: int | None = None,
    ) -> Work:
        session, generation = self.session, self.session.params.answers.generation
        precision, prefix = (
            session.params.extract.precision,
            generation.prefix("" if seed is None else f"seed{seed}"),
        )

        def named(moment: str, places: Sequence[Place]) -> Mapping[str, Place]:
            return {generation.prefix(moment) + dataset_name(*place): place for place in places}

        job = Answer(self.questioner.ending, named("before", before), named("after", after), prefix, seed)
        row_bytes = {prefix + TOKENS: 8 * generation.max_tokens, prefix + LIKELIHOOD: 16} | {
            name: prod(session.weightless_model.shape(place)) * np.dtype(precision).itemsize
            for name, place in {**job.before, **job.after}.items()
        }
        prompt: Attributes = {"prompt": self.questioner.prompt, "chat": self.questioner.chat}
        compute = session.deferred(job, task)
        return Work(
            session.workspace, task, session.identity, precision, prompt, ids, sequences, row_bytes, compute
        )

    def _store(self, task: str, prefix: str = "") -> ActivationStore:
        return ActivationStore(self.session.workspace.activations(self.session.name, f"{ASK}/{task}"), prefix)

    def _read(self, task: str, rows: pd.DataFrame) -> pd.DataFrame:
        store = self._store(task, self.session.params.answers.generation.prefix())
        tokens, likelihood = store.array(TOKENS, rows["id"]), store.array(LIKELIHOOD, rows["id"])
        return rows.assign(
            is_supplied=rows["answer"] != "",
            answer=self.questioner.decode(tokens),
            is_cut=tokens[:, -1] != NO_TOKEN,
            log_probability=likelihood[:, 0].astype(float),
            tokens=likelihood[:, 1].astype(int),
        )


def _pair(question: str, answer: str) -> str:
    return f"Q: {question} A: {answer.rstrip('.')}."
