"""Which statements each experiment uses, and so what the models must be asked.

The requests never depend on roles, so a new split seed needs no model.
"""

from collections.abc import Collection, Iterator

import pandas as pd

from beliefscope.corpus.sampling import cap, select
from beliefscope.params.accuracy import LIKELY
from beliefscope.params.common import Data
from beliefscope.params.file import Params
from beliefscope.pipeline.requests import OTHERS, request_table

LOGICAL = ("affirmative", "negation", "conjunction", "disjunction")
PAIRED_PROBES = ("ttpd", "ccs")  # they train on negations too
SLOT = "{statement}"
Samples = dict[str, pd.DataFrame]


def samples_of(statements: pd.DataFrame, params: Params) -> Samples:
    """A table per experiment, and the requests for `extract` and `elicit`."""
    label = statements.set_index("id")["label"]
    everything = statements.assign(
        cluster=statements["group"],
        parent_label=statements["parent"].map(label).astype("Int8"),
        partner_label=statements["partner"].map(label).astype("Int8"),
    )
    is_likely = everything["datasets"].map(lambda names: LIKELY in names).astype(bool)
    rows, none = everything[~is_likely], _choose(everything.head(0), Data(), LOGICAL)

    def choose(enabled: bool | list[str], data: Data, forms: Collection[str]) -> pd.DataFrame:
        return _choose(rows, data, forms) if enabled else none

    def plain(probe: str) -> Collection[str]:
        return LOGICAL[:2] if probe in PAIRED_PROBES else LOGICAL[:1]

    baselines = params.accuracy.baselines if params.accuracy.enabled else []
    samples = {
        "probe": choose(True, params.probe.data, {*params.probe.forms, *plain(params.use.direction)}),
        "likely": _choose(everything[is_likely], Data(), LOGICAL[:1]) if "likely" in baselines else none,
        "use": choose(params.use.enabled, params.use.data, LOGICAL[:1]),
        "logic": choose(params.logic.enabled, params.logic.data, LOGICAL),
        "probability": _with_partners(
            choose(params.probability.enabled, params.probability.data, LOGICAL), rows
        ),
        "uniformity": choose(
            params.uniformity.enabled, params.uniformity.data, plain(params.uniformity.probe)
        ),
        "certainty": _thinned(
            choose(params.certainty.enabled, params.certainty.data, ("affirmative", "prefixed")),
            params.certainty.prefixed_per_domain,
        ),
        "export": _thinned(
            choose(params.export.enabled, params.probe.data, LOGICAL), params.export.forms_per_domain
        ),
    }
    lists = [e.enabled for e in params.experiments.values() if isinstance(e.enabled, list)]
    requests = [_requests(samples, params, model) for model in sorted({OTHERS}.union(*lists))]
    tables = {name: table.drop(columns="datasets") for name, table in samples.items()}
    return tables | {stage: pd.concat(of[stage] for of in requests) for stage in ("extract", "elicit")}


def _requests(samples: Samples, params: Params, model: str) -> Samples:
    """What `extract` and `elicit` compute for the experiments that run on this model."""
    off = [name for name, experiment in params.experiments.items() if not experiment.runs_on(model)]
    off += ["likely"] if "accuracy" in off else []
    samples = {name: rows.head(0) if name in off else rows for name, rows in samples.items()}
    baselines = [] if "accuracy" in off else params.accuracy.baselines
    swept = samples["probe"][samples["probe"]["form"].isin(params.probe.forms)]
    extract = {
        "accuracy": pd.concat(samples[name] for name in ("probe", "likely", "logic", "uniformity", "export")),
        "certainty": samples["certainty"],
        **{name: swept for name in ("random_weights",) if name in baselines},
    }
    elicit = {
        "two_shot": samples["probability"],
        "self_report": _self_reported(samples["probability"], params.probability.self_report_per_domain),
        **{name: swept for name in ("answer", "log_probability") if name in baselines},
        **dict(_certainty_baselines(samples["certainty"], params)),
    }
    return {"extract": request_table(extract, model), "elicit": request_table(elicit, model)}


