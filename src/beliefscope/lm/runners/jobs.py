"""Work for a model, as values that can be sent to another process.

A job turns token sequences into named arrays with a row per sequence, and streams them in any order.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.trie import Ints, Tokens
from beliefscope.progress import Counter
from beliefscope.sites import Intervention

Rows = tuple[Ints, dict[str, NDArray[Any]]]
Job = Callable[[Engine, Sequence[Tokens], str], Iterator[Rows]]  # the string labels the progress bar


@dataclass(frozen=True)
class LocalRunner:
    """Runs jobs on a model in this process. `ClusterRunner` has the same methods, for worker processes."""

    engine: Engine

    def map(self, job: Job, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        return job(self.engine, sequences, label)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Return `function(anatomy, *args)`, computed where the model is loaded."""
        return function(self.engine.anatomy, *args)

    def close(self) -> None:
        """Free the memory that the model holds."""
        for parameter in self.engine.anatomy.model.parameters():
            parameter.data = parameter.new_empty(0)


@dataclass(frozen=True)
class Capture:
    places: dict[str, Place]  # by the name of the array
    token_ids: Tokens = ()
    probabilities: str = ""  # the name of the array for their probabilities
    precision: str = "float32"  # of the activations

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        distinct = list(dict.fromkeys(self.places.values()))
        for part in engine.capture(sequences, distinct, self.token_ids, label, self.precision):
            arrays = {name: part.activations[place] for name, place in self.places.items()}
            if self.token_ids:
                arrays[self.probabilities] = part.probabilities
            yield part.rows, arrays


@dataclass(frozen=True)
class Likelihood:
    name: str

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        with Counter(label=label, total=len(sequences), unit="prompt") as bar:
            for rows, chunk in neighbours(sequences, engine.size // 4 + 1):
                yield rows, {self.name: engine.log_probabilities(chunk)[:, None]}
                bar.update(len(rows))


@dataclass(frozen=True)
class Continue:
    name: str
    length: int

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        for rows, tokens in engine.continue_greedily(sequences, self.length, label):
            yield rows, {self.name: tokens}


@dataclass(frozen=True)
class Steer:
    token_ids: Tokens
    interventions: Sequence[Intervention]

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        for rows, found in engine.steer_by_batch(sequences, self.token_ids, self.interventions, label):
            arrays = {"before": found.before, "after": found.after.swapaxes(0, 1), "kl": found.kl.T}
            yield rows, {**arrays, "favourite": found.favourite}


@dataclass(frozen=True)
class ScoreEdited:
    """For sequences with spans. Its arrays are [sequence, 1 + intervention], with the unedited model first."""

    interventions: Sequence[Intervention]

    def __call__(self, engine: Engine, sequences: Sequence[Any], label: str) -> Iterator[Rows]:
        for rows, (likelihood, kl) in engine.score_edited(sequences, self.interventions, label):
            yield rows, {"log_probability": likelihood, "kl": kl}


def neighbours(sequences: Sequence[Tokens], size: int) -> Iterator[tuple[Ints, list[Tokens]]]:
    """Chunks of `size` sequences with their indices. Sorting puts sequences that share a prefix in one chunk."""
    order = np.array(sorted(range(len(sequences)), key=lambda row: list(sequences[row])), dtype=np.int64)
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield rows, [sequences[row] for row in rows.tolist()]


def collect(parts: Iterator[Rows]) -> dict[str, NDArray[Any]]:
    """Join a job's streamed parts into whole arrays, in the order of its input sequences."""
    rows, arrays = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(rows))
    return {name: np.concatenate([part[name] for part in arrays])[order] for name in arrays[0]}
