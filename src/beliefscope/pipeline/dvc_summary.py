"""What `dvc exp show` and `dvc plots` lead with: a few headline metrics, and steering's effect against α."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from beliefscope.report.findings import ModelResults
from beliefscope.text.escaping import escape_table
from beliefscope.text.phrasing import KIND_NAMES
from beliefscope.workspace.files import fresh, write_json
from beliefscope.workspace.layout import Workspace

# Each metric's kind of site, and its score. DVC prefixes a name with its file if another file has it too, so none does.
HEADLINE = {
    "accuracy_layers": ("residual", "held_out_accuracy"),
    "accuracy_heads": ("heads", "held_out_accuracy"),
    "unseen_domain": ("residual", "leave_one_domain_out"),
    "gap_removed": ("residual", "gap_removed"),
    "E_layers": ("residual", "effect"),
    "E_heads": ("heads", "effect"),
    "mass_layers": ("residual", "answer_mass"),
    "mass_heads": ("heads", "answer_mass"),
}
PLOT_COLUMNS = ["model", "sites", "direction", "blocks", "k", "alpha", "effect", "low", "high"]


def write_headline(workspace: Workspace, models: Sequence[ModelResults]) -> None:
    """One model's metrics go without its name, so that runs of different models share their columns."""
    metrics: dict[str, Any] = {
        results.model: {name: round(results.score(*score)["value"], 4) for name, score in HEADLINE.items()}
        for results in models
    }
    write_json(workspace.headline, metrics if len(models) > 1 else metrics[models[0].model])


def write_steering_plot(workspace: Workspace, models: Sequence[ModelResults]) -> None:
    """A run adds one α for each kind of site and direction, so `dvc plots diff` over a sweep draws the curve."""
    rows = [
        row | {"model": results.model, "sites": KIND_NAMES[row["kind"]], "blocks": "test"}
        for results in models
        for row in results.table("steer", "steering").round(4).to_dict("records")
    ]
    escape_table(pd.DataFrame(rows, columns=PLOT_COLUMNS)).to_csv(fresh(workspace.steering_plot), index=False)
