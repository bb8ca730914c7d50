"""How often the checker keeps its error rate, over resampled splits: python benchmarks/abstention.py WORKSPACE

It uses the stored answers of the workspace's first model. Each seed deals the blocks' roles afresh, chooses the layers,
fits the checker and sets its threshold. The error rate is then measured on the test blocks. That measurement is noisy,
which makes a broken promise look commoner than it is.
"""

import argparse
import io
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.experiments.answers.abstention import choose_threshold
from beliefscope.experiments.answers.probing import best_probes, sweep
from beliefscope.experiments.answers.rows import labelled, marked
from beliefscope.experiments.answers.run import answered_questions
from beliefscope.experiments.answers.sample import answer_task
from beliefscope.experiments.inputs import Inputs
from beliefscope.params.file import load_params
from beliefscope.workspace.layout import Workspace

RATES = (0.05, 0.1, 0.2, 0.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    workspace = Workspace(args.workspace)
    params = load_params(workspace.params)
    own, folds = params.answers, params.probe.folds
    inputs = Inputs(workspace, params.experiments["answers"], params, params.models[0])
    asked, store = answered_questions(inputs), inputs.store(answer_task(own.generation))
    asked, found = asked[(asked["marker"] == "") & asked["for_training"]], []
    store.layers = lambda kind="residual", layers=store.layers: layers(kind) if kind == "residual" else []
    for seed in range(args.seeds):
        rows = labelled(marked(asked, params.splits.model_copy(update={"seed": seed})))
        develop = rows[rows["role"] == "develop"]
        with redirect_stderr(io.StringIO()):  # a progress bar for every seed
            probe = best_probes(store, sweep(store, develop, own.C, folds), develop, own.C, folds)["residual"]
        logits = probe.logits(store, rows)
        rows["p_correct"] = probe.checker(store, develop).p_correct(
            logits, rows["log_probability"], rows["tokens"]
        )
        develop, tune, test = (rows[rows["role"] == role] for role in ("develop", "tune", "test"))
        for rate in RATES:
            threshold = choose_threshold(develop, tune, rate, own.confidence)
            given = test[test["p_correct"] >= (np.inf if threshold is None else threshold)]
            error = 1 - given["label"].mean()
            figures = {"has a threshold": threshold is not None, "exceeds it": error > rate, "error": error}
            found.append({"max_error": rate, **figures, "coverage": len(given) / len(test)})
    print(f"Means over {args.seeds} splits. At most {1 - own.confidence:.0%} should exceed their rate.")
    print(pd.DataFrame(found).groupby("max_error").mean().round(3))


if __name__ == "__main__":
    main()
