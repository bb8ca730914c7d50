"""`beliefscope plan`."""

import argparse

from beliefscope.cli.output import print_warnings
from beliefscope.experiments.registry import importable
from beliefscope.experiments.use.params import UseParams
from beliefscope.params.file import load_params
from beliefscope.pipeline.sampling import unsupported_experiments
from beliefscope.workspace.layout import Workspace


def run(args: argparse.Namespace) -> None:
    params = load_params()

    from beliefscope.activations.speeds import known_speed
    from beliefscope.activations.work import free_bytes, require_space
    from beliefscope.pipeline.planning import current_samples, plans, weight_bytes

    workspace = Workspace()
    with importable(workspace.plugins):
        samples, notes = current_samples(workspace, params)
        unsupported = unsupported_experiments(samples, params)
    print_warnings(notes)
    print_warnings(f"The data cannot support {name}. {reason}" for name, reason in unsupported.items())
    needed = 0
    for session, table in plans(workspace, params, samples):
        needed += table["new bytes"].sum()
        table.loc["total"] = table.sum()
        table["new disk"] = [f"{size / 1e6:,.0f} MB" for size in table.pop("new bytes")]
        print(
            f"{session.name}\n{table.to_string(formatters=dict.fromkeys(table.columns[:-1], '{:,}'.format))}"
        )
        print(f"Its weights need {weight_bytes(session) / 1e9:.2f} GB of memory in {session.identity.dtype}.")
        if speed := known_speed(session.identity, params.runtime):
            duration = _duration(table.loc["total", "tokens to compute"] / speed)
            print(f"At {speed:,.0f} tokens a second, the model's part of the run takes about {duration}.\n")
        else:
            print("Its speed here is not known yet. `beliefscope check` measures it.\n")
    print("Shared prefixes are computed once, so time follows the tokens to compute.")
    if params[UseParams].enabled and params[UseParams].widen:
        print(
            "steer_search can take several times its tokens, since it widens its grid as far as the model needs."
        )
    print(
        f"New activations take {needed / 1e9:.2f} GB, and the disk has {free_bytes(workspace) / 1e9:.2f} GB free."
    )
    require_space(workspace, needed)


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.0f} seconds"
