"""How often each verdict was given, against the limits."""

import pandas as pd
from scipy.stats import binom

from .worlds import WORLDS

MOST_YES, MOST_YES_OR_PARTLY, FEWEST_YES = 0.05, 0.10, 0.80
WORDS = ["yes", "partly", "no", "unclear"]
RIGHT = {"true": "yes", "part": "not yes", "false": "neither"}


def tally(trials: pd.DataFrame) -> pd.DataFrame:
    """For each world, experiment and kind of site: the count of each verdict, and whether that `passes`."""
    trials = trials[
        trials["verdict"] != "not_run"
    ]  # the data could not support it, and so it rejected nothing
    cells = trials.groupby(["world", "experiment", "expected", "kind"], sort=False)["verdict"]
    counts = cells.value_counts().unstack(fill_value=0, sort=False).reindex(columns=WORDS, fill_value=0)
    counts = counts.assign(seeds=cells.size()).reset_index()

    def within(count: pd.Series, limit: float) -> pd.Series:
        """False only where the count is too high for the limit to hold, at one-sided p < 0.05."""
        return count <= binom.ppf(0.95, counts["seeds"], limit)

    seldom_yes = within(counts["yes"], MOST_YES)
    passes = {
        "true": counts["yes"] >= FEWEST_YES * counts["seeds"],
        "part": seldom_yes,
        "false": seldom_yes & within(counts["yes"] + counts["partly"], MOST_YES_OR_PARTLY),
    }
    return counts.assign(passes=[passes[expected][row] for row, expected in counts["expected"].items()])


def markdown(counts: pd.DataFrame) -> str:
    """Each cell gives the percentage of seeds for layers, then for heads."""
    lines = [["World", "Criterion", "Right", *map(str.capitalize, WORDS)], ["---"] * (3 + len(WORDS))]
    for name, world in WORLDS.items():
        for index, experiment in enumerate(world.expected):
            own = counts[(counts["world"] == name) & (counts["experiment"] == experiment)]
            if len(own):
                own = own.sort_values("kind", ascending=False)
                shares = [
                    ", ".join(f"{share:.0f}" for share in 100 * own[word] / own["seeds"]) for word in WORDS
                ]
                right = RIGHT[world.expected[experiment]] + ("" if own["passes"].all() else " (**missed**)")
                lines.append(
                    [
                        "" if index else f"`{name}`: {world.about}",
                        experiment.replace("_", " ").capitalize(),
                        right,
                        *shares,
                    ]
                )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
