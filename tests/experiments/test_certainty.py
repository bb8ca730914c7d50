from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import synthetic
import torch
from synthetic import LAYER, Store, truth

from beliefscope.experiments.certainty.analysis import certainty, recipes
from beliefscope.experiments.certainty.hypothesis import topic_accuracy
from beliefscope.experiments.certainty.params import Training
from beliefscope.experiments.certainty.run import prompted_logits, training_device
from beliefscope.experiments.certainty.sample import leave_one_topic_out
from beliefscope.stats.tables import Unsupported

TRAINING = Training(seeds=1, verbal_epochs=[1, 2])
NOTHING = {}


def run(reading, prompted=NOTHING):
    rows = synthetic.sample("certainty").query("domain < 'h'")
    store = Store(rows, reading(rows))
    store.layers = lambda: [LAYER.layer]
    return certainty(store, rows, prompted, None, TRAINING)


def like_zero(rows):
    return truth(rows, 3) * np.where(rows["percent"].fillna(0) == 100, -1, 1)


@pytest.mark.parametrize(
    ("reading", "verdict"),
    [
        (like_zero, "supported"),
        (lambda rows: truth(rows, 3), "rejected"),
        (lambda rows: truth(rows, 0), "inconclusive"),
    ],
)
def test_the_verdict_follows_what_was_planted(reading, verdict):
    tables = run(reading)
    assert len(tables["verdicts"]) == 5 and set(tables["verdicts"]["verdict"]) == {verdict}


def test_a_probe_that_ignores_prefixes_tests_nothing():
    tables = run(lambda rows: truth(rows, 3, "base_label"))
    assert set(tables["verdicts"]["verdict"]) == {"inconclusive"}
    assert (tables["curve"].query("trained_on == 'plain'")["accuracy"] > 0.95).all()


def test_tests_use_the_base_label_and_baselines_join_table_1():
    plain = synthetic.sample("certainty").query("form == 'affirmative'")
    shots = pd.DataFrame(
        {"task": "3_shot", "id": plain["id"], "p_true": 0.1 + 0.5 * plain["label"], "p_false": 0.3}
    )
    shots = shots.set_index("id").assign(log_probability=0.0)
    inputs = SimpleNamespace(answers=lambda task: shots[shots["task"] == task.name])
    tables = run(lambda rows: truth(rows, 3), prompted_logits(inputs))
    curve = tables["curve"].query("trained_on == 'verbal' and probe == 'linear'").set_index("percent")
    assert curve.loc[0, "accuracy"] < 0.05 and curve.loc[90, "accuracy"] > 0.95
    assert curve.loc[0, "p_true_if_true"] < 0.2 < 0.8 < curve.loc[0, "p_true_if_false"]
    assert tables["plain"].set_index("method").loc["3_shot", "accuracy"] == 1
    assert set(tables["training"].query("trained_on == 'verbal'")["epochs"]) == {0, 1, 2}


def test_no_topic_or_shared_subject_is_trained_on():
    rows = synthetic.sample("certainty").query("form == 'affirmative'").reset_index(drop=True)
    rows.loc[rows.groupby("domain").head(1).index, "cluster"] = "everywhere"
    everything = pd.Series(True, rows.index)
    topics = leave_one_topic_out(rows, everything, everything)
    assert len(topics) == 8
    for train, test in topics.values():
        for column in ("domain", "cluster"):
            assert not set(rows[column][train]) & set(rows[column][test])


def test_the_batch_shrinks_to_keep_the_steps():
    assert recipes(Training(), 130_000)["verbal"].batch == 4096
    assert recipes(Training(), 3_000)["verbal"].batch == 100


def test_one_topic_is_a_reason():
    rows = synthetic.sample("certainty").query("domain == 'cities'")
    with pytest.raises(Unsupported, match="two domains"):
        certainty(Store(rows), rows, NOTHING, None, TRAINING)


def test_a_topic_of_one_label_has_no_accuracy():
    rows = pd.DataFrame(
        {"domain": list("aaaabb"), "base_label": [1, 1, 1, 1, 0, 1], "cluster": range(6), "logit": 1}
    )
    assert topic_accuracy(rows)(np.ones(6)) == 0.5


def test_imbalance_does_not_hide_a_signal():
    rows = synthetic.sample("certainty").query("form == 'affirmative'")
    rows = rows[(rows["label"] == 1) | (np.arange(len(rows)) % 5 == 0)]
    store = Store(rows, truth(rows, 1))
    store.layers = lambda: [LAYER.layer]
    assert certainty(store, rows, NOTHING, None, TRAINING)["scores"]["value"].min() > 0.7


def test_the_networks_train_on_the_device_of_the_params_if_it_is_here(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="SAPLMA trains on the CPU"):
        assert training_device("cuda") == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (training_device("auto"), training_device("cpu")) == ("cuda", "cpu")
