"""Read and validate the whole of params.yaml. This module holds no value that a result depends on."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from beliefscope.errors import InputError
from beliefscope.params.accuracy import AccuracyParams, ProbeParams
from beliefscope.params.certainty import CertaintyParams
from beliefscope.params.coherence import LogicParams, ProbabilityParams, UniformityParams
from beliefscope.params.corpus import AugmentParams, Dataset, SplitParams
from beliefscope.params.export import ExportParams
from beliefscope.params.models import ExtractParams, ModelName, ModelOptions, Prompts, Runtime
from beliefscope.params.section import Experiment, Section
from beliefscope.params.use import SteerParams, UseParams


class Params(Section):
    version: Literal[1] = 1
    models: Annotated[list[ModelName], Field(min_length=1)]
    model_options: dict[str, ModelOptions] = {}
    datasets: Annotated[list[Dataset], Field(min_length=1)]
    augment: AugmentParams = AugmentParams()
    splits: SplitParams = SplitParams()
    prompts: Prompts = Prompts()
    extract: ExtractParams = ExtractParams()
    runtime: Runtime = Runtime()
    probe: ProbeParams = ProbeParams()
    accuracy: AccuracyParams = AccuracyParams()
    use: UseParams = UseParams()
    steer: SteerParams = SteerParams()
    logic: LogicParams = LogicParams()
    probability: ProbabilityParams = ProbabilityParams()
    uniformity: UniformityParams = UniformityParams()
    certainty: CertaintyParams = CertaintyParams()
    export: ExportParams = ExportParams()

    def options(self, model: str) -> ModelOptions:
        return self.model_options.get(model, ModelOptions())

    @property
    def experiments(self) -> dict[str, Experiment]:
        return {name: section for name, section in self if isinstance(section, Experiment)}

    @model_validator(mode="after")
    def _models_agree(self) -> Self:
        if len({PurePath(model) for model in self.models}) < len(self.models):
            raise ValueError(f"models is {self.models}; allowed: each model once")
        for outer, inner in permutations(self.models, 2):
            if PurePath(inner).is_relative_to(outer):
                raise ValueError(
                    f"models has {inner!r} inside {outer!r}; allowed: names whose result folders do not nest. "
                    "Give the inner one a label, with its path as `source` in model_options"
                )
        for name in self.model_options:
            if name not in self.models:
                raise ValueError(f"model_options has the key {name!r}; allowed: the names in models")
        for key, section in self.experiments.items():
            if isinstance(section.enabled, list) and (unknown := set(section.enabled) - set(self.models)):
                raise ValueError(f"{key}.enabled has {min(unknown)!r}; allowed: the names in models")
        return self


def load_params(path: Path = Path("params.yaml")) -> Params:
    try:
        raw = YAML(typ="safe", pure=True).load(path.read_text(encoding="utf-8-sig"))  # YAML 1.2, as in DVC
    except FileNotFoundError:
        raise InputError(f"There is no {path} here. Run this in a workspace.") from None
    except (YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    return validate(raw, str(path))


def validate(raw: Any, source: str) -> Params:
    try:
        return Params.model_validate(raw)
    except ValidationError as error:
        raise InputError("\n".join(f"{source}: {line}" for line in _explain(error, raw))) from None


def _explain(error: ValidationError, raw: Any) -> Iterator[str]:
    """One line per key. Pydantic gives one error for each branch of a union, so they are joined."""
    allowed: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    values: dict[tuple[Any, ...], Any] = {}
    for fault in error.errors():
        key, value = _follow(fault["loc"], raw)
        if fault["type"] == "missing":
            key, value = (*key, fault["loc"][-1]), None
        values[key] = value
        text = fault["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            known = _keys_at(key[:-1])
            close = difflib.get_close_matches(str(key[-1]), known, n=1)
            text = f"the keys {', '.join(known)}" + (f". Did you mean {close[0]}?" if close else "")
        elif fault["type"] == "model_type":
            text = f"a mapping of {', '.join(_keys_at(key))}"
        elif fault["type"] == "missing":
            text = "any valid value, but it must be given"
        allowed[key].append(text.replace("a valid ", "a ").replace("a integer", "an integer"))
    for key, texts in allowed.items():
        if any(other != key and other[: len(key)] == key for other in allowed):
            continue  # a deeper error is the more exact one
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        shown = json.dumps(values[key], ensure_ascii=False, default=str)
        choices = ", or ".join(dict.fromkeys(texts))
        yield f"{name} is {shown}; allowed: {choices}" if key else choices


def _follow(location: tuple[Any, ...], raw: Any) -> tuple[tuple[Any, ...], Any]:
    """The parts of a pydantic location that are in the file, without the names of union branches."""
    key = []
    for part in location:
        if (isinstance(raw, dict) and part in raw) or (isinstance(raw, list) and isinstance(part, int)):
            key.append(part)
            raw = raw[part]
    return tuple(key), raw


def _keys_at(key: tuple[Any, ...]) -> list[str]:
    section: type[BaseModel] = Params
    for part in key:
        if part in section.model_fields:
            section = next(sections_in(section.model_fields[part].annotation), section)
    return list(section.model_fields)


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The section classes that a field's type mentions."""
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)
