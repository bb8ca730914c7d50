import pandas as pd
import pytest
import synthetic

import beliefscope as bs


@pytest.mark.parametrize("by", ["group", "row"])
def test_only_a_split_by_row_parts_subjects_and_the_first_screen_says_so(
    tiny_model, tmp_path, no_figures, by
):
    params = {"splits": {"by": by}, "accuracy": {"baselines": [], "permutations": 19}}
    results = bs.audit(tiny_model, synthetic.sheet(), only=["accuracy"], params=params, folder=tmp_path)
    rows, own = (
        pd.read_parquet(tmp_path / f"activations/{name}.parquet") for name in ("statements", "own_rows")
    )
    blocks = rows.set_index("id")["block"]
    derived = rows.dropna(subset="parent")
    assert (derived["parent"].map(blocks) == derived["block"]).all()
    assert (own["id"].map(blocks) == own["block"]).all()

    parted = (rows.groupby("group")["block"].nunique() > 1).mean()
    assert parted > 0.8 if by == "row" else parted == 0
    for screen in (str(results), results.report.read_text()):
        assert ("The split is by row" in screen) == (by == "row")
