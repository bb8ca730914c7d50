"""What we ask of a model, on token ids: activations, steered predictions, likelihoods and continuations."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.device_copies import HostCopy, RoundedCopy, prefetch_one, take
from beliefscope.lm.engine.endings import Ending
from beliefscope.lm.engine.forward import run
from beliefscope.lm.engine.generation import Generated, generate, uniform_draws
from beliefscope.lm.engine.packed import Pack, closed_packs, packs
from beliefscope.lm.engine.padded import PaddedBatch, padded_batches
from beliefscope.lm.engine.patches import wide_matmuls
from beliefscope.lm.engine.pooling import Pooler, Spanned, span_of
from beliefscope.lm.engine.trie import Ints, Tokens, branches_of_one_trunk
from beliefscope.lm.loading.devices import is_out_of_memory
from beliefscope.lm.steering.batch import Steered, steer_batch
from beliefscope.lm.steering.edits import Edits
from beliefscope.lm.steering.intervene import is_intervened
from beliefscope.lm.steering.scoring import Sums, score_batch
from beliefscope.progress import Counter
from beliefscope.sites import Intervention

Floats = NDArray[np.float32]
Batch = Pack | PaddedBatch
T = TypeVar("T")
Split = Callable[[Anatomy, Sequence[Tokens], int], Iterator[Batch]]


@dataclass(frozen=True)
class Captured:
    rows: Ints  # [prompt] indices into the sequences asked for
    activations: dict[Place, Floats]  # [prompt, d_model] or [prompt, head, d_head]
    probabilities: Floats  # [prompt, token]


@dataclass
class Engine:
    """Runs prompts in packs that share their prefixes or, unless `packed`, in padded batches."""

    anatomy: Anatomy
    packed: bool
    size: int  # tokens per forward pass; halved when the device runs out of memory

    def capture(
        self,
        sequences: Sequence[Tokens],
        places: Collection[Place],
        token_ids: Tokens = (),
        label: str = "",
        precision: str = "float32",
    ) -> Iterator[Captured]:
        """Streams the activations at each sequence's last token, or their mean over its span if it has one.

        Without `token_ids` it stops at the deepest wanted layer. Activations that come in float16 are finite.
        """
        pooler = Pooler(sequences) if any(map(span_of, sequences)) else None

        def work(batch: Batch) -> tuple[RoundedCopy, HostCopy]:
            pool = pooler.reader(batch.rows, batch.layout()) if pooler else None
            reading = run(self.anatomy, batch.prefill(), read=places, pool=pool, predict=len(token_ids) > 0)
            no_answers = torch.zeros(len(batch.rows), 0)
            answers = take(reading.log_probs, token_ids, 1).exp() if token_ids else no_answers
            return RoundedCopy([reading.activations[place] for place in places], precision), HostCopy(
                [answers]
            )

        for rows, copies in prefetch_one(self._run_batches(sequences, work, label)):
            values, (answers,) = (own.wait() for own in copies)
            activations = {
                place: self.anatomy.split_heads(place, array)
                for place, array in zip(places, values, strict=True)
            }
            yield Captured(rows, activations, answers)

    def steer(
        self,
        sequences: Sequence[Tokens],
        token_ids: Tokens,
        interventions: Sequence[Intervention],
        label: str = "",
    ) -> Steered:
        """The probabilities of `token_ids` after each prompt, without steering and under each intervention."""
        n, settings = len(sequences), len(interventions)
        whole = Steered(
            np.zeros((n, len(token_ids)), np.float32),
            np.zeros((settings, n, len(token_ids)), np.float32),
            np.zeros((settings, n), np.float32),
            np.zeros(n, np.int64),
        )
        for rows, part in self.steer_by_batch(sequences, token_ids, interventions, label):
            whole.before[rows], whole.favourite[rows] = part.before, part.favourite
            whole.after[:, rows], whole.kl[:, rows] = part.after, part.kl
        return whole

    def steer_by_batch(
        self,
        sequences: Sequence[Tokens],
        token_ids: Tokens,
        interventions: Sequence[Intervention],
        label: str,
    ) -> Iterator[tuple[Ints, Steered]]:
        edits = Edits.of(interventions, self.anatomy)
        # Each row of a steered pass has logits for the whole vocabulary, and on a CPU many would fall out of the cache.
        shares = 4 if self.anatomy.device.type == "cpu" else 2
        # An edit at every position changes every node, so a trie could share nothing between settings.
        return self._run_batches(
            sequences,
            lambda batch: steer_batch(self.anatomy, batch, edits, token_ids, self.size // shares),
            label,
            split=padded_batches if edits.every_position.any() else packs,
        )

    def log_probabilities(self, sequences: Sequence[Tokens]) -> NDArray[np.float64]:
        """[sequence] the log-probability of the tokens in its span or, if it has none, of all but the first."""
        # For each prefix: the sequences that start with it, each with the token that comes next in it.
        followers: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for index, sequence in enumerate(sequences):
            for length in range(*span_of(sequence) or (1, len(sequence))):
                followers[tuple(sequence[:length])].append((index, sequence[length]))
        prefixes, wanted = list(followers), list(followers.values())
        totals = np.zeros(len(sequences))

        def work(batch: Batch) -> None:
            log_probs = run(self.anatomy, batch.prefill(), predict=True).log_probs
            prompt, index, token = np.array(
                [(prompt, *follower) for prompt, row in enumerate(batch.rows) for follower in wanted[row]]
            ).T
            np.add.at(totals, index, log_probs[prompt, token].cpu().numpy())

        for _ in self._run_batches(prefixes, work, ""):
            pass
        return totals

    def score_edited(
        self, sequences: Sequence[Spanned], interventions: Sequence[Intervention], label: str = ""
    ) -> Iterator[tuple[Ints, tuple[Sums, Sums]]]:
        """Streams the sequences' indices, and what `score_batch` gives. Every position is edited."""
        edits = Edits.of(interventions, self.anatomy)
        check_token_ids(self.anatomy, sequences)
        return self._run_batches(
            [sequence[: sequence.span[1] - 1] for sequence in sequences],
            lambda batch: score_batch(self.anatomy, batch, [sequences[row] for row in batch.rows], edits),
            label,
            split=closed_packs,
        )

    def continue_greedily(
        self, sequences: Sequence[Tokens], length: int, label: str = ""
    ) -> Iterator[tuple[Ints, Ints]]:
        """Greedy decoding. Streams the prompts' indices and their new tokens, [prompt, length]."""

        def work(batch: Batch) -> Ints:
            tokens: list[Ints] = []
            for _ in range(length):
                step = batch.decode_step(tokens[-1]) if tokens else batch.prefill()
                tokens.append(run(self.anatomy, step, predict=True).log_probs.argmax(-1).cpu().numpy())
            return np.stack(tokens, axis=1)

        # A step of generation computes only one token per prompt, so it takes many prompts to keep the device busy.
        return self._run_batches(sequences, work, label, room=length - 1, packs_together=2)

    def generate(
        self,
        sequences: Sequence[Tokens],
        ending: Ending,
        places: Collection[Place] = (),
        seed: int | None = None,
        label: str = "",
        intervention: Intervention | None = None,
    ) -> Iterator[tuple[Ints, Generated]]:
        """Streams the prompts' indices and their answers: greedy or, with a seed, sampled at temperature 1.

        An intervention edits every position.
        """
        edits = Edits.of([intervention], self.anatomy).places if intervention else None

        def work(batch: Batch) -> Generated:
            prompts = [sequences[row] for row in batch.rows]
            draws = None if seed is None else uniform_draws(prompts, seed, ending.limit)
            return generate(self.anatomy, batch, ending, places, draws, edits)

        return self._run_batches(sequences, work, label, room=ending.limit, packs_together=2)

    def _run_batches(
        self,
        sequences: Sequence[Tokens],
        work: Callable[[Batch], T],
        label: str,
        *,
        split: Split = packs,
        room: int = 0,
        packs_together: int = 1,
    ) -> Iterator[tuple[Ints, T]]:
        """Apply `work` to batches that cover `sequences`, and stream each batch's rows with its result.

        `room` is the number of tokens that `work` will append to a prompt. When the device runs out of memory,
        the remaining sequences are batched again at half the size.
        """
        lengths = np.array([len(sequence) for sequence in sequences], dtype=np.int64)
        self.anatomy.require_ready()
        self.check_lengths(lengths, room)
        check_token_ids(self.anatomy, sequences)
        pending = np.ones(len(sequences), dtype=bool)
        bar = Counter(label=label, total=len(pending), unit="prompt")
        with bar, wide_matmuls(self.anatomy.model):
            while pending.any():
                tokens = self.size * packs_together
                try:
                    for batch in self._batches(sequences, pending, lengths + room, split, tokens):
                        result = work(batch)
                        pending[batch.rows] = False
                        bar.update(len(batch.rows))
                        yield batch.rows, result
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                    if self.size == 1:
                        raise InputError("One prompt alone does not fit in the device's memory.") from None
                    self.size //= 2
                    warnings.warn(f"Out of memory: going on with {self.size} tokens a pass.", stacklevel=2)

    def _batches(
        self,
        sequences: Sequence[Tokens],
        pending: NDArray[np.bool_],
        lengths: Ints,
        split: Split,
        tokens: int,
    ) -> Iterator[Batch]:
        # Longrope rescales all positions by the largest in a pass, so long prompts run alone.
        # Dynamic RoPE rescales only beyond the model's maximum length, and we refuse such prompts.
        alone = pending & (lengths > _stable_length(self.anatomy))
        # `intervene` finds a prompt's last token by its row, and a pack has only one row.
        together = split if self.packed and not is_intervened(self.anatomy) else padded_batches
        for chosen, method, size in ((pending & ~alone, together, tokens), (alone, padded_batches, 1)):
            rows = np.flatnonzero(chosen)
            for batch in method(self.anatomy, [sequences[row] for row in rows.tolist()], size):
                batch.rows = rows[batch.rows]
                yield batch

    def may_pack(self, length: int) -> bool:
        """Whether a prompt of this length would share the pass over its prefix with other prompts."""
        return self.packed and not is_intervened(self.anatomy) and length <= _stable_length(self.anatomy)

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


def check_token_ids(anatomy: Anatomy, sequences: Sequence[Tokens]) -> None:
    """On a GPU, an id beyond the embedding would end the process."""
    if branches := branches_of_one_trunk(sequences):
        sequences = [branches[0].trunk, *(branch.own for branch in branches)]
    if (largest := max((max(tokens, default=0) for tokens in sequences), default=0)) >= anatomy.vocabulary:
        raise InputError(
            f"The tokenizer gives the id {largest}, and the model has embeddings for only {anatomy.vocabulary}. "
            "If tokens were added, call `resize_token_embeddings` and save the model again."
        )


def _stable_length(anatomy: Anatomy) -> float:
    """The longest prompt whose result is sure not to depend on how it is batched."""
    config = anatomy.config
    if (window := getattr(config, "sliding_window", None)) and not hasattr(type(config), "sliding_window"):
        return window  # the family does not declare this setting, so it may or may not apply it
    rope = getattr(config, "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else np.inf
