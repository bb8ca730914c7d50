import numpy as np
import synthetic
from synthetic import Store, truth

from beliefscope.experiments.review.analysis import review

PARAMS = synthetic.params().probe


def reviewed(rows, store):
    own = rows[["statement", "label", "id", "group", "block"]].reset_index(drop=True)
    return review(store, None, rows, own.assign(dataset="mine", row=own.index, conflicting=False), PARAMS)


def test_wrong_labels_come_first():
    rows = synthetic.sample("probe")
    store, wrong = Store(rows, np.outer(truth(rows, 2), [1, 1])), np.arange(len(rows)) % 50 == 0
    tables = reviewed(rows.assign(label=rows["label"] ^ wrong), store)
    assert set(tables["statements"].nlargest(wrong.sum(), "disagreement")["row"]) == set(
        np.flatnonzero(wrong)
    )
    assert tables["scores"]["note"].item() == ""


def test_no_label_has_a_part_in_its_own_score_and_noise_is_called_noise():
    rows = synthetic.sample("probe")
    store, in_fold = Store(rows), (rows["block"] % PARAMS.folds == 2).to_numpy()
    before, after = reviewed(rows, store), reviewed(rows.assign(label=rows["label"] ^ in_fold), store)
    same = before["statements"]["p_true"] == after["statements"]["p_true"]
    assert same.tolist() == in_fold.tolist()
    assert "no guide to wrong labels" in before["scores"]["note"].item()
