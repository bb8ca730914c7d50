"""Places in a model, and the edits to make there."""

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
class Scale:
    """x ← x + (factor − 1) · ((x − centre) · u) · u, where u is `direction` at unit length.

    A factor of 0 removes the component along the direction, and one above 1 amplifies it.
    """

    direction: ArrayLike
    factor: float
    centre: ArrayLike


@dataclass(frozen=True, eq=False)
class Intervention:
    """At each site, a vector to add or a `Scale`. It edits a prompt's last token, or all with `every_position`."""

    vectors: Mapping[Site, ArrayLike | Scale]
    _: KW_ONLY
    every_position: bool = False
