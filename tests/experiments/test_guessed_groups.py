"""The checker's promise, on questions without groups whose activations hold only their subject."""

import numpy as np
import pandas as pd
import pytest
from gauntlet.subjects import NAMINGS, outcome

from beliefscope.corpus.questions.groups import question_groups


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("per_subject", [5, 20, 100])
@pytest.mark.slow
def test_it_keeps_its_error_rate_on_new_subjects_or_states_none(naming, per_subject):
    found = outcome(naming, per_subject, seed=0)
    assert not found["promises"] or not found["error"] > 0.15


def test_it_promises_nothing_if_the_split_subjects_are_the_domains():
    assert not outcome("words", 20, seed=0, as_domains=True)["promises"]


def test_it_still_promises_where_names_keep_the_subjects_whole():
    found = outcome("names", 5, seed=0, evidence=2.0)
    assert found["promises"] and found["error"] < 0.15 and found["coverage"] > 0.2


@pytest.mark.parametrize(("subjects", "per_subject"), [(160, 5), (40, 20), (8, 100)])
def test_a_frequent_name_is_a_subject(subjects, per_subject):
    names = np.repeat(
        [f"Zorbix{'abcdefghijklm'[n % 13]}{'abcdefghijklm'[n // 13]}" for n in range(subjects)], per_subject
    )
    questions = [f"What is part {n % per_subject} of the {name} made of?" for n, name in enumerate(names)]
    groups = pd.Series(question_groups(questions))
    assert groups.groupby(names).nunique().max() == 1 and groups.nunique() == subjects
