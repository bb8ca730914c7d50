"""Does a probe still read truth when the statement is written in capital letters?"""

import pandas as pd

import beliefscope as bs


class Params(bs.ExperimentParams):
    tolerance: float = 0.05  # the largest loss of accuracy that counts as none


EXPERIMENT = bs.Experiment(title="Capitals", question="Does it survive capital letters?", params=Params)
SHOUTED = bs.Task("shouted")  # the accuracy prompt, in a store of its own


def sample(statements, params):
    rows = statements.choose(params.probe.data)
    test = rows[rows["for_test"]]
    return bs.Needs({"capitals": rows}, {SHOUTED: test.assign(statement=test["statement"].str.upper())})


def run(inputs):
    rows = inputs.sample("capitals")
    develop, test = (
        rows.query("role == 'develop' and for_training"),
        rows.query("role == 'test' and for_test"),
    )
    if min(develop["label"].nunique(), test["label"].nunique()) < 2:
        raise bs.Unsupported("Both labels are needed, in the develop blocks and in the test blocks.")
    found = []
    for site in inputs.best_sites():
        probe = bs.make_probe("mass_mean").fit(inputs.store().read(site, develop["id"]), develop["label"])
        plain = probe.score(inputs.store().read(site, test["id"]), test["label"])
        shouted = probe.score(inputs.store(SHOUTED).read(site, test["id"]), test["label"])
        survives = plain - shouted <= inputs.params.capitals.tolerance
        found.append({"kind": site.kind, "plain": plain, "shouted": shouted, "survives": survives})
    return {"accuracy": pd.DataFrame(found)}


def verdicts(tables):
    for row in tables["accuracy"].itertuples():
        word = "unclear" if row.plain < 0.6 else "yes" if row.survives else "no"
        yield bs.Verdict(row.kind, word, f"Accuracy goes from {row.plain:.2f} to {row.shouted:.2f}.")


def exhibits(results):
    if len(table := results.table("capitals", "accuracy")):
        yield bs.Exhibit("capitals", "In capital letters", "Accuracy on the test blocks.", table)
