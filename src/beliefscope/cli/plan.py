"""`beliefscope plan`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It reads params.yaml, and takes no options."""


def run(args: argparse.Namespace) -> None:
    from beliefscope.params.file import load_params

    params = load_params()

    from beliefscope.cli.output import print_warnings
    from beliefscope.experiments.registry import importable
    from beliefscope.experiments.statements import Statements
    from beliefscope.pipeline.augmentation import corpus_of
    from beliefscope.pipeline.planning import plans
    from beliefscope.pipeline.sampling import samples_of, unsupported_experiments
    from beliefscope.pipeline.work import free_bytes, require_space
    from beliefscope.workspace.layout import Workspace

    workspace = Workspace()
    corpus = corpus_of(workspace, params)
    with importable(workspace.plugins):
        samples = samples_of(Statements.of(corpus.statements, corpus.own_rows), params)
        unsupported = unsupported_experiments(samples, params)
    print_warnings(f"The data cannot support {name}. {reason}" for name, reason in unsupported.items())
    needed = 0
    for model, table in plans(workspace, params, samples):
        needed += table["new bytes"].sum()
        table.loc["total"] = table.sum()
        table["new disk"] = [f"{size / 1e6:,.0f} MB" for size in table.pop("new bytes")]
        print(f"{model}\n{table.to_string(formatters=dict.fromkeys(table.columns[:-1], '{:,}'.format))}\n")
    print(
        "Shared prefixes are computed once, so time follows the tokens to compute. Steering's are at most these."
    )
    print(
        f"New activations take {needed / 1e9:.2f} GB, and the disk has {free_bytes(workspace) / 1e9:.2f} GB free."
    )
    require_space(workspace, needed)
