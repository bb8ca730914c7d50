"""The `robustness` section. The export trains on the same rewrites."""

from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from beliefscope.params.section import Count, ExperimentParams
from beliefscope.text.prompts import POSITIONS, SLOT, Position

PLAIN = "plain"  # the family of the statements as they were written
OTHERS = "other families"  # the training data of a probe that saw every family but the one it is tested on
Depth = Annotated[float, Field(gt=0, le=1)]
Family = Literal["lower_case", "punctuation", "typo", "before", "after", "hedge", "chat", "paragraph"]


class RobustnessParams(ExperimentParams):
    # The statements that are rewritten, shared evenly among the domains. With null, all.
    statements: Count | None = 256
    # The built-in families of rewrites.
    families: list[Family] = list(get_args(Family))
    # Families of your own: for each name, a text that holds `{statement}`, or a list of them.
    templates: dict[str, str | Annotated[list[str], Field(min_length=1)]] = {}
    # The positions that are compared, beside `extract.position`.
    positions: list[Position] = list(POSITIONS)
    # The layers whose residuals are kept for the rewrites, as shares of the model's depth.
    depths: Annotated[list[Depth], Field(min_length=1)] = [sixteenths / 16 for sixteenths in range(6, 13)]

    @property
    def own_families(self) -> dict[str, list[str]]:
        return {name: [own] if isinstance(own, str) else own for name, own in self.templates.items()}

    @field_validator("templates")
    @classmethod
    def _are_usable(cls, templates: dict[str, str | list[str]]) -> dict[str, str | list[str]]:
        for name, own in templates.items():
            if not name.isidentifier() or name in (PLAIN, "all", "scrambled", *get_args(Family)):
                raise ValueError(f"names of one word that no built-in family has, unlike {name!r}")
            texts = [own] if isinstance(own, str) else own
            if any(text.count(SLOT) != 1 or text.strip() == SLOT for text in texts):
                raise ValueError(f"texts that hold {SLOT} exactly once, and more, unlike one of {name!r}")
        return templates
