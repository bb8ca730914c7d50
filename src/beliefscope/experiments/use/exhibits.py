"""The figures and tables of Use."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator

from beliefscope.experiments.display import headings
from beliefscope.experiments.format_exhibits import format_exhibits, prompt_setup
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import COLOURS, colour_bar, heat_map, panels
from beliefscope.stats.paired import Measure, mean_effect
from beliefscope.text.phrasing import KIND_NAMES, number

DIRECTION_NAMES = {"to_true": "false → true", "to_false": "true → false"}
PUSHES = {
    "to_true": "False statements, pushed towards true",
    "to_false": "True statements, pushed towards false",
}
# The columns of the table `steering` that hold the E of each vector.
VECTORS = {
    "effect": "θ, the truth direction",
    "random_effect": "random directions",
    "shuffled_effect": "directions from shuffled labels",
    "unembedding_effect": "the True − False axis alone",
    "projected_effect": "θ without that axis",
}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(steering := results.table("steer", "steering")):
        steering = steering.sort_values("kind", ascending=False, kind="stable")
        count = _control_count(results)
        prompt = prompt_setup(results.table("steer_search", "formats")) or "steering prompt"
        caption = (
            f"On the test blocks, under the {prompt}. Every vector has the length of θ and is added at the same sites. "
            f"θ's lines are 95% intervals. Those of random and shuffled-label directions span all {count} of each, and θ "
            "must beat 95% of them. The True − False axis shows what a mere answer bias would give. "
            f"The settings are {_settings(steering)}."
        )
        yield Exhibit(
            "steering_effects",
            "The effect of steering, beside its controls",
            caption,
            partial(effects, steering, results.table("steer", "settings"), count),
        )
        columns = headings("kind", "direction", {"alpha": "α", "k": "K", "strength": "S", "effect": "E"})
        columns |= headings("low", "high", {"random_effect": "random E"}, "specificity", "p")
        columns |= headings({"shuffled_p": "p, shuffled"}, "flipped", {"statements": "rows"})
        caption = (
            "On the test blocks, at the α and K that the search chose or that you fixed. Here p is the rank of θ's E "
            f"among {count} random directions at the same setting, so it cannot be below {number(1 / (count + 1), 3)}. "
            f"Specificity counts any E under {EFFECT_FLOOR} as {EFFECT_FLOOR}, so it stays positive beside a negative one."
        )
        table = shown(steering, columns, {"direction": DIRECTION_NAMES})
        yield Exhibit("steering", "Steering", caption, table, "steer/steering")
        columns = headings("kind", "direction") | {
            "effect": "E",
            "random_effect": "random",
            "shuffled_effect": "shuffled labels",
            "shuffled_p": "p, shuffled",
            "unembedding_effect": "True − False unembedding",
            "projected_effect": "θ without it",
            "effect_normalised": "E within the answers",
            "unsteered_mass": "mass before",
            "answer_mass": "mass after",
            "kl": "KL",
        }
        caption = (
            f"The figure's values. Random and shuffled labels are means over {count} directions, on the test blocks at "
            "θ's setting. For a head, the True − False vector is the one that writes most along that axis. E within the "
            "answers is on probabilities divided by the answer mass. If that mass collapses, "
            "the model is broken, not persuaded."
        )
        yield Exhibit(
            "steering_controls", "Controls", caption, shown(steering, columns, {"direction": DIRECTION_NAMES})
        )
    if len(settings := results.table("steer_search", "settings")):
        caption = (
            "θ on the tune blocks, for each K that the search tried. A cross marks a setting that "
            "loses over half the answer mass. Settings that were clearly behind rest on fewer statements."
        )
        yield Exhibit("steering_by_alpha", "E against α", caption, partial(by_alpha, settings))
        for kind, rows in settings.groupby("kind", sort=False):
            caption = (
                "E on the tune blocks. A box marks the highest E ÷ S, and × a setting that loses over half the answer mass. "
                "The grid was widened while θ's box lay on its edge. The right side is one "
                "random direction at every setting, "
                "so it can be far from the mean over many at θ's setting, which is the control above."
            )
            yield Exhibit(
                f"steering_grid_{kind}", f"The search over {KIND_NAMES[kind]}", caption, partial(grids, rows)
            )
    yield from format_exhibits("steering_formats", results.table("steer_search", "formats"))


def _settings(steering: pd.DataFrame) -> str:
    return "; ".join(
        f"α = {row.alpha:g} and K = {row.k} for {KIND_NAMES[row.kind]}, {DIRECTION_NAMES[row.direction]}"
        for row in steering.itertuples()
    )


def effects(steering: pd.DataFrame, settings: pd.DataFrame, count: int) -> Figure:
    points = []
    for row in steering.to_dict("records"):
        same = np.all([settings[key] == row[key] for key in ("kind", "direction", "k", "alpha")], axis=0)
        drawn = settings[same & (settings["seed"] < count)].groupby("vector")["effect"].agg(["min", "max"])
        lines = {f"{vector}_effect": tuple(ends) for vector, ends in drawn.iterrows()}
        lines["effect"] = row["low"], row["high"]
        lines["projected_effect"] = row["projected_low"], row["projected_high"]
        points += [
            (PUSHES[row["direction"]], label, row["kind"], row[column], *lines.get(column, (np.nan, np.nan)))
            for column, label in VECTORS.items()
        ]
    table = pd.DataFrame(points, columns=["panel", "label", "kind", "value", "low", "high"])
    return interval_figure(table, "E, the effect on the answer", 0, "no effect")


def by_alpha(settings: pd.DataFrame) -> Figure:
    theta = settings[settings["vector"] == "theta"].sort_values(
        ["kind", "k", "alpha"], ascending=[False, True, True]
    )
    figure, axes = panels(2, theta["kind"].nunique(), 4.2, 2.6, sharey=True)
    for column, (kind, of_kind) in zip(axes.T, theta.groupby("kind", sort=False), strict=True):
        sizes = list(of_kind["k"].unique())
        for panel, (direction, name) in zip(column, DIRECTION_NAMES.items(), strict=True):
            for k, rows in of_kind[of_kind["direction"] == direction].groupby("k"):
                index = sizes.index(k)
                style = {"color": COLOURS[index % 10], "marker": "os^Dv"[index % 5], "markersize": 4}
                panel.plot(rows["alpha"], rows["effect"], label=f"K = {k}", **style)
                broken = rows[rows["broken"]]
                panel.plot(broken["alpha"], broken["effect"], "x", color="black", markersize=8)
            panel.axhline(0, color="0.6", linewidth=0.8, zorder=0)
            panel.set(title=f"{KIND_NAMES[kind]}, {name}", xlabel="α", xscale="log")
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            panel.xaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
            panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for panel in axes[:, 0]:
        panel.set(ylabel="E")
    return figure


def grids(settings: pd.DataFrame) -> Figure:
    sizes = settings.groupby("direction")[["alpha", "k"]].nunique().max()
    width, height = 1.2 + 0.7 * sizes["alpha"], 1.2 + 0.4 * sizes["k"]
    figure, axes = panels(2, 2, max(width, 3), height)
    limit = max(settings["effect"].abs().max(), EFFECT_FLOOR)
    for row, direction in zip(axes, DIRECTION_NAMES, strict=True):
        for panel, (vector, name) in zip(
            row, (("theta", "θ"), ("random", "one random direction")), strict=True
        ):
            own = settings[(settings["direction"] == direction) & (settings["vector"] == vector)]
            cells = own.pivot(index="k", columns="alpha").rename(columns="{:g}".format, level="alpha")
            text = cells["effect"].map(number) + cells["broken"].map(lambda broken: " ×" if broken else "")
            colours = {"cmap": "RdBu", "vmin": -limit, "vmax": limit, "texts": text}
            heat_map(panel, cells["effect"], f"{DIRECTION_NAMES[direction]}, {name}", "α", "K", **colours)
            for y, x in zip(*cells["chosen"].to_numpy(dtype=bool).nonzero(), strict=True):
                panel.add_patch(
                    Rectangle((x, y), 1, 1, fill=False, edgecolor="black", linewidth=2, clip_on=False)
                )
    colour_bar(figure, axes, "effect E")
    return figure


def _control_count(results: ModelResults) -> int:
    """`steer.random_directions`. More random ones may have been drawn for specificity, but no more shuffled ones."""
    seeds = results.table("steer", "settings").groupby("vector")["seed"].nunique()
    return int(seeds["shuffled"])


def steered(results: ModelResults, kind: str, vector: str = "theta") -> pd.DataFrame:
    """A vector's test rows at θ's setting. Empty where Use is not measurable."""
    rows = results.table("steer", "predictions")
    if pd.isna(results.score(kind, "use_absolute")["value"]):
        return rows.head(0)
    rows = rows.merge(results.table("steer", "steering")[["kind", "direction", "k", "alpha"]])
    return rows[(rows["kind"] == kind) & (rows["vector"] == vector)]


def measures(results: ModelResults) -> Iterator[Measure]:
    """E cannot exceed twice the answer mass, which differs between models. So it is also given divided by that."""
    setup = prompt_setup(results.table("steer_search", "formats"))
    for column, description in (("effect", "steering effect E"), ("effect_normalised", "E ÷ answer mass")):
        formula = partial(mean_effect, column=column)
        for kind in results.kinds:
            if len(rows := steered(results, kind)):
                yield Measure(column, description, kind, rows, formula, setup, is_prompted=True)