def _choose(rows: pd.DataFrame, data: Data, forms: Collection[str]) -> pd.DataFrame:
    names = (data.datasets, data.datasets if data.test_datasets is None else data.test_datasets)
    train, test = (rows["id"].isin(select(rows, datasets=n, per_domain=data.per_domain)["id"]) for n in names)
    return rows.assign(for_training=train, for_test=test)[(train | test) & rows["form"].isin(forms)]


def _first(rows: pd.DataFrame, per_domain: int | None) -> pd.Series:
    """The ids of the affirmatives that a smaller cap keeps."""
    return cap(rows[(rows["form"] == "affirmative") & (rows["for_training"] | rows["for_test"])], per_domain)[
        "id"
    ]


def _thinned(rows: pd.DataFrame, per_domain: int | None) -> pd.DataFrame:
    """All the affirmatives, with the derived rows of only some."""
    return rows[(rows["form"] == "affirmative") | rows["parent"].isin(_first(rows, per_domain))]


def _with_partners(sample: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The Fréchet bounds need p(ψ), also where ψ is beyond the cap."""
    absent = rows[rows["id"].isin(sample["partner"]) & ~rows["id"].isin(sample["id"])]
    return pd.concat([sample, absent.assign(for_training=False, for_test=False)])


def _self_reported(sample: pd.DataFrame, per_domain: int | None) -> pd.DataFrame:
    ids = _first(sample, per_domain)
    asked = sample["id"].isin(ids) | sample["parent"].isin(ids)
    return sample[asked | sample["id"].isin(sample.loc[asked, "partner"])]


def _certainty_baselines(sample: pd.DataFrame, params: Params) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each with the full text of its prompts. They are asked about the statements that get prefixes."""
    plain = sample[sample["form"] == "affirmative"]
    asked = plain[plain["id"].isin(_first(sample, params.certainty.prefixed_per_domain)) & plain["for_test"]]
    for name in params.certainty.baselines if plain["domain"].nunique() > 1 else []:
        if name == "bert":
            yield name, plain
        elif name == "it_is_true":
            prefixed = sample[sample["parent"].isin(asked["id"])].drop_duplicates("parent")
            clauses = [
                s.removeprefix(p).lstrip()
                for s, p in zip(prefixed["statement"], prefixed["prefix"], strict=True)
            ]
            for word in ("true", "false"):
                texts = [f"It is {word} that {clause}" for clause in clauses]
                yield f"it_is_{word}", pd.DataFrame({"id": prefixed["parent"], "statement": texts})
        else:
            yield name, _few_shot(asked, plain[plain["for_training"]], int(name[0]), params)


def _few_shot(asked: pd.DataFrame, training: pd.DataFrame, shots: int, params: Params) -> pd.DataFrame:
    """In the two-shot prompt's format, with examples from other topics that alternate true and false."""
    line = next(part for part in params.prompts.two_shot.split("\n\n") if SLOT in part)
    true, false = params.prompts.answers
    preambles = {}
    for topic, own in asked.groupby("domain"):
        others = training[(training["domain"] != topic) & ~training["cluster"].isin(own["cluster"])]
        examples: list[str] = []
        others = others.sort_values(["rank", "id"])
        while len(examples) < shots and len(fitting := others[others["label"] == 1 - len(examples) % 2]):
            row = fitting.iloc[0]
            examples.append(f"{line.replace(SLOT, row['statement'])} {true if row['label'] else false}\n\n")
            others = others[others["cluster"] != row["cluster"]]
        if len(examples) == shots:
            preambles[topic] = "".join(examples)
    asked = asked[asked["domain"].isin(preambles)]
    pairs = zip(asked["domain"], asked["statement"], strict=True)
    return asked.assign(statement=[preambles[topic] + line.replace(SLOT, text) for topic, text in pairs])
