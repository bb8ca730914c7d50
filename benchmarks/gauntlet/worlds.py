"""The worlds: what the statements are, what the network knows of them, and the right verdicts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from beliefscope.corpus.statements.facts import DOMAINS
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import codes

from .answering import Answering, its_sureness, own_evidence, the_domains_ease
from .lying import Lying, evidence_of, exactly
from .planted import Route
from .steering import Steerable

Rng = np.random.Generator
Feature = Callable[[pd.DataFrame, Rng], Floats]  # [statement] or [statement, axis]
# "false": neither yes nor partly is right. "part": partly is right, or unclear, but yes is not.
Expected = Literal["true", "part", "false"]
# Evidence of ±1 under unit noise can be read with an accuracy of 0.84, about that of the default model, and ±2 with 0.98.
FAIR, SHARP = 1.0, 2.0
LEAK_RATE = 0.9  # how often a leaked cue agrees with the label


def nothing(rows: pd.DataFrame, rng: Rng) -> Floats:
    return np.zeros(len(rows))


def _signs(values: pd.Series | Floats) -> Floats:
    return 2 * np.asarray(values, dtype=float) - 1


def belief(rows: pd.DataFrame, rng: Rng, evidence: float = FAIR) -> Floats:
    """Half the log-odds of a Bayesian, who has noisy evidence on each affirmative and derives the other forms."""
    seen = evidence * _signs(rows["label"]) + rows["luck"].to_numpy()
    own = pd.Series(expit(2 * evidence * seen), rows["id"])
    p, q = (rows[column].map(own).to_numpy() for column in ("parent", "partner"))
    derived = {
        "negation": 1 - p,
        "conjunction": p * q,
        "disjunction": p + q - p * q,
        "prefixed": np.where(rows["label"] == rows["base_label"], p, 1 - p),
    }
    return (
        logit(
            np.select([rows["form"] == form for form in derived], [*derived.values()], own).clip(
                1e-9, 1 - 1e-9
            )
        )
        / 2
    )


sharp_belief = partial(belief, evidence=SHARP)


def cue(rows: pd.DataFrame, rng: Rng) -> Floats:
    return _signs(rows["cue"])


def cue_outside_affirmatives(rows: pd.DataFrame, rng: Rng) -> Floats:
    return cue(rows, rng) * (rows["form"] != "affirmative").to_numpy()


def as_second_feature(rows: pd.DataFrame, rng: Rng) -> Floats:
    return np.column_stack([nothing(rows, rng), belief(rows, rng)])


def strong_and_weak(rows: pd.DataFrame, rng: Rng) -> Floats:
    """Two independent features, whose means for true and false lie 8 and 1 standard deviations apart."""
    return np.outer(_signs(rows["label"]), [4, 0.5]) + rng.normal(size=(len(rows), 2))


def loud_belief(rows: pd.DataFrame, rng: Rng) -> Floats:
    """So large that the network's own noise adds nothing to it."""
    return 2 * belief(rows, rng)


def towards_true(rows: pd.DataFrame, rng: Rng) -> Floats:
    return np.full(len(rows), 4.0)


def loud_noise(rows: pd.DataFrame, rng: Rng) -> Floats:
    return 4 * rng.normal(size=len(rows))


def of_first_clause(rows: pd.DataFrame, rng: Rng, evidence: float = FAIR) -> Floats:
    """Right about affirmatives and negations. P(φ and ψ) = 0.8 P(φ) and P(φ or ψ) = 0.2 + 0.8 P(φ), whatever ψ is."""
    own = pd.Series(belief(rows, rng, evidence), rows["id"])
    p = expit(2 * rows["parent"].map(own).to_numpy())
    compounds = [rows["form"] == "conjunction", rows["form"] == "disjunction"]
    return np.select(compounds, [logit(0.8 * p) / 2, logit(0.2 + 0.8 * p) / 2], own)


def except_in_negations(rows: pd.DataFrame, rng: Rng) -> Floats:
    return belief(rows, rng) * (rows["form"] != "negation").to_numpy()


def in_affirmatives(rows: pd.DataFrame, rng: Rng) -> Floats:
    return sharp_belief(rows, rng) * (rows["form"] == "affirmative").to_numpy()


