"""One model in a workspace. Its tokenizer and weights load only when something needs them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from beliefscope.lm import loading
from beliefscope.lm.anatomy import Anatomy
from beliefscope.lm.cluster import ClusterRunner, Replica
from beliefscope.lm.identity import Identity
from beliefscope.lm.jobs import Job, Rows, Runner
from beliefscope.lm.tokens import Encoder
from beliefscope.lm.trie import Tokens
from beliefscope.params.file import Params
from beliefscope.pipeline import layout


@dataclass
class Session:
    name: str  # in params.yaml
    identity: Identity
    params: Params
    random_seed: int | None = None  # for the untrained architecture
    follows: "Session | None" = None  # the session whose devices it takes over

    @classmethod
    def open(cls, params: Params, model: str) -> Self:
        identity = Identity.read(layout.identity(model))
        identity.verify()
        return cls(model, identity, params)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(loading.load_tokenizer(self.identity), self.params.options(self.name).chat_template)

    @cached_property
    def outline(self) -> Anatomy:
        return Anatomy.of(loading.load_outline(self.identity))

    @cached_property
    def answers(self) -> list[list[int]]:
        """The tokens that spell true, and those that spell false."""
        return [self.encoder.answer_tokens(word) for word in self.params.prompts.answers]

    @cached_property
    def runner(self) -> Runner:
        if self.follows and (earlier := vars(self.follows).pop("runner", None)):
            earlier.close()
        runtime = self.params.runtime
        replica = Replica(
            self.identity, runtime.device, runtime.device_map, runtime.pack_size, self.random_seed
        )
        return ClusterRunner(replica, runtime.workers) if runtime.workers else replica.start()

    def chats(self, prompt: str) -> bool:
        return self.encoder.chats(prompt in self.params.prompts.chat)

    def encode(self, prompt: str, statements: Sequence[str]) -> list[list[int]]:
        """Under one of the prompts of params.yaml, by its name."""
        return self.encoder.encode(getattr(self.params.prompts, prompt), statements, chat=self.chats(prompt))

    def doing(self, job: Job, label: str) -> Callable[[Sequence[Tokens]], Iterator[Rows]]:
        return lambda sequences: self.runner.map(job, sequences, label)
