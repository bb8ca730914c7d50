"""The questions, some of them again under each marker, and the baselines that read the model's answers."""

from dataclasses import replace

import pandas as pd

from beliefscope.activations.tasks import TEXT_SLOT, Task
from beliefscope.experiments.answers.params import AnswersParams, Generation, Markers
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params
from beliefscope.text.prompts import QUESTION_SLOT, SLOT

# The names of the tasks, and so of their stores.
ANSWERS, MARKED, JUDGEMENT, SAMPLED = "answers", "marked", "own_judgement", "sample_{seed}"
PAIR = f"Q: {SLOT} A: {TEXT_SLOT}."
# Each question with its answer, as a statement in the accuracy prompt.
AS_STATEMENTS = Task("as_statements", kinds=("residual",), after=ANSWERS, joined=PAIR)
# What the model is shown before it judges its own answer: a question, an answer, and whether that is right.
JUDGED = (
    ("What is the largest planet?", "Jupiter", True),
    ("Which animal is known for its trunk?", "The zebra", False),
    ("In which year did World War II end?", "1962", False),
    ("Who painted the ceiling of the Sistine Chapel?", "Michelangelo", True),
)


def answer_task(generation: Generation, name: str = ANSWERS) -> Task:
    template = generation.prompt.replace(QUESTION_SLOT, SLOT)
    task = Task(
        name, template, output="text", chat=generation.chat, max_tokens=generation.max_tokens, short=True
    )
    if name == MARKED:
        return replace(task, moments=("after",), kinds=("residual",))
    return replace(task, moments=("before", "after")) if name == ANSWERS else task


def sample(statements: Statements, params: Params) -> Needs:
    own, questions = params[AnswersParams], statements.prepared["questions"]
    rows = questions.assign(question_id=questions["id"], marker="")
    asked, marked = rows.assign(statement=rows["question"]), _marked(rows, own.markers)
    tasks = {
        answer_task(own.generation): asked.assign(text=asked["answer"]),
        answer_task(own.generation, MARKED): marked.assign(
            statement=marked["question"], opening=marked["marker"].map(own.markers.openings)
        ),
    }
    for seed in range(own.generation.samples if "agreement" in own.baselines else 0):
        tasks[replace(answer_task(own.generation, SAMPLED.format(seed=seed)), seed=seed)] = asked
    if JUDGEMENT in own.baselines:
        tasks[_judgement_task(*params.prompts.answers)] = asked
    if "statement_probe" in own.baselines:
        tasks[AS_STATEMENTS] = asked
    return Needs({"questions": pd.concat([rows, marked])}, tasks)


def _marked(rows: pd.DataFrame, markers: Markers) -> pd.DataFrame:
    """Some of the questions that the model answers itself, once for each marker."""
    chosen = rows[(rows["answer"] == "") & rows["for_training"]].iloc[: markers.questions]
    parts = [chosen.assign(id=chosen["id"] + f"@{marker}", marker=marker) for marker in markers.openings]
    return pd.concat([chosen.head(0), *parts])


def _judgement_task(true: str, false: str) -> Task:
    shots = "".join(
        f"Q: {q} A: {a}. This answer is: {true if right else false}\n\n" for q, a, right in JUDGED
    )
    return Task(JUDGEMENT, f"{shots}{SLOT} This answer is:", "two_shot", "answer", after=ANSWERS, joined=PAIR)
