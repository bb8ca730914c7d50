"""`beliefscope plan`."""

import argparse

from beliefscope.cli.output import print_warnings
from beliefscope.experiments.registry import importable
from beliefscope.experiments.use.params import UseParams
from beliefscope.params.file import load_params
from beliefscope.pipeline.sampling import unsupported_experiments
from beliefscope.progress import duration
from beliefscope.workspace.layout import Workspace


def run(args: argparse.Namespace) -> None:
    params = load_params()

    from beliefscope.activations.speeds import known_speed
    from beliefscope.activations.work import free_bytes, require_space
    from beliefscope.pipeline.durations import report_seconds, stage_seconds
    from beliefscope.pipeline.planning import COLUMNS, current_samples, plans, weight_bytes

    workspace = Workspace()
    with importable(workspace.plugins):
        samples, notes = current_samples(workspace, params)
        unsupported = unsupported_experiments(samples, params)
    print_warnings(notes)
    print_warnings(f"The data cannot support {name}. {reason}" for name, reason in unsupported.items())
    needed = 0
    for session, plan in plans(workspace, params, samples):
        needed += plan["new bytes"].sum()
        table = plan[COLUMNS].copy()
        table.loc["total"] = table.sum()
        table["new disk"] = [f"{size / 1e6:,.0f} MB" for size in table.pop("new bytes")]
        print(
            f"{session.name}\n{table.to_string(formatters=dict.fromkeys(table.columns[:-1], '{:,}'.format))}"
        )
        if (plan["share"] < 1).any():
            print("These counts are scaled up from a sample of the prompts.")
        print(f"Its weights need {weight_bytes(session) / 1e9:.2f} GB of memory in {session.identity.dtype}.")
        seconds = stage_seconds(session, samples, plan)
        if seconds.isna().any():
            print("Its speed on the workers is not known until it has run there.\n")
            continue
        seconds["report"] = report_seconds(session)
        print(f"By stage: {', '.join(f'{name} {duration(own)}' for name, own in seconds.items())}.")
        speed, total = known_speed(session.identity, params.runtime), duration(seconds.sum())
        if speed:
            print(f"At {speed:,.0f} tokens a second, a run of every stage takes about {total}.\n")
        else:
            print(
                f"A run of every stage takes about {total}, going by the device's matrix rate. "
                "`beliefscope check` measures the model's own speed.\n"
            )
    print("Shared prefixes are computed once, so time follows the tokens to compute.")
    if params[UseParams].enabled and params[UseParams].widen:
        print(
            "steer_search can take several times its tokens, since it widens its grid as far as the model needs."
        )
    print(
        f"New activations take {needed / 1e9:.2f} GB, and the disk has {free_bytes(workspace) / 1e9:.2f} GB free."
    )
    require_space(workspace, needed)
