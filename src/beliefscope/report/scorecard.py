"""The six scores of paper 1, for every model and kind of site."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.phrasing import KIND_NAMES, number
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.results import ModelResults
from beliefscope.report.style import ACCURACY, colour_bar, heat_map, panels, short

SCORES = {
    "accuracy": "accuracy",
    "use_absolute": "use, absolute",
    "use_direction": "use, direction",
    "coherence_logic": "coherence, logic",
    "coherence_probability": "coherence, probability",
    "uniformity": "uniformity",
}
PUBLISHED = Path(__file__).with_name("published.csv")


def scorecard(models: Sequence[ModelResults]) -> dict[str, dict[str, dict[str, float]]]:
    """By model, kind of site and name. NaN where there is no score."""
    return {
        results.model: {
            kind: {name: results.score(kind, name)["value"] for name in SCORES} for kind in KIND_NAMES
        }
        for results in models
    }


def exhibits(models: Sequence[ModelResults]) -> Iterator[Exhibit]:
    # In alphabetical order, an instruction-tuned model follows its base.
    ours = pd.DataFrame(
        {"model": results.model, "kind": kind}
        | {name: results.score(kind, name)["value"] for name in SCORES}
        | {f"{name}_control": results.score(kind, name)["control"] for name in SCORES}
        for results in sorted(models, key=lambda results: results.model)
        for kind in KIND_NAMES
    )
    published = pd.read_csv(PUBLISHED).rename(columns={"site": "kind"})
    caption = (
        "Paper 1's own formulas, each beside its control: the same score with shuffled labels or probabilities, or "
        "with random directions. Its accuracy is the mean of the five best sites under the cross-validation that "
        "chose them, which flatters them; the verdicts use the test blocks."
    )
    columns = {"model": "model", "kind": "sites"}
    for name, heading in SCORES.items():
        columns |= {name: heading, f"{name}_control": f"{heading}: control"}
    yield Exhibit("scorecard", "This run", caption, shown(ours, columns))
    caption = (
        "Controls are in parentheses. The published scores are those of Corona Mendoza and Søgaard, who give no such "
        "controls. They come from other models and other data, so they give a scale, not a ranking."
    )
    yield Exhibit(
        "scorecard_figure", "Beside the published scores", caption, partial(side_by_side, ours, published)
    )


def side_by_side(ours: pd.DataFrame, published: pd.DataFrame) -> Figure:
    if (scored := ours[list(SCORES)].notna().any(axis=1)).any():
        ours = ours[scored]
    heights = [len(ours), len(published)]
    figure, axes = panels(2, 1, 8.5, 1.4 + 0.13 * sum(heights), height_ratios=heights, sharex=True)
    titles = ("this run", "published: other models, other data")
    for panel, table, title in zip(axes[:, 0], (ours, published), titles, strict=True):
        labels = [
            f"{short(model, 40)}, {KIND_NAMES[kind]}" for model, kind in table[["model", "kind"]].to_numpy()
        ]
        heat_map(
            panel,
            table[list(SCORES)].rename(columns=SCORES),
            title,
            "",
            "",
            yticklabels=labels,
            annot=_annotations(table),
            fmt="",
            **ACCURACY,
        )
    axes[0, 0].tick_params(labelbottom=False)
    colour_bar(figure, axes, "score")
    return figure


def _annotations(table: pd.DataFrame) -> pd.DataFrame:
    controls = table.reindex(columns=[f"{name}_control" for name in SCORES])
    beside = controls.map(lambda control: "" if pd.isna(control) else f" ({number(control)})")
    return table[list(SCORES)].map(number) + beside.to_numpy()
