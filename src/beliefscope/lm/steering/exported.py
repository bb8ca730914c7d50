"""An exported edit knows the weights and the prompt that it was fitted on, and refuses others."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.steering.weight_digests import has_weights
from beliefscope.sites import Intervention
from beliefscope.text.prompts import SLOT

IF_MEANT = "If you mean to use it so, load it with `force=True`."
UNLIKE_STATEMENTS = ("A b.", "7 c", "“d”?")  # what their prompts share is the template


@dataclass(frozen=True)
class FittedPrompt:
    """A component's centre is the mean activation at this prompt's last token. Anywhere else, scaling breaks the model."""

    template: str
    chat_template: bool | str

    def checker(self, tokenizer: Any) -> Callable[[Iterable[Tokens]], None]:
        """A function that refuses any sequence that is not this prompt, up to the token at which the model answers."""
        samples = Encoder(tokenizer, self.chat_template).encode(self.template, UNLIKE_STATEMENTS, chat=True)
        texts = [tokenizer.decode(tokens) for tokens in samples]
        ending = texts[0]
        while not all(text.endswith(ending) for text in texts):
            ending = ending[1:]
        instruction = "".join(self.template.partition(SLOT)[0].split())

        def check(sequences: Iterable[Tokens]) -> None:
            for text in map(tokenizer.decode, map(list, sequences)):
                ends_there = text.endswith(ending) and (
                    not ending or text.count(ending) == texts[0].count(ending)
                )
                if not ends_there or instruction not in "".join(text.split()):
                    where = ", as the user's turn in the chat template" if self.chat_template else ""
                    raise InputError(
                        f"This edit was fitted at the last token of the prompt {self.template!r}{where}. It would break "
                        f"the model on {text[-60:]!r}. For free text, use `load_steering`. {IF_MEANT}"
                    )

        return check


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportedIntervention(Intervention):
    model: str
    dtype: str
    weights: Mapping[str, str]  # from `weight_digests`. Version 1 exports have none
    prompt: FittedPrompt | None = None  # if it holds only there


def require_own_weights(anatomy: Anatomy, interventions: Sequence[Intervention]) -> None:
    """An export without digests can tell only that the name differs, which a renamed folder's does too."""
    exported = {(i.model, str(i.weights)): i for i in interventions if isinstance(i, ExportedIntervention)}
    for made in exported.values():
        found = f"These directions were found in {made.model}, and this model has"
        if made.weights and not has_weights(anatomy, made.weights, made.dtype):
            raise InputError(f"{found} other weights. They may mean nothing in it. {IF_MEANT}")
        if not made.weights and PurePath(anatomy.model.name_or_path).name != PurePath(made.model).name:
            warnings.warn(f"{found} another name. They may mean nothing in it.", stacklevel=3)