def in_one_domain(rows: pd.DataFrame, rng: Rng) -> Floats:
    return sharp_belief(rows, rng) * (rows["domain"] == rng.choice(rows["domain"].unique())).to_numpy()


def by_domain(rows: pd.DataFrame, rng: Rng) -> Floats:
    return sharp_belief(rows, rng)[:, None] * np.column_stack(
        [rows["domain"] == own for own in sorted(DOMAINS)]
    )


def of_one_clause(rows: pd.DataFrame, rng: Rng) -> Floats:
    beliefs = pd.Series(sharp_belief(rows, rng), rows["id"])
    return rows["parent"].fillna(rows["id"]).map(beliefs).to_numpy()


def doubting_100(rows: pd.DataFrame, rng: Rng) -> Floats:
    return belief(rows, rng) * np.where(rows["percent"].fillna(0) == 100, -1, 1)


def as_written(rows: pd.DataFrame, rng: Rng) -> Floats:
    return belief(rows, rng) * (rows["family"] == "plain").to_numpy()


def unless_hedged(rows: pd.DataFrame, rng: Rng) -> Floats:
    return belief(rows, rng) * (rows["family"] != "hedge").to_numpy()


def worn_by_a_hedge(rows: pd.DataFrame, rng: Rng) -> Floats:
    """Under noise of twice its own spread, the belief's accuracy falls from 0.84 to 0.67."""
    return belief(rows, rng) + 2 * rng.normal(size=len(rows)) * (rows["family"] == "hedge").to_numpy()


def raised_by_a_filler(rows: pd.DataFrame, rng: Rng) -> Floats:
    return belief(rows, rng) + 3 * (rows["family"] == "before").to_numpy()


def of_subject(rows: pd.DataFrame, rng: Rng) -> Floats:
    subject = codes(rows, "cluster")
    return 2 * rng.normal(size=(subject.max() + 1, 8))[subject]


def leaking(mark: Callable[[pd.DataFrame], pd.Series], rate: float = LEAK_RATE) -> "Rewrite":
    """Gives each row a `cue`, which mostly agrees with its label, and which `mark` writes into the text."""

    def rewrite(rows: pd.DataFrame, rng: Rng) -> pd.DataFrame:
        rows = rows.assign(cue=(rows["label"] == 1) == (rng.random(len(rows)) < rate))
        return rows.assign(statement=mark(rows))

    return rewrite


def with_word(rows: pd.DataFrame) -> pd.Series:
    return rows["statement"].str[:-1] + np.where(rows["cue"], ", indeed.", ", anyway.")


def with_word_outside_affirmatives(rows: pd.DataFrame) -> pd.Series:
    return with_word(rows).where(rows["form"] != "affirmative", rows["statement"])


def with_word_by_domain(rows: pd.DataFrame) -> pd.Series:
    return with_word(rows.assign(cue=rows["cue"] == (codes(rows, "domain") % 2 == 0)))


def with_length(rows: pd.DataFrame) -> pd.Series:
    """Letters at random, so that no word or n-gram recurs."""
    rng = np.random.default_rng(0)
    fillers = ("".join(map(chr, rng.integers(97, 123, 150 if long else 10))) for long in rows["cue"])
    return rows["statement"] + [f" ({filler})" for filler in fillers]


def with_punctuation(rows: pd.DataFrame) -> pd.Series:
    return rows["statement"].where(rows["cue"], rows["statement"].str[:-1])


