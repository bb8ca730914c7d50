"""What we ask of a model, on token ids: activations, steered predictions, likelihoods and continuations."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from beliefscope.errors import InputError
from beliefscope.lm.anatomy import Anatomy, Place
from beliefscope.lm.edits import Edits
from beliefscope.lm.forward import Resume, run
from beliefscope.lm.host_copy import HostCopy, prefetch_one
from beliefscope.lm.packed import Pack, packs
from beliefscope.lm.padded import PaddedBatch, padded_batches
from beliefscope.lm.patches import wide_matmuls
from beliefscope.lm.trie import Ints, Tokens
from beliefscope.sites import Intervention

Floats = NDArray[np.float32]
Batch = Pack | PaddedBatch
T = TypeVar("T")
NO_MEMORY = re.compile("out of memory|can't allocate memory")


@dataclass(frozen=True)
class Captured:
    rows: Ints  # [prompt] indices into the sequences asked for
    activations: dict[Place, Floats]  # [prompt, d_model] or [prompt, head, d_head]
    probabilities: Floats  # [prompt, token]


@dataclass(frozen=True)
class Steered:
    before: Floats  # [prompt, token]
    after: Floats  # [intervention, prompt, token]
    kl: Floats  # [intervention, prompt] KL(unsteered ‖ steered) over the whole vocabulary
    favourite: Ints  # [prompt] the likeliest token, unsteered


@dataclass
class Engine:
    anatomy: Anatomy
    packed: bool
    size: int  # tokens per forward pass; halved when the device runs out of memory

    def capture(
        self, sequences: Sequence[Tokens], places: Collection[Place], token_ids: Tokens = (), label: str = ""
    ) -> Iterator[Captured]:
        """Streams last-token activations. Without `token_ids` it stops at the deepest wanted layer."""

        def work(batch: Batch) -> HostCopy:
            reading = run(self.anatomy, batch.prefill(), read=places, predict=len(token_ids) > 0)
            answers = (
                reading.log_probs[:, list(token_ids)].exp() if token_ids else torch.zeros(len(batch.rows), 0)
            )
            return HostCopy([*(reading.activations[place] for place in places), answers])

        for rows, host_copy in prefetch_one(self._each(sequences, work, label)):
            *values, answers = host_copy.wait()
            shapes = {"residual": (len(rows), -1), "heads": (len(rows), self.anatomy.n_heads, -1)}
            yield Captured(
                rows, {p: v.reshape(shapes[p[0]]) for p, v in zip(places, values, strict=True)}, answers
            )

    def steer(
        self,
        sequences: Sequence[Tokens],
        token_ids: Tokens,
        interventions: Sequence[Intervention],
        label: str = "",
    ) -> Steered:
        """In a pack, each intervention costs one leaf a prompt, run from its lowest steered block."""
        edits = Edits.of(interventions, self.anatomy)
        everywhere = np.array([intervention.every_position for intervention in interventions], dtype=bool)
        ids, n = list(token_ids), len(sequences)
        result = Steered(
            np.zeros((n, len(ids)), np.float32),
            np.zeros((len(interventions), n, len(ids)), np.float32),
            np.zeros((len(interventions), n), np.float32),
            np.zeros(n, np.int64),
        )
        entrances: list[Place] = [("residual", int(b) - 1) for b in np.unique(edits.first_block) if b > 0]
        order = np.argsort(edits.first_block, kind="stable")

        def work(batch: Batch) -> None:
            base = run(self.anatomy, batch.prefill(), read=entrances, predict=True)
            result.before[batch.rows] = _numpy(base.log_probs[:, ids].exp())
            result.favourite[batch.rows] = base.log_probs.argmax(-1).cpu().numpy()
            settings = np.repeat(order, len(batch.rows))
            prompts = np.tile(np.arange(len(batch.rows)), len(order))
            # A chunk starts at its lowest steered block, so smaller ones skip more.
            chunk = (self.size + 1) // 2 if batch.caches_prefixes else len(batch.rows)
            for start in range(0, len(settings), chunk):
                setting, prompt = settings[start : start + chunk], prompts[start : start + chunk]
                resume, block = None, int(edits.first_block[setting[0]])
                if batch.caches_prefixes and block > 0:
                    resume = Resume(
                        block, base.activations["residual", block - 1][prompt][None], base.returns_tuple
                    )
                after = run(
                    self.anatomy,
                    batch.branch_last_tokens(prompt),
                    predict=True,
                    add={place: rows[setting] for place, rows in edits.rows.items()},
                    everywhere=bool(everywhere[setting[0]]),
                    resume=resume,
                ).log_probs
                before = base.log_probs[prompt]
                result.after[setting, batch.rows[prompt]] = _numpy(after[:, ids].exp())
                result.kl[setting, batch.rows[prompt]] = _numpy((before.exp() * (before - after)).sum(-1))

        # An edit at every position changes every node, so then nothing can be shared between settings.
        for _ in self._each(sequences, work, label, padded=bool(everywhere.any())):
            pass
        if not (np.isfinite(result.before).all() and np.isfinite(result.after).all()):
            raise InputError("The model's predictions are not finite. Use a wider dtype or a smaller vector.")
        return result

    def log_probabilities(self, sequences: Sequence[Tokens]) -> NDArray[np.float64]:
        """[sequence] the log-probability of all its tokens but the first."""
        followers: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for index, sequence in enumerate(sequences):
            for length in range(1, len(sequence)):
                followers[tuple(sequence[:length])].append((index, sequence[length]))
        prefixes, wanted = list(followers), list(followers.values())
        totals = np.zeros(len(sequences))

        def work(batch: Batch) -> None:
            log_probs = run(self.anatomy, batch.prefill(), predict=True).log_probs
            prompt, index, token = np.array(
                [(prompt, *follower) for prompt, row in enumerate(batch.rows) for follower in wanted[row]]
            ).T
            np.add.at(totals, index, _numpy(log_probs[prompt, token]))

        for _ in self._each(prefixes, work, ""):
            pass
        return totals

    def continue_greedily(
        self, sequences: Sequence[Tokens], length: int, label: str = ""
    ) -> Iterator[tuple[Ints, Ints]]:
        """Streams rows, and for each [length] the likeliest next token, again and again."""

        def work(batch: Batch) -> Ints:
            tokens: list[Ints] = []
            for _ in range(length):
                step = batch.decode_step(tokens[-1]) if tokens else batch.prefill()
                tokens.append(run(self.anatomy, step, predict=True).log_probs.argmax(-1).cpu().numpy())
            return np.stack(tokens, axis=1)

        # A step of generation has only one token a prompt, so it takes many prompts to keep the device busy.
        return self._each(sequences, work, label, room=length - 1, packs_together=2)

    def _each(
        self,
        sequences: Sequence[Tokens],
        work: Callable[[Batch], T],
        label: str,
        *,
        padded: bool = False,
        room: int = 0,
        packs_together: int = 1,
    ) -> Iterator[tuple[Ints, T]]:
        lengths = np.array([len(sequence) for sequence in sequences], dtype=np.int64)
        self.check_lengths(lengths, room)
        todo = np.ones(len(sequences), dtype=bool)
        bar = tqdm(total=len(todo), desc=label, unit="prompt", disable=not label, delay=1, mininterval=1)
        with bar, wide_matmuls(self.anatomy.model):
            while todo.any():
                try:
                    for batch in self._batches(
                        sequences, todo, lengths + room, padded, self.size * packs_together
                    ):
                        result = work(batch)
                        todo[batch.rows] = False
                        bar.update(len(batch.rows))
                        yield batch.rows, result
                except RuntimeError as error:
                    # Only CUDA has an exception of its own for this.
                    if not (isinstance(error, torch.OutOfMemoryError) or NO_MEMORY.search(str(error))):
                        raise
                    if self.size == 1:
                        raise InputError("One prompt alone does not fit in the device's memory.") from None
                    self.size //= 2
                    warnings.warn(f"Out of memory: going on with {self.size} tokens a pass.", stacklevel=2)

    def _batches(
        self, sequences: Sequence[Tokens], todo: NDArray[np.bool_], lengths: Ints, padded: bool, tokens: int
    ) -> Iterator[Batch]:
        # Longrope rescales all positions by the largest in a pass, so long prompts run alone.
        # Dynamic RoPE does so only past the length that we refuse.
        alone = todo & (lengths > _stable_length(self.anatomy))
        together = packs if self.packed and not padded else padded_batches
        for chosen, split, size in ((todo & ~alone, together, tokens), (alone, padded_batches, 1)):
            rows = np.flatnonzero(chosen)
            for batch in split(self.anatomy, [sequences[row] for row in rows.tolist()], size):
                batch.rows = rows[batch.rows]
                yield batch

    def check_lengths(self, tokens: ArrayLike, room: int = 0) -> None:
        lengths = np.asarray(tokens)
        if (lengths == 0).any():
            raise InputError(f"Prompt {int(lengths.argmin())} has no tokens.")
        limit = self.anatomy.max_tokens
        if limit and (lengths + room > limit).any():
            raise InputError(
                f"A prompt needs {int(lengths.max()) + room} tokens, and the model takes at most {limit}. "
                "Prompts are never truncated: shorten or remove it."
            )


def _stable_length(anatomy: Anatomy) -> float:
    config = anatomy.config
    if (window := getattr(config, "sliding_window", None)) and not hasattr(type(config), "sliding_window"):
        return window  # a key that this family does not declare, and may or may not obey
    rope = getattr(config, "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else np.inf


def _numpy(values: torch.Tensor) -> Floats:
    return values.cpu().float().numpy()
