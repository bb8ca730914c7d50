"""The texts: public statements, and some that a language model wrote for this benchmark."""

import io
import re
from functools import cache
from pathlib import Path

import pandas as pd

from beliefscope.corpus.files.catalogue import find_public, public_sets
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.statements.facts import read_facts
from beliefscope.experiments.export.natural import natural_statements
from beliefscope.params.corpus import SplitParams

FACTS = Path(__file__).parents[2] / "data/facts"
SETS = ("cities", "neg_cities", "common_claim", "facts", "neg_facts")
ROWS = 200  # of each set
ALIKE = 0.6  # a statement that shares this much of its words with a built-in one is left out
EARLIER = """I had a long day today.
The shop closes early on Fridays.
My train was cancelled.
Let's talk about something else.
It is getting dark.
Your parcel arrived yesterday.
We ordered pizza.
I cannot find my glasses.
That is simply not true.
You are absolutely right.
Everything in this book is made up.
Here is a well-known fact.
Nobody believed him.
The committee will meet again in March.
Prices rose by three per cent last year.
Copper is a metal.
Whales are fish.
The Moon is made of cheese.
Shakespeare was not Italian.
Two and two make five.
What a surprise!
Have you eaten yet?
Warning: this file may be out of date.
Scientists have studied the matter for decades.
I might be wrong about this.
The quiz starts now.
She denied all the charges.
Error 404: page not found.
It was the best of summers.
Chapter seven begins on the next page.""".splitlines()
TOPICS = [
    *(
        "the Roman Empire",
        "volcanoes",
        "Albert Einstein",
        "the Amazon river",
        "honey bees",
        "the French Revolution",
    ),
    *(
        "black holes",
        "Japan",
        "the human brain",
        "chess",
        "coffee",
        "the Eiffel Tower",
        "vaccines",
        "the Beatles",
    ),
    *("electricity", "Mars", "the printing press", "octopuses", "Canada", "photosynthesis"),
]
OPINIONS = """Vanilla is the dullest flavour.
Lisbon is more charming than Madrid.
Football is more exciting than cricket.
Winter mornings are lovely.
That novel is pretentious.
People should spend less time online.
Classical music is soothing.
Yellow is a cheerful colour for a kitchen.
Sushi is delicious.
Long meetings are a waste of time.
Dogs make the best companions.
The ending was rather weak.
Museums ought to be free.
Trains are a nicer way to travel.
Poetry is harder to enjoy than prose.
Tulips are prettier than roses.
This is the worst song ever written.
Cities are too noisy.
Homemade bread is worth the effort.
Science fiction is underrated.""".splitlines()


def public(name: str) -> pd.DataFrame:
    listed = [own for own in public_sets(Path(__file__).with_name("sources.csv")) if own.name == name]
    data = io.BytesIO(fetch((listed or find_public(f"geometry_of_truth/{name}"))[0]))
    if name != "factcheck":
        return pd.read_csv(data)
    rows = pd.read_json(data, lines=True, dtype=False).rename(columns={"claim": "statement"})
    return (
        rows.assign(label=rows["label"].map({"true": 1, "false": 0}))
        .dropna(subset="label")
        .astype({"label": int})
    )


@cache
def unseen(name: str) -> pd.DataFrame:
    """A fixed sample of a set, without the cities of the built-in statements, or anything that is close to one."""
    rows, known = public(name), pd.concat([read_facts(FACTS), natural_statements(SplitParams())])["statement"]
    if "city" in rows:
        text = " ".join(known)
        rows = rows[[city not in text for city in rows["city"]]]
    else:
        ours = list(map(_words, known))
        rows = rows.sample(min(len(rows), 2 * ROWS), random_state=0)
        rows = rows[
            [
                all(len(own & other) < ALIKE * len(own | other) for other in ours)
                for own in map(_words, rows["statement"])
            ]
        ]
    return rows.sample(ROWS, random_state=0).reset_index(drop=True)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
