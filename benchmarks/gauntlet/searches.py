"""Do the searches choose what the full grid does? python -m benchmarks.gauntlet.searches [WORLD ...] [--seeds 10]"""

import argparse
from dataclasses import replace

import pandas as pd

from .trial import audit, default_params
from .worlds import WORLDS

# By stage: its table, the columns that name a setting, and those that name a choice.
GRIDS = {
    "reliance": ("search", ["sites", "factor"], ["kind", "edit"]),
    "steer_search": ("settings", ["k", "alpha"], ["kind", "direction", "vector"]),
}


def compared(stage: str, raced: pd.DataFrame, full: pd.DataFrame) -> dict[str, object]:
    _, setting, choice = GRIDS[stage]
    ours, theirs = (grid.loc[grid["chosen"], [*choice, *setting]] for grid in (raced, full))
    return {
        "stage": stage,
        "choices": len(theirs),
        "the same": len(ours.merge(theirs)),
        "asked": raced["statements"].sum(),
        "asked by the full grid": full["statements"].sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=["believer", "weak_cue", "unused", "lever"])
    parser.add_argument("--seeds", type=int, default=10)
    args, rows = parser.parse_args(), []
    whole = default_params(use={"first_look": None}, reliance={"first_look": None})
    for name in args.worlds:
        world = replace(WORLDS[name], expected={"reliance": "", "use": ""})
        for seed in range(args.seeds):
            both = audit(world, seed), audit(world, seed, whole)
            for stage, (table, *_) in GRIDS.items():
                rows.append({"world": name} | compared(stage, *(own[stage].tables[table] for own in both)))
    print(pd.DataFrame(rows).groupby(["stage", "world"]).sum().to_string())


if __name__ == "__main__":
    main()
