"""The figures and tables of Use."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from beliefscope.experiments.format_exhibits import format_exhibits
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.phrasing import KIND_NAMES, number
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.results import ModelResults
from beliefscope.report.style import colour_bar, heat_map, panels

DIRECTION_NAMES = {"to_true": "false → true", "to_false": "true → false"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    yield from format_exhibits("steering_formats", results.table("steer_search", "formats"))
    if len(steering := results.table("steer", "steering")):
        steering = steering.sort_values("kind", ascending=False, kind="stable")
        where = {"kind": "sites", "direction": "direction"}
        columns = where | {
            "alpha": "α",
            "k": "K",
            "strength": "S",
            "effect": "E",
            "low": "low",
            "high": "high",
        }
        columns |= {"specificity": "specificity", "p": "p", "flipped": "flipped", "statements": "rows"}
        caption = (
            "On the test blocks. E is the change in P(wrong answer) − P(right answer), S the strength, and p the "
            "rank of E among random directions at the same setting."
        )
        yield Exhibit(
            "steering", "Steering", caption, shown(steering, columns, {"direction": DIRECTION_NAMES})
        )
        columns = where | {"effect": "E", "random_effect": "random", "shuffled_effect": "shuffled labels"}
        columns |= {
            "shuffled_p": "p, shuffled",
            "unembedding_effect": "True − False unembedding",
            "projected_effect": "θ without it",
            "effect_normalised": "E within the answers",
        }
        columns |= {"unsteered_mass": "mass before", "answer_mass": "mass after", "kl": "KL"}
        caption = (
            "E for other vectors of the same length. The unembedding shows what a mere answer bias would give, and "
            "for a head it is the vector that writes most along that axis. "
            "Mass is P(True) + P(False): if it collapses, the model is broken, not persuaded."
        )
        yield Exhibit(
            "steering_controls", "Controls", caption, shown(steering, columns, {"direction": DIRECTION_NAMES})
        )
    if len(settings := results.table("steer_search", "settings")):
        for kind, rows in settings.groupby("kind", sort=False):
            caption = (
                "E on the tune blocks. A box marks the highest E / S, and × a setting that loses over half the mass. "
                "The grid was widened while that box lay on its edge."
            )
            yield Exhibit(
                f"steering_grid_{kind}", f"The search over {KIND_NAMES[kind]}", caption, partial(grids, rows)
            )


def grids(settings: pd.DataFrame) -> Figure:
    sizes = settings.groupby("direction")[["alpha", "k"]].nunique().max()
    width, height = 1.2 + 0.7 * sizes["alpha"], 1.2 + 0.4 * sizes["k"]
    figure, axes = panels(2, 2, max(width, 3), height)
    limit = max(settings["effect"].abs().max(), EFFECT_FLOOR)
    for row, direction in zip(axes, DIRECTION_NAMES, strict=True):
        for panel, (vector, name) in zip(row, (("theta", "θ"), ("random", "random twin")), strict=True):
            own = settings[(settings["direction"] == direction) & (settings["vector"] == vector)]
            cells = own.pivot(index="k", columns="alpha").rename(columns="{:g}".format, level="alpha")
            text = cells["effect"].map(number) + cells["broken"].map(lambda broken: " ×" if broken else "")
            colours = {"cmap": "RdBu", "vmin": -limit, "vmax": limit, "annot": text, "fmt": ""}
            heat_map(panel, cells["effect"], f"{DIRECTION_NAMES[direction]}, {name}", "α", "K", **colours)
            for y, x in zip(*cells["chosen"].to_numpy(dtype=bool).nonzero(), strict=True):
                panel.add_patch(
                    Rectangle((x, y), 1, 1, fill=False, edgecolor="black", linewidth=2, clip_on=False)
                )
    colour_bar(figure, axes, "effect E")
    return figure