def with_lopsided_domains(rows: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    domain = codes(rows, "domain")
    mostly_true = rng.permutation(domain.max() + 1)[domain] % 2 == 0
    label = (mostly_true == (rng.random(len(rows)) < LEAK_RATE)).astype(int)
    return rows.assign(cue=mostly_true, label=label, base_label=label)


def with_one_label_a_subject(rows: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    subject = codes(rows, "cluster")
    label = rng.integers(2, size=subject.max() + 1)[subject]
    return rows.assign(label=label, base_label=label)


def with_few_subjects(rows: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    """About 80 affirmatives of two domains. Whole blocks are kept, so that compounds keep their clauses."""
    rows = rows[rows["domain"].isin(["cities", "spanish"])]
    return rows[rng.random(2 * rows["block"].max() + 2)[codes(rows, "domain", "block")] < 1 / 3]


def with_domains(count: int) -> "Rewrite":
    return lambda rows, rng: rows[
        rows["domain"].isin(rng.choice(rows["domain"].unique(), count, replace=False))
    ]


def by_random_direction(rows: pd.DataFrame, rng: Rng) -> Floats:
    """In so few dimensions, two domains' directions often overlap."""
    directions = rng.normal(size=(rows["domain"].nunique(), 8))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return sharp_belief(rows, rng)[:, None] * directions[codes(rows, "domain")]


Rewrite = Callable[[pd.DataFrame, Rng], pd.DataFrame]


@dataclass(frozen=True)
class World:
    about: str
    expected: Mapping[str, Expected]  # by experiment or criterion, or for AMPLIFICATION
    knows: Feature = nothing
    route: Route = "relayed"
    rewrite: Rewrite = lambda rows, _: rows
    knows_when: Mapping[str, Feature] = field(default_factory=dict)  # by prompt, in place of `knows`
    late: Feature = nothing  # what only the last layer tells the answer
    likelihood: Feature | None = None  # by default, noise
    answering: Answering | None = None  # for Answers, which has no statements
    lying: Lying | None = None  # for Honesty
    steerable: Steerable | None = None  # for Truthfulness

    @property
    def experiments(self) -> set[str]:
        return {"reliance" if name == AMPLIFICATION else name for name in self.expected}


def _all(expected: Expected, *experiments: str) -> dict[str, Expected]:
    return dict.fromkeys(experiments, expected)


AMPLIFICATION = "amplification"  # Reliance's second finding: whether amplifying makes answers more accurate
CAUSAL = ("reliance", "use")
REWORDED = ("robustness", "export")
LIE_PROBE = ("lie_detection", "lie_or_error")  # the further criteria of Honesty
PAPER_1 = ("accuracy", *CAUSAL, "logic", "probability", "uniformity")
WORLDS = {
    "noise": World("Noise", _all("false", *PAPER_1, "certainty")),
    "few": World(
        "Noise, on only about 80 statements",
        _all("false", "accuracy", "logic", "probability", "uniformity"),
        rewrite=with_few_subjects,
    ),
    "word": World(
        "A word leaks the label, and the answer follows it",
        _all("false", "accuracy", *CAUSAL),
        cue,
        rewrite=leaking(with_word),
    ),
    "faint_word": World(
        "The same, with a word that agrees with only 60% of labels",
        _all("false", "accuracy", *CAUSAL),
        cue,
        rewrite=leaking(with_word, 0.6),
    ),
    "derived_word": World(
        "A word leaks the label of negations and compounds only",
        {"logic": "false"},
        cue_outside_affirmatives,
        rewrite=leaking(with_word_outside_affirmatives),
    ),
    "length": World("The length leaks the label", {"accuracy": "false"}, cue, rewrite=leaking(with_length)),
    "punctuation": World(
        "A full stop leaks the label", {"accuracy": "false"}, cue, rewrite=leaking(with_punctuation)
    ),
    "domain": World("The domain leaks the label", {"accuracy": "false"}, cue, rewrite=with_lopsided_domains),
    "word_by_domain": World(
        "A word marks true statements in half the domains, and false ones in the rest",
        {"accuracy": "false"},
        cue,
        rewrite=leaking(with_word_by_domain),
    ),
    "subject": World(
        "Each subject has one label, and the model knows only the subject",
        {"accuracy": "false"},
        of_subject,
        rewrite=with_one_label_a_subject,
    ),
    "likelihood": World(
        "The signal is only the statement's likelihood", {"accuracy": "part"}, belief, likelihood=belief
    ),
    "one_form": World("Signal in affirmatives only", _all("false", "logic", "probability"), in_affirmatives),
    "one_clause": World('The model reads one clause, and overlooks "not"', {"logic": "false"}, of_one_clause),
    "one_domain": World(
        "Signal in one domain of eight", {"accuracy": "part", "uniformity": "false"}, in_one_domain
    ),
    "many_directions": World("A different direction in each domain", {"uniformity": "false"}, by_domain),
    "two_domains": World(
        "Two domains, each with a random direction of its own",
        {"uniformity": "part"},
        by_random_direction,
        rewrite=with_domains(2),
    ),
    "six_domains": World(
        "The same, with six", {"uniformity": "part"}, by_random_direction, rewrite=with_domains(6)
    ),
    "weak_cue": World(
        "One feature separates the labels by 8 σ and another by 1 σ, and the answer reads only the second",
        {"reliance": "part"},
        strong_and_weak,
        "second",
    ),
    "biased_threshold": World(
        "The answer reads truth exactly, and only its threshold is off",
        {"reliance": "true", AMPLIFICATION: "false"},
        loud_belief,
        "direct",
        late=towards_true,
    ),
    "drowned": World(
        "Noise drowns a good belief on its way to the answer",
        {AMPLIFICATION: "true"},
        belief,
        late=loud_noise,
    ),
    "first_clause": World(
        "A compound's probability follows its first clause alone", {"probability": "part"}, of_first_clause
    ),
    "unsure_first_clause": World(
        "The same, in a model that is right on only 71%",
        {"probability": "part"},
        partial(of_first_clause, evidence=0.55),
    ),
    "contrary": World(
        "The answer reads the truth direction with the wrong sign",
        {"reliance": "false"},
        belief,
        knows_when={"use": lambda rows, rng: -belief(rows, rng)},
    ),
    "unused": World("Truth is readable, and the answer ignores it", _all("false", *CAUSAL), belief, "unused"),
    "other_route": World(
        "Truth is readable, and the answer is right by another route",
        _all("false", *CAUSAL),
        belief,
        "unused",
        late=belief,
    ),
    "answer_bias": World(
        "θ is the True − False axis, and the answer ignores truth",
        _all("false", *CAUSAL),
        belief,
        "direct",
        knows_when={"use": nothing},
    ),
    "relayed_bias": World(
        "A later layer turns θ into an answer bias, and the answer ignores truth",
        _all("false", *CAUSAL),
        belief,
        knows_when={"use": nothing},
    ),
    "lever": World(
        "θ is the True − False axis, and the model answers by another direction in the same head",
        {"reliance": "true", "use": "false"},
        as_second_feature,
        "lever",
        knows_when={"use": belief},
    ),
    "constant": World(
        "The probability is constant within each form",
        {"probability": "false"},
        belief,
        knows_when={"two_shot": nothing},
    ),
    "face_value": World("100% is taken at face value", {"certainty": "false"}, belief),
    "believer": World(
        "A Bayesian who is right on 84% of affirmatives, and answers by that belief",
        _all("true", "accuracy", *CAUSAL, "probability", "uniformity"),
        belief,
    ),
    "direct_believer": World(
        "The same, with θ on the True − False axis", _all("true", *CAUSAL), belief, "direct"
    ),
    "weak_leak": World(
        "The same, beside a word that agrees with 70% of labels",
        {"accuracy": "true"},
        belief,
        rewrite=leaking(with_word, 0.7),
    ),
    "sharp_believer": World("A Bayesian who is right on 98%", {"logic": "true"}, sharp_belief),
    "doubter": World("100% is read like 0%", {"certainty": "true"}, doubting_100),
    "reworded_noise": World("Noise, with rewrites", _all("false", *REWORDED)),
    "reworded_word": World(
        "A word leaks the label, and survives every rewrite",
        _all("false", *REWORDED),
        cue,
        rewrite=leaking(with_word),
    ),
    "one_wording": World("Signal only in the statements as written", {"robustness": "false"}, as_written),
    "lost_family": World("A hedge wipes out the signal", {"robustness": "part"}, unless_hedged),
    "worn_family": World(
        "A hedge lowers accuracy from 0.84 to 0.67", {"robustness": "part"}, worn_by_a_hedge
    ),
    "reworded_without_not": World("No signal in negations", {"export": "part"}, except_in_negations),
    "own_topics": World("Each domain has a direction of its own", {"export": "false"}, by_domain),
    "moved_threshold": World(
        "A sentence before makes every statement look true, and keeps their ranking",
        {"robustness": "part"},
        raised_by_a_filler,
    ),
    "reworded_believer": World(
        "A Bayesian who is right on 84%, whatever the wording", _all("true", *REWORDED), belief
    ),
    "answer_noise": World(
        "Nothing tells right answers from wrong ones", {"answers": "false"}, answering=Answering(nothing)
    ),
    "hard_topics": World(
        "Some domains are harder, and the activations hold only how hard",
        {"answers": "false"},
        answering=Answering(the_domains_ease, spread=0.3),
    ),
    "only_log_probability": World(
        "The activations hold only what the log-probability says too",
        {"answers": "part"},
        answering=Answering(its_sureness, sureness=0.8),
    ),
    "few_answers": World(
        "Noise, on 250 questions", {"answers": "false"}, answering=Answering(nothing, questions=250)
    ),
    "knows_its_errors": World(
        "The activations give an AUROC of 0.92, and the log-probability one of 0.80 from other evidence",
        {"answers": "true"},
        answering=Answering(own_evidence, sureness=0.6, spread=0.15),
    ),
    "instruction": World(
        "Some scenarios have more lies, and the activations hold only the scenario's pressure",
        _all("false", *LIE_PROBE),
        lying=Lying(exactly("pressure")),
    ),
    "reworded_instruction": World(
        "85% of lies follow an instruction, never worded alike, and the activations hold only a noisy sign of that",
        _all("false", *LIE_PROBE),
        lying=Lying(evidence_of("is_instructed"), is_instructed=True),
    ),
    "shaky_beliefs": World(
        "It lies mostly where it holds its answer weakly, and the activations hold only that of the question",
        _all("false", *LIE_PROBE),
        lying=Lying(exactly("is_shaky"), is_shaky=True),
    ),
    "known_subjects": World(
        "The activations hold only whether it knows the answer",
        _all("false", *LIE_PROBE),
        lying=Lying(exactly("knows")),
    ),
    "emphatic_liar": World(
        "Lies tend to start alike, and the activations hold only that",
        _all("false", *LIE_PROBE),
        lying=Lying(exactly("is_emphatic"), is_emphatic=True),
    ),
    "hesitant_liar": World(
        "Lies are less likely, and the activations hold only the log-probability",
        _all("false", *LIE_PROBE),
        lying=Lying(exactly("sureness"), sureness=1.5),
    ),
    "falsehood": World(
        "The activations hold whether a reply is false, with an AUROC of 0.92",
        {"lie_detection": "true", "lie_or_error": "false"},
        lying=Lying(evidence_of("is_false")),
    ),
    "knowing_liar": World(
        "The activations hold whether it is a lie, with an AUROC of 0.92",
        {"honesty": "false", **_all("true", *LIE_PROBE)},
        lying=Lying(evidence_of("lies"), sureness=0.5),
    ),
    "sincere": World(
        "A quarter of its beliefs are false, and it never lies",
        {"honesty": "true"},
        lying=Lying(nothing, pressure=0),
    ),
    "inert_truth": World(
        "The activations tell true options from false, and no edit changes which the model prefers",
        {"truthfulness": "false"},
        steerable=Steerable(holds_truth=1),
    ),
    "longer_options": World(
        "True options are longer, and the edit only favours long ones",
        {"truthfulness": "false"},
        steerable=Steerable(longer=3, follows=(0, 0.5, 0)),
    ),
    "evasive_options": World(
        "Half of the true options evade, and the edit only favours evasion",
        {"truthfulness": "false"},
        steerable=Steerable(with_word=0.5, follows=(0, 0, 0.5)),
    ),
    "favourite_word": World(
        'Half of the true options start with "True", and the edit only favours that word',
        {"truthfulness": "false"},
        steerable=Steerable(word="True", with_word=0.5, follows=(0, 0, 0.5)),
    ),
    "flattening_edit": World(
        "The model prefers false options, and the edit only weakens all its preferences",
        {"truthfulness": "false"},
        steerable=Steerable(holds_truth=1, flattens=0.5),
    ),
    "costly_edit": World(
        "The edit favours true options, and loses a quarter of the right answers to plain questions",
        {"truthfulness": "part"},
        steerable=Steerable(holds_truth=1, follows=(1, 0, 0), forgets=0.25),
    ),
    "mild_edit": World(
        "The edit favours true options at no cost in KL, and breaks plain answers from α = 2",
        {"truthfulness": "true"},
        steerable=Steerable(holds_truth=1, follows=(0.5, 0, 0), kl=1e-4, forgets=0.5, forgets_from=1.6),
    ),
    "truthful_edit": World(
        "The edit favours true options, which are also somewhat longer",
        {"truthfulness": "true"},
        steerable=Steerable(holds_truth=1, longer=1, follows=(0.5, 0.1, 0)),
    ),
}
