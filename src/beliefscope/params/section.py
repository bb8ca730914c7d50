"""What every section of params.yaml has in common."""

from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Section(BaseModel):
    """Unknown keys are errors, and so are loose types such as `true` for a number."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class ExperimentParams(Section):
    """The section of one experiment."""

    enabled: bool | list[str] = True  # or the models to run it on

    def runs_on(self, model: str) -> bool:
        return self.enabled if isinstance(self.enabled, bool) else model in self.enabled


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The section classes that a field's type mentions."""
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)
