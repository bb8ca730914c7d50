"""Copies of a tiny model's detector, whose own logits hardly vary because it has no skill."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from workspaces import MODEL

from beliefscope.exports.files import write_export
from beliefscope.exports.metadata import ProbeMetadata

PROBE = f"reports/exports/{MODEL}/probe"


def random_probe(folder, **changes):
    """Writes one with random probes, which takes every text for a claim. `changes` go into its JSON."""
    about, arrays = json.loads(Path(PROBE, "probe.json").read_text()), load_file(f"{PROBE}/probe.safetensors")
    sites, rng = changes.get("sites", about["sites"]), np.random.default_rng(0)
    width = len(arrays["weight"]) // len(about["sites"]) * len(sites)
    for prefix in ("", "affirming_", "denying_"):
        arrays |= {f"{prefix}weight": rng.normal(size=width), f"{prefix}bias": np.zeros(1)}
    arrays |= {"no_claim_weight": np.zeros(width), "no_claim_bias": np.zeros(1)}
    write_export(
        folder, ProbeMetadata, about | {"precision": "float32", "whole_context": True} | changes, arrays
    )
    return folder
