"""The `questions` stage: the questions that params.yaml asks for."""

import sys
from dataclasses import replace

import pandas as pd

from beliefscope.corpus.questions.sets import COLUMNS, Questions, load_questions
from beliefscope.params.file import Params
from beliefscope.pipeline.augmentation import data_digests, unwatched_files
from beliefscope.workspace.files import FORMAT_VERSION, write_json, write_table
from beliefscope.workspace.layout import Workspace


def run_stage(workspace: Workspace, params: Params) -> None:
    write_questions(workspace, params, questions_of(workspace, params))


def questions_of(workspace: Workspace, params: Params) -> Questions:
    """Reads them, and prints their warnings. There are none if Answers is switched off."""
    own = params.answers
    if "answers" not in params.experiments or not own.enabled:
        return Questions(pd.DataFrame(columns=COLUMNS), {}, [])
    found = load_questions(own.questions, own.transfer_to, own.per_set, workspace.root)
    found = replace(found, notes=found.notes + unwatched_files(workspace, own.sets, "questions"))
    for note in found.notes:
        print(f"warning: {note}", file=sys.stderr)
    return found


def write_questions(workspace: Workspace, params: Params, questions: Questions) -> None:
    write_table(workspace.questions, questions.rows)
    about = {"format_version": FORMAT_VERSION, "sets": questions.sets, "notes": questions.notes}
    write_json(
        workspace.questions_record,
        about | {"inputs": {"files": data_digests(workspace, params.answers.sets)}},
    )
