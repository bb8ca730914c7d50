"""The exported steering directions and truth components, as interventions."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from beliefscope.errors import InputError
from beliefscope.exports.files import parse_site
from beliefscope.exports.metadata import EditMetadata, RelianceMetadata, SteeringMetadata
from beliefscope.exports.opening import Source, read_current
from beliefscope.lm.steering.weight_digests import ExportedIntervention
from beliefscope.sites import Intervention, Scale, Site


def load_steering(
    path: Source, alpha: float, *, kind: str | None = None, k: int | None = None
) -> Intervention:
    """From `reports/exports/<model>/steering`. Positive α pushes towards true.

    By default: the kind of site, "residual" or "heads", and the K with the larger held-out effect that way.
    """
    export = read_current(path, SteeringMetadata)
    metadata, arrays = export.metadata, export.arrays
    if not np.isfinite(alpha):
        raise InputError(f"alpha is {alpha}; it must be a finite number.")
    direction = "to_true" if alpha >= 0 else "to_false"
    tried = [
        row for row in metadata.held_out if row["direction"] == direction and kind in (None, row["kind"])
    ]
    best: Any = max(
        tried, key=lambda row: (not row["broken"], row["effect"]), default={"kind": "residual", "k": 1}
    )
    kind, k = kind or best["kind"], int(best["k"] if k is None else k)
    names = [name for name in metadata.sites if name.startswith(f"{kind}/")]
    if not 1 <= k <= len(names):
        raise InputError(f"k is {k}, and {path} holds {len(names)} sites of the kind {kind!r}.")
    vectors = {parse_site(name): alpha * arrays[name] for name in names[:k]}
    return _exported(vectors, metadata)


def load_scaling(path: Source, factor: float | None = None, *, kind: str | None = None) -> Intervention:
    """From `reports/exports/<model>/reliance`: a `Scale` at each site that the run chose.

    By default it is the amplification that did best on the tune blocks. A factor below 1 takes the sites that were
    chosen for removal. The centres hold only under the export's `prompt`.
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
    return _exported(scales, metadata)


def _exported(vectors: Mapping[Site, Any], metadata: EditMetadata) -> Intervention:
    if not metadata.model:
        return Intervention(vectors, every_position=metadata.every_position)
    return ExportedIntervention(
        vectors, **metadata.model_dump(include={"every_position", "model", "dtype", "weights"})
    )
