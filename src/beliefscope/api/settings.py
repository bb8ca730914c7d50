"""The params of one `audit` call: the defaults, with its arguments laid over them."""

import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.prompt_formats import FORMATS
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.file import Params, validate
from beliefscope.params.yaml_files import plain_data, yaml_text
from beliefscope.pipeline.params_file import default_document, overlay, reset
from beliefscope.probes.descriptions import describe, portability_fault
from beliefscope.workspace.files import fresh
from beliefscope.workspace.layout import Workspace

Key = tuple[str, ...]


class Settings:
    """The document that becomes params.yaml. A classifier given as an object is described there, and used as it is."""

    def __init__(self, experiments: Mapping[str, Experiment]) -> None:
        self._experiments = experiments
        self._document = default_document(experiments)
        self._classifiers: dict[Key, Any] = {}

    def apply_arguments(
        self,
        datasets: list[Any],
        has_own_data: bool,
        changes: Mapping[str, Any],
        only: Sequence[str] | None,
    ) -> None:
        augment = changes.get("augment")
        is_capped = isinstance(augment, Mapping) and isinstance(augment.get("per_domain"), int)
        if has_own_data and not is_capped:
            self.update({"accuracy": {"answer_formats": list(FORMATS)}})
        self.update({"datasets": datasets})
        # An experiment that is off by default is asked for by naming it, or by setting any of its params.
        asked = set(changes) if only is None else set(only)
        for name, experiment in self._experiments.items():
            if name in asked and experiment.is_off_by_default:
                self.update({name: {"enabled": True}})
        self.update(changes)
        if only is not None:
            self.update(self._switches(only, changes))

    def update(self, changes: Mapping[str, Any]) -> None:
        overlay(self._document, self._storable(changes, ()))

    def validated(self) -> Params:
        raw = plain_data(self._document)
        for (*path, last), classifier in self._classifiers.items():
            section = raw
            for name in path:
                section = section[name]
            section[last] = classifier
        return validate(raw, "params", self._experiments)

    def pin(self, identities: Mapping[str, Identity]) -> None:
        """Records each hub model's commit, so that `dvc repro` finds its activations even after the hub has moved on."""
        pins = {
            name: {"revision": found.revision} for name, found in identities.items() if not found.is_folder
        }
        self.update({"model_options": pins})

    def write(self, draft: Workspace) -> Params:
        params = self.validated()
        fresh(draft.params).write_bytes(yaml_text(self._document).encode())
        return params

    def portability_warnings(self) -> list[str]:
        """One for each classifier that params.yaml cannot describe in full."""
        return [
            f"`dvc repro` will not be able to rebuild {'.'.join(key)}: {fault}. For that, define "
            "it in a file, and add the file as a plugin."
            for key, classifier in self._classifiers.items()
            if (fault := portability_fault(describe(classifier)))
        ]

    def unrecorded_sections(self) -> set[str]:
        """Those with a classifier that no record can tell from another: its code is the user's, and in no plugin."""
        return {
            key[0]
            for key, classifier in self._classifiers.items()
            if portability_fault(described := describe(classifier))
            or any(map(_is_loose, _modules(described)))
        }

    def section(self, key: str) -> Any:
        return plain_data(self._document)[key]

    def replace(self, key: str, section: Mapping[str, Any]) -> None:
        """Unlike `update`, it also removes the keys that `section` lacks."""
        reset(self._document[key], section)
        overlay(self._document[key], section)

    def _switches(self, only: Sequence[str], changes: Mapping[str, Any]) -> dict[str, Any]:
        """Switches off what is neither named nor needed. What is named keeps any list of models in `changes`."""
        if not only or any(name not in self._experiments for name in only):
            raise InputError(f"only is {list(only)}; allowed: some of {', '.join(self._experiments)}.")
        wanted = {name for chosen in only for name in self._with_needs(chosen)}
        for name in wanted:
            if isinstance(section := changes.get(name), Mapping) and section.get("enabled") is False:
                raise InputError(f"only needs {name}, and params switch it off.")
        return {
            name: {"enabled": False}
            for name, experiment in self._experiments.items()
            if experiment.params and name not in wanted
        }

    def _with_needs(self, name: str) -> Iterator[str]:
        yield name
        for needed in self._experiments[name].needs:
            yield from self._with_needs(needed)

    def _storable(self, value: Any, key: Key) -> Any:
        """As YAML can hold it."""
        if isinstance(value, Mapping):
            return {describe(name): self._storable(item, (*key, name)) for name, item in value.items()}
        if isinstance(value, list | tuple | range | np.ndarray):
            return [self._storable(item, (*key, "")) for item in value]
        if isinstance(value, PathLike):
            return str(Path(value))
        if isinstance(value, type) or (
            hasattr(value, "get_params") and "" not in key and "arguments" not in key
        ):
            self._classifiers[key] = value
        return describe(value)


def _modules(description: Any) -> Iterator[str]:
    """Of the classes and functions that a classifier's description names."""
    match description:
        case dict():
            yield from (
                str(description[key]).partition(".")[0] for key in ("class", "import") if key in description
            )
            yield from _modules(list(description.values()))
        case list():
            yield from (module for item in description for module in _modules(item))


def _is_loose(module: str) -> bool:
    """Whether it is a file that the user may edit, and not an installed package."""
    file = getattr(sys.modules.get(module), "__file__", None)
    installed = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return file is not None and not any(Path(file).is_relative_to(folder) for folder in installed)
