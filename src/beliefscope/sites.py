"""Places in a model, and vectors to add there."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from numpy.typing import ArrayLike

Kind = Literal["residual", "heads"]
KINDS: tuple[Kind, ...] = ("residual", "heads")


@dataclass(frozen=True)
class Site:
    """The output of layer `layer` or, given `head`, that head's slice of the input to the output projection.

    Both count from 0.
    """

    layer: int
    head: int | None = None

    @property
    def kind(self) -> Kind:
        return "residual" if self.head is None else "heads"

    def __str__(self) -> str:
        return f"layer {self.layer}" if self.head is None else f"head {self.layer}.{self.head}"


@dataclass(frozen=True, eq=False)
class Intervention:
    """Vectors added at sites: on a prompt's last token, or on all its tokens with `every_position`."""

    vectors: Mapping[Site, ArrayLike]
    _: KW_ONLY
    every_position: bool = False
