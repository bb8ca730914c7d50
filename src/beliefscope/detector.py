"""Use what a run exported: score statements with its probe, or steer with its directions."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.errors import InputError
from beliefscope.exports import ENDING, Arrays, parse_site, read_export
from beliefscope.lm.devices import dtype_name
from beliefscope.lm.identity import Identity, is_adapter, pin
from beliefscope.lm.model import LanguageModel
from beliefscope.lm.tokens import Encoder
from beliefscope.lm.weight_digests import ExportedIntervention
from beliefscope.probes.scorer import Scorer
from beliefscope.sites import Intervention, Scale, Site

Source = str | PathLike[str]
IDENTITY = ("model", "revision", "dtype", "chat_template")


@dataclass(frozen=True)
class Detector:
    """A calibrated probe together with the model that it was trained on."""

    about: Mapping[str, Any]  # the export's JSON: model, revision, site, prompt and held-out figures
    _scorer: Scorer
    _lm: LanguageModel
    _borrowed: bool = False  # whether the user holds the model too, and so may change it

    @classmethod
    def load(cls, path: Source, model: Source | LanguageModel | None = None) -> "Detector":
        """`path` is `reports/exports/<model>/probe`. Give `model` if it is loaded already or has moved."""
        about, arrays = _read_current(path, "probe", (*IDENTITY, "site", "prompt", "precision"))
        try:
            scorer = Scorer.from_arrays(arrays)
        except KeyError as error:
            raise InputError(f"{path} is not an exported probe: it has no array {error}.") from None
        return cls(about, scorer, matching_model(about, model), isinstance(model, LanguageModel))

    def score(self, statements: Sequence[str]) -> pd.DataFrame:
        """`statement`, `p_true`, and `far`: whether its activations lie far from the training data."""
        if isinstance(statements, str):
            raise InputError("Pass a list of statements, not one string.")
        texts, site = list(statements), parse_site(self.about["site"])
        for index, text in enumerate(texts):
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"Statement {index + 1} is {text!r}; it must be text.")
        encoder = Encoder(self._lm.tokenizer, self.about["chat_template"])
        # A probe that never saw a statement without its full stop is thrown by one.
        add_stop = self.about.get("full_stop", False)
        closed = [
            f"{text.rstrip()}." if add_stop and not re.search(ENDING, text.rstrip()) else text
            for text in texts
        ]
        sequences = encoder.encode(self.about["prompt"], closed, chat=True)
        x = np.empty((len(texts), len(self._scorer.weight)), np.float32)
        for part in self._lm._engine.capture(sequences, [(site.kind, site.layer)], label="score"):
            values = part.activations[site.kind, site.layer]
            x[part.rows] = values if site.head is None else values[:, site.head]
        if self._borrowed and self._lm._has_changed():
            warnings.warn(
                f"The model has been changed since it was loaded, so it is no longer the {self.about['model']} that "
                "this probe was trained on. The scores may mean nothing.",
                stacklevel=2,
            )
        if not np.isfinite(x).all():
            raise InputError(f"The activations at {site} are not finite.")
        # Rounded as the store rounded the activations that the probe and its figures come from.
        with np.errstate(over="ignore"):
            stored = x.astype(self.about["precision"])
        x = np.where(np.isfinite(stored), stored, x)
        return pd.DataFrame(
            {"statement": texts, "p_true": self._scorer.p_true(x), "far": self._scorer.is_far(x)}
        )


def matching_model(about: Mapping[str, Any], model: Source | LanguageModel | None) -> LanguageModel:
    """Another model's activations would give numbers, and they would mean nothing."""
    made = Identity.from_fields(about)
    if isinstance(model, LanguageModel):
        if model.identity is None:
            raise InputError(
                f"This was trained on {made.model}, and cannot be used with a model object of unknown revision. "
                "Give the model's name or folder, or load it with `LanguageModel.load`."
            )
        found = model.identity
    else:
        found = _located(made, str(model or made.model))
    if found.revision != made.revision:
        raise InputError(
            f"This was trained on {made.model} at revision {made.revision}, and cannot be used with "
            f"{found.model} at revision {found.revision}. Run the audit on that model to get its own."
        )
    if not isinstance(model, LanguageModel):
        return LanguageModel.load(
            found.model, revision=found.revision, dtype=made.dtype, base=found.base or None
        )
    if (dtype := dtype_name(model.model)) != made.dtype:
        warnings.warn(
            f"This was trained on the model in {made.dtype}, and is used with it in {dtype}. Rounding can move "
            f"P(true) by a tenth or more. Load the model with dtype={made.dtype!r}.",
            stacklevel=3,
        )
    return model


