"""`beliefscope plan`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It reads params.yaml, and takes no options."""


def run(args: argparse.Namespace) -> None:
    from beliefscope.params.file import load_params

    params = load_params()

    from beliefscope.cli.output import print_warnings
    from beliefscope.pipeline.corpus import corpus_of
    from beliefscope.pipeline.planning import plans
    from beliefscope.pipeline.samples import samples_of
    from beliefscope.pipeline.work import free_bytes, require_space

    corpus = corpus_of(params)
    print_warnings(corpus.notes)
    needed = 0
    for model, table in plans(params, samples_of(corpus.statements, params)):
        needed += table["new bytes"].sum()
        table.loc["total"] = table.sum()
        table["new disk"] = [f"{size / 1e6:,.0f} MB" for size in table.pop("new bytes")]
        print(f"{model}\n{table.to_string(formatters=dict.fromkeys(table.columns[:-1], '{:,}'.format))}\n")
    print(
        "Shared prefixes are computed once, so time follows the tokens to compute. Steering's are at most these."
    )
    print(f"New activations take {needed / 1e9:.2f} GB, and the disk has {free_bytes() / 1e9:.2f} GB free.")
    require_space(needed)
