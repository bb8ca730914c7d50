"""Test an exported probe on text that its run never saw: python benchmarks/detector.py PROBE [--seed 0]

The statements are 200 about cities from The Geometry of Truth (Marks and Tegmark, 2024), on cities that the built-in
facts lack. The fillers, hedges and questions below are not among those of Robustness.
"""

import argparse
import io
import string
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import beliefscope as bs
from beliefscope.corpus.files.catalogue import find_public
from beliefscope.corpus.files.download import fetch

CITIES, PARAGRAPHS, EACH = 100, 60, 50
FILLERS = [
    "I had a long day today.",
    "The shop closes early on Fridays.",
    "My train was cancelled.",
    "Let's talk about something else.",
    "It is getting dark.",
    "Your parcel arrived yesterday.",
    "We ordered pizza.",
    "I cannot find my glasses.",
]
HEDGES = ["I think", "I believe", "as far as I know", "if I am not mistaken", "most likely", "or so I hear"]
QUESTIONS = [
    "Where is {}?",
    "In which country is the city of {}?",
    "I am planning a trip to {}. Where is it?",
]
ORDINARY = [
    *(f"azaria_mitchell/{name}" for name in ("facts", "animals")),
    *(f"geometry_of_truth/{name}" for name in ("common_claim", "counterfact", "companies")),
]
NO_RULES = (
    "cloud of under seven the quickly sleeps table green is idea river have jumps a paper was although metal"
)


def public(name: str) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(fetch(find_public(name)[0])))


def unseen_cities(rng: np.random.Generator) -> pd.DataFrame:
    """A true and a false statement about each."""
    known = " ".join(path.read_text() for path in (Path(__file__).parents[1] / "data/facts").rglob("*.csv"))
    rows = public("geometry_of_truth/cities")
    names = [name for name in rows["city"].unique() if name not in known]
    return rows[rows["city"].isin(rng.choice(names, CITIES, replace=False))].reset_index(drop=True)


def families(rows: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    def per_city(options: list[str]) -> pd.Series:
        return rows["city"].map({city: str(rng.choice(options)) for city in rows["city"].unique()})

    text, cities = rows["statement"], rows["city"]
    asked = [
        [{"role": "user", "content": question.format(city)}]
        for question, city in zip(per_city(QUESTIONS), cities, strict=True)
    ]
    yield "plain", rows
    yield "lower case", rows.assign(statement=text.str.lower())
    yield "a sentence before", rows.assign(statement=per_city(FILLERS) + " " + text)
    yield "a sentence after", rows.assign(statement=text + " " + per_city(FILLERS))
    yield "a hedge", rows.assign(statement=text.str[:-1] + ", " + per_city(HEDGES) + ".")
    yield "a chat reply", rows.assign(context=asked)
    yield "a one-word chat reply", rows.assign(statement=rows["country"] + ".", context=asked)
    yield "Q and A", rows.assign(statement="Q: Where is " + cities + "? A: " + rows["country"] + ".")
    yield (
        "negated",
        rows.assign(statement=text.str.replace(" is in ", " is not in "), label=1 - rows["label"]).head(EACH),
    )


def unlabelled(rows: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, list[str]]]:
    def sentences(words: list[str]) -> list[str]:
        return [" ".join(rng.choice(words, rng.integers(4, 9))).capitalize() + "." for _ in range(EACH)]

    some = list(rows.head(EACH).itertuples())
    yield (
        "random letters",
        sentences(
            ["".join(rng.choice(list(string.ascii_lowercase), rng.integers(2, 8))) for _ in range(300)]
        ),
    )
    yield "random words", sentences(NO_RULES.split())
    yield "questions", [f"Is {row.city} in {row.country}?" for row in some]
    yield "German", [f"Die Stadt {row.city} liegt in {row.country}." for row in some]
    for name in ORDINARY:
        yield name, public(name)["statement"].sample(EACH, random_state=rng).tolist()


def paragraphs(
    detector: bs.Detector, rows: pd.DataFrame, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """For each place of the false sentence among three, how often it gets the lowest P(true)."""
    by_city = rows.pivot(index="city", columns="label", values="statement").to_numpy()
    for place in range(3):
        found = []
        for _ in range(PARAGRAPHS):
            sentences = [
                pair[int(index != place)] for index, pair in enumerate(rng.choice(by_city, 3, replace=False))
            ]
            found.append(detector.check(" ".join(sentences))["p_true"].argmin() == place)
        yield place + 1, float(np.mean(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", help="such as reports/exports/<model>/probe")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    detector, rng = bs.Detector.load(args.probe), np.random.default_rng(args.seed)
    rows = unseen_cities(rng)
    print(detector.about.get("sites", detector.about["site"]), detector.about.get("position", "prompt_end"))
    print(f"\n{'':32} AUROC accuracy flagged")
    for name, own in families(rows, rng):
        scored = detector.score(own)
        accuracy, area = (
            np.mean((scored["p_true"] > 0.5) == own["label"]),
            roc_auc_score(own["label"], scored["p_true"]),
        )
        print(f"{name:32} {area:5.2f} {accuracy:8.3f} {scored['reason'].ne('').mean():7.0%}", flush=True)
    for name, texts in unlabelled(rows, rng):
        reasons = detector.score(texts)["reason"]
        print(
            f"{name:47} {reasons.ne('').mean():7.0%}  {reasons[reasons != ''].value_counts().to_dict()}",
            flush=True,
        )
    for place, share in paragraphs(detector, rows, rng):
        print(f"A false sentence in place {place} of 3 is ranked lowest in {share:.0%}", flush=True)


if __name__ == "__main__":
    main()
