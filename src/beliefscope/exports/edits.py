"""The exported steering directions and truth components, as interventions."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.errors import InputError
from beliefscope.exports.files import Export, parse_site, steering_kind
from beliefscope.exports.metadata import (
    EditMetadata,
    RelianceMetadata,
    SteeringMetadata,
    TruthfulnessMetadata,
)
from beliefscope.exports.opening import Source, read_current
from beliefscope.lm.steering.exported import ExportedIntervention, FittedPrompt
from beliefscope.sites import Intervention, Scale, Site


def load_steering(
    path: Source,
    alpha: float | None = None,
    *,
    kind: str | None = None,
    k: int | None = None,
    force: bool = False,
) -> Intervention:
    """From `steering` or `truthfulness` under `reports/exports/<model>`. Positive α pushes towards true.

    By default: the kind of site, "residual" or "heads", and the K that did best that way on the tune blocks, among
    those whose effect has the right sign at small α too. With `force`, it may be used on other weights.
    Only Truthfulness's export has a default α.
    """
    return steering_of(read_current(path, steering_kind(Path(path))), alpha, kind, k, force)[0]


def steering_of(
    export: Export[SteeringMetadata],
    alpha: float | None,
    kind: str | None,
    k: int | None,
    force: bool = False,
) -> tuple[Intervention, float]:
    """The edit, and its α."""
    metadata, arrays, path = export.metadata, export.arrays, export.file.parent
    if alpha is None and isinstance(metadata, TruthfulnessMetadata):
        if kind and kind not in metadata.alphas:
            raise InputError(f"kind is {kind!r}, and {path} holds only {', '.join(metadata.alphas)}.")
        alpha = metadata.alphas[kind or metadata.choices[0].kind]
    if alpha is None:
        raise InputError(f"Give alpha. The report on Use shows which values {path} was tested with.")
    if not np.isfinite(alpha):
        raise InputError(f"alpha is {alpha}; it must be a finite number.")
    direction = "to_true" if alpha >= 0 else "to_false"
    choices = [own for own in metadata.choices if own.direction == direction and kind in (None, own.kind)]
    if not choices and k is None:
        raise InputError(
            f"On the tune blocks, no setting{f' at {kind!r}' if kind else ''} moved the answer "
            f"{direction.replace('_', ' ')} at every α, so {path} has no default. To steer anyway, give `kind` and `k`."
        )
    kind, k = kind or (choices[0].kind if choices else "residual"), choices[0].k if k is None else int(k)
    names = [name for name in metadata.sites if name.startswith(f"{kind}/")]
    if not 1 <= k <= len(names):
        raise InputError(f"k is {k}, and {path} holds {len(names)} sites of the kind {kind!r}.")
    vectors = {parse_site(name): alpha * arrays[name] for name in names[:k]}
    return _exported(vectors, metadata, None, force), alpha


def load_scaling(
    path: Source, factor: float | None = None, *, kind: str | None = None, force: bool = False
) -> Intervention:
    """From `reports/exports/<model>/reliance`: a `Scale` at each site that the run chose.

    By default it is the amplification that did best on the tune blocks. A factor below 1 takes the sites that were
    chosen for removal. The centres hold only at the last token of the export's `prompt`, so other prompts are
    refused and later tokens are left alone. With `force`, it edits any prompt, on any weights.
    """
    export = read_current(path, RelianceMetadata)
    metadata, arrays = export.metadata, export.arrays
    if factor is not None and not (isinstance(factor, Real) and np.isfinite(factor)):
        raise InputError(f"factor is {factor!r}; it must be a finite number.")
    edit = "removal" if factor is not None and factor < 1 else "amplification"
    offered = [row for row in metadata.held_out if row["edit"] == edit]
    if not offered:
        raise InputError(f"{path} holds no {edit}, because every setting of the search broke the model.")
    row = next((row for row in offered if (row["best"] if kind is None else row["kind"] == kind)), None)
    if row is None:
        raise InputError(f"kind is {kind!r}; allowed: {', '.join(row['kind'] for row in offered)}.")
    factor = row["factor"] if factor is None else factor
    scales = {
        parse_site(name): Scale(arrays[f"direction/{name}"], factor, arrays[f"centre/{name}"])
        for name in row["sites"]
    }
    return _exported(scales, metadata, FittedPrompt(metadata.prompt, metadata.chat_template), force)


def _exported(
    vectors: Mapping[Site, Any], metadata: EditMetadata, prompt: FittedPrompt | None, force: bool
) -> Intervention:
    if force or not metadata.model:
        return Intervention(vectors, every_position=metadata.every_position)
    return ExportedIntervention(
        vectors, prompt=prompt, **metadata.model_dump(include={"every_position", "model", "dtype", "weights"})
    )
