"""The files that users take away: arrays as safetensors, with JSON beside them. docs/formats.md has both."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from beliefscope.errors import InputError
from beliefscope.exports.metadata import Metadata, RelianceMetadata, SteeringMetadata, TruthfulnessMetadata
from beliefscope.sites import Site
from beliefscope.workspace.files import fresh, write_json

FORMAT_VERSION = 4
Arrays = Mapping[str, NDArray[np.floating]]
M = TypeVar("M", bound=Metadata)


def site_name(site: Site) -> str:
    return f"residual/{site.layer}" if site.head is None else f"heads/{site.layer}.{site.head}"


def parse_site(name: str) -> Site:
    if not (match := re.fullmatch(r"residual/([0-9]+)|heads/([0-9]+)\.([0-9]+)", name)):
        raise InputError(f"{name!r} names no site. Write residual/20 for a layer, or heads/17.1 for a head.")
    return Site(int(match[1])) if match[1] else Site(int(match[2]), int(match[3]))


@dataclass(frozen=True)
class Export(Generic[M]):
    file: Path  # the JSON
    about: dict[str, Any]  # its content, as it was stored
    metadata: M
    arrays: Arrays


def write_export(folder: Path, kind: type[Metadata], about: Mapping[str, Any], arrays: Arrays) -> None:
    """Writes `<name>.json` and `<name>.safetensors`."""
    kind.model_validate(about)
    tensors = fresh(folder / f"{kind.name}.safetensors")
    tensors.write_bytes(save({key: np.ascontiguousarray(values) for key, values in arrays.items()}))
    fields = {"format_version": FORMAT_VERSION, **about, "checksum": _checksum(tensors)}
    write_json(tensors.with_suffix(".json"), fields)


def read_export(path: Path, kind: type[M]) -> Export[M]:
    """`path` is the folder or either file."""
    name = kind.name
    source = path / f"{name}.json" if path.is_dir() else path.with_suffix(".json")
    try:
        about = json.loads(source.read_text(encoding="utf-8"))
        version = about["format_version"]
    except FileNotFoundError:
        raise InputError(
            f"There is no exported {name} at {path}. If the run has finished, the report says why it has none."
        ) from None
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{source} is not the JSON file of an exported {name}.") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{source} has format version {version}. Upgrade beliefscope to read it.")
    try:
        metadata = kind.model_validate(kind.upgraded(about))
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise InputError(f"{source} is not an exported {name}: it has no valid {field!r}.") from None
    arrays = _arrays(tensors := source.with_suffix(".safetensors"))
    if version > 1 and about.get("checksum") != _checksum(tensors):  # version 1 has none
        raise InputError(
            f"{tensors} does not match the checksum in {source.name}: it is damaged, or from another run. "
            "Copy both files again, or export them again."
        )
    return Export(source, about, metadata, arrays)


def steering_kind(path: Path) -> type[SteeringMetadata]:
    """Which of the two exports of steering vectors is at `path`, a folder or either file."""

    def holds(kind: type[Metadata]) -> bool:
        return (path / f"{kind.name}.json").is_file() or path.stem == kind.name

    if (path / SteeringMetadata.name).is_dir() and not holds(SteeringMetadata):
        raise InputError(f"{path} holds several exports. Name its folder `truthfulness` or `steering`.")
    if holds(RelianceMetadata) and not holds(SteeringMetadata):
        raise InputError(
            f"{path} is the export of Reliance. Its edit depends on the activations, so it is no vector to add, and no "
            "bias can hold it. Use the export `truthfulness` or `steering`."
        )
    return TruthfulnessMetadata if holds(TruthfulnessMetadata) else SteeringMetadata


def read_vectors(path: Path) -> dict[Site, NDArray[np.floating]]:
    """A vector per site, from our steering export or from a file of the user's."""
    is_ours = path.name == "steering.safetensors" and path.with_suffix(".json").is_file()
    arrays = read_export(path, SteeringMetadata).arrays if is_ours else _arrays(path)
    if not arrays:
        raise InputError(f"{path} holds no vector.")
    return {parse_site(name): vector.astype(np.float32) for name, vector in arrays.items()}


def _checksum(path: Path) -> str:
    return f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


def _arrays(path: Path) -> Arrays:
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"Cannot read {path} as safetensors of float16, 32 or 64: {error}") from None
    if bad := [name for name, values in arrays.items() if not np.isfinite(values).all()]:
        raise InputError(f"{path}: {bad[0]} holds NaN or infinity.")
    return arrays