def _located(made: Identity, name: str) -> Identity:
    """The model of this name. An adapter is put on the base that it was audited on, if that is still there."""
    if name == made.model and not Path(name).is_dir():
        if made.is_folder:
            raise InputError(
                f"This was made with the model folder {name}, which is not here. Say where it is."
            )
        return made
    base = made.parts[-1]
    base_has_gone = base.is_folder and not Path(base.model).is_dir()
    if made.base in ("", made.model) or base_has_gone or not is_adapter(name):
        return pin(name)
    own = pin(name, base=base.model).parts[0].revision
    return pin(name, f"{own}+{base.revision}", base.model)


def load_steering(
    path: Source, alpha: float, *, kind: str | None = None, k: int | None = None
) -> Intervention:
    """From `reports/exports/<model>/steering`. Positive α pushes towards true.

    By default: the kind of site, "residual" or "heads", and the K with the larger held-out effect that way.
    """
    about, arrays = _read_current(path, "steering", ("sites", "held_out", "every_position"))
    if not np.isfinite(alpha):
        raise InputError(f"alpha is {alpha}; it must be a finite number.")
    direction = "to_true" if alpha >= 0 else "to_false"
    tried = [
        row for row in about["held_out"] if row["direction"] == direction and kind in (None, row["kind"])
    ]
    best: Any = max(
        tried, key=lambda row: (not row["broken"], row["effect"]), default={"kind": "residual", "k": 1}
    )
    kind, k = kind or best["kind"], int(best["k"] if k is None else k)
    names = [name for name in about["sites"] if name.startswith(f"{kind}/")]
    if not 1 <= k <= len(names):
        raise InputError(f"k is {k}, and {path} holds {len(names)} sites of the kind {kind!r}.")
    vectors = {parse_site(name): alpha * arrays[name] for name in names[:k]}
    return _exported(vectors, about)


def load_scaling(path: Source, factor: float | None = None, *, kind: str | None = None) -> Intervention:
    """From `reports/exports/<model>/reliance`: a `Scale` at each site that the run chose.

    By default it is the amplification that did best on the tune blocks. A factor below 1 takes the sites that were
    chosen for removal. The centres hold only under the export's `prompt`.
    """
    about, arrays = _read_current(path, "reliance", ("held_out",))
    if factor is not None and not (isinstance(factor, Real) and np.isfinite(factor)):
        raise InputError(f"factor is {factor!r}; it must be a finite number.")
    edit = "removal" if factor is not None and factor < 1 else "amplification"
    offered = [row for row in about["held_out"] if row["edit"] == edit]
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
    return _exported(scales, about)


def _exported(vectors: Mapping[Site, Any], about: Mapping[str, Any]) -> Intervention:
    every_position = about.get("every_position", False)
    if "model" not in about:  # version 1 did not require it
        return Intervention(vectors, every_position=every_position)
    made_for = {"model": about["model"], "dtype": about.get("dtype", ""), "weights": about.get("weights", {})}
    return ExportedIntervention(vectors, every_position=every_position, **made_for)


def _read_current(path: Source, name: str, fields: tuple[str, ...]) -> tuple[dict[str, Any], Arrays]:
    """Reads an export. If it lies in a workspace that has moved on since, a warning says what changed."""
    about, arrays = read_export(Path(path), name, fields)
    folder = Path(path).resolve() if Path(path).is_dir() else Path(path).parent.resolve()
    roots = (parent.parents[1] for parent in folder.parents if parent.match("reports/exports"))
    if root := next((root for root in roots if (root / "params.yaml").is_file()), None):
        from beliefscope.pipeline.currency import staleness_warning  # the params' schema is slow to import
        from beliefscope.workspace.layout import Workspace

        if warning := staleness_warning(Workspace(root), folder, name, about):
            warnings.warn(warning, stacklevel=3)
    return about, arrays
