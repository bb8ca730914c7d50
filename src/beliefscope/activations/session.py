"""One model in a workspace. Its tokenizer and weights load only when something needs them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from beliefscope.activations.checkpoints import Checkpoints
from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.greedy import end_tokens
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.model import LanguageModel, start_engine
from beliefscope.lm.runners.cluster import ClusterRunner, Replica
from beliefscope.lm.runners.jobs import Job, LocalRunner, Rows
from beliefscope.params.file import Params
from beliefscope.text.context import Statement, text_of
from beliefscope.workspace.files import read_table
from beliefscope.workspace.layout import Workspace


@dataclass
class Session:
    workspace: Workspace
    params: Params
    name: str  # in params.yaml
    identity: Identity
    random_seed: int | None = None  # for the untrained architecture
    borrowed: LanguageModel | None = None  # the user's own object, if they have loaded the model themselves

    @classmethod
    def open(cls, workspace: Workspace, params: Params, model: str) -> Self:
        """A session for the model as the `identify` stage pinned it."""
        session = cls(workspace, params, model, Identity.read(workspace.identity(model)))
        session.located.verify()
        return session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def located(self) -> Identity:
        """The identity to load from. A folder's path is relative to the workspace, not to the current folder."""
        return self.identity.within(self.workspace.root)

    @cached_property
    def encoder(self) -> Encoder:
        tokenizer = self.borrowed.tokenizer if self.borrowed else load_tokenizer(self.located)
        settings = (
            self.borrowed.model.generation_config
            if self.borrowed
            else weights.load_generation_config(self.located)
        )
        return Encoder(tokenizer, self.params.options(self.name).chat_template, end_tokens(settings))

    @cached_property
    def weightless_model(self) -> Anatomy:
        """The model's shapes, without loading its weights."""
        return Anatomy.of(self.borrowed.model if self.borrowed else weights.load_weightless(self.located))

    @cached_property
    def answers(self) -> list[list[int]]:
        """The tokens that spell true, and those that spell false."""
        return [self.encoder.answer_tokens(word) for word in self.params.prompts.answers]

    @cached_property
    def runner(self) -> LocalRunner | ClusterRunner:
        runtime = self.params.runtime
        if self.borrowed:
            return LocalRunner(start_engine(self.borrowed.model, runtime.pack_size))
        replica = Replica(
            self.located, runtime.device, runtime.device_map, runtime.pack_size, self.random_seed
        )
        return ClusterRunner(replica, runtime.workers) if runtime.workers else replica.start()

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.workspace.checkpoints)

    def close(self) -> None:
        """Frees the devices for the next model. The user's own object is left alone."""
        runner = vars(self).pop("runner", None)
        if runner and not self.borrowed:
            runner.close()

    def require_room(
        self, statements: Sequence[Statement], sequences: Sequence[Tokens], room: int | np.ndarray = 0
    ) -> None:
        """Refuses a prompt that is too long for the model, once `room` more tokens have been generated."""
        lengths, limit = np.array(list(map(len, sequences))) + room, self.weightless_model.max_tokens
        if limit and (lengths > limit).any():
            longest = text_of(statements[int(lengths.argmax())])
            raise InputError(
                f"{self._origin(longest)}The prompt for {longest[:60]!r} needs {lengths.max()} tokens, and "
                f"{self.name} takes at most {limit}. Prompts are never truncated: shorten or remove it."
            )

    def _origin(self, text: str) -> str:
        """Names the dataset and row of the user's longest statement inside `text`, to start a message with."""
        if not self.workspace.own_rows.is_file():
            return ""
        rows = [
            row for row in read_table(self.workspace.own_rows).itertuples() if row.statement[1:-1] in text
        ]
        row = max(rows, key=lambda own: len(own.statement), default=None)
        return f"{row.dataset}, row {row.row}: " if row else ""

    def chats(self, prompt: str) -> bool:
        return self.encoder.chats(prompt in self.params.prompts.chat)

    def deferred(self, job: Job, label: str) -> Callable[[Sequence[Tokens]], Iterator[Rows]]:
        """A function that runs the job. The weights load only if it is called."""
        return lambda sequences: self.runner.map(job, sequences, label)

    def resumable(self, job: Job, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        """Runs the job. Batches that an earlier run of it finished are read from disk instead."""
        model = (self.identity.revision, self.identity.dtype, self.random_seed)
        return self.checkpoints.resumed(self.deferred(job, label), sequences, model, job)
