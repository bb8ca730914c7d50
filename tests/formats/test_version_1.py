"""What users have stored must open in every later release. These files are written by hand, as the manual
describes them, so that a change to our writers cannot change them. Add to this file; never edit it."""

import json
import re
import shutil
from functools import reduce
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import tiny
from ruamel.yaml import YAML
from safetensors.numpy import save_file

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.lm.loading.identity import resolve_revision
from beliefscope.params.file import load_params

PARAMS = Path(__file__).with_name("params_v1.yaml")


def test_params_are_valid_and_once_migrated_hold_every_key_that_dvc_asks_for(tmp_path):
    assert load_params(PARAMS).steer.alpha is None
    files = shutil.copy(PARAMS, tmp_path / "params.yaml"), tmp_path / "dvc.yaml"
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path)]) == 0
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == [PARAMS.read_text()]
    assert all(comment in files[0].read_text() for comment in re.findall("#.*", PARAMS.read_text()))
    assert load_params(files[0]).model_dump() == load_params(PARAMS).model_dump()
    params, stages = (YAML(typ="safe").load(path) for path in files)
    for stage in stages["stages"].values():
        for key in stage.get("do", stage).get("params", []):
            *section, name = key.split(".")
            assert name in reduce(dict.get, section, params), key


def test_a_store(tmp_path):
    folder, heads = tmp_path / "activations/m/extract/accuracy", np.arange(24, dtype="f2").reshape(3, 2, 4)
    folder.mkdir(parents=True)
    index = {"ids": [b"a", b"b"], "shard": [b"s.h5"] * 2, "row": [2, 0], "datasets": [b"heads/5"]}
    for name, datasets in (("s.h5", {"heads/5": heads}), ("index.h5", index)):
        with h5py.File(folder / name, "w") as file:
            file.attrs["format_version"] = 1
            file.update({key: np.array(values) for key, values in datasets.items()})
    statements = pd.DataFrame({"id": ["b", "a"], "statement": ["B.", "A."]})
    statements.attrs["format_version"] = 1
    statements.to_parquet(tmp_path / "activations/statements.parquet")
    rows, x = bs.read_activations("m", bs.Site(5, 1), workspace=tmp_path)
    assert rows["statement"].tolist() == ["B.", "A."] and x.tolist() == heads[[0, 2], 1].tolist()


def test_a_probe(tmp_path):
    model = str(tiny.save(tmp_path / "model"))
    about = {"format_version": 1, "model": model, "revision": resolve_revision(model), "dtype": "float32"}
    about |= {
        "chat_template": False,
        "site": "heads/1.2",
        "prompt": "{statement} Well:",
        "precision": "float32",
    }
    arrays = {
        "weight": np.eye(12)[3],
        "bias": [0.5],
        "mean": np.zeros(12),
        "std": np.ones(12),
        "far_beyond": [0.0],
    }
    arrays |= {"knot_logits": [-10.0, 10.0], "knot_probabilities": [0.0, 1.0]}
    (tmp_path / "probe.json").write_text(json.dumps(about))
    save_file({name: np.array(values) for name, values in arrays.items()}, tmp_path / "probe.safetensors")
    x = tiny.plain_pass(tiny.plain_model(model), tiny.tokenizer()("Lyon. Well:").input_ids)[1][1, 2 * 12 + 3]
    with pytest.warns(UserWarning, match="An earlier release made it"):
        found = bs.Detector.load(tmp_path).score(["Lyon."]).iloc[0]
    assert found["p_true"] == pytest.approx((x + 10.5) / 20, abs=1e-5)


def test_steering_directions(tmp_path):
    tried = [{"kind": "heads", "direction": "to_false", "k": 1, "effect": 0.3, "broken": False}]
    about = {
        "format_version": 1,
        "sites": ["heads/2.1", "heads/0.0"],
        "held_out": tried,
        "every_position": False,
    }
    (tmp_path / "steering.json").write_text(json.dumps(about))
    save_file({name: np.ones(2, "f") for name in about["sites"]}, tmp_path / "steering.safetensors")
    ((site, vector),) = bs.load_steering(tmp_path, -3).vectors.items()
    assert site == bs.Site(2, 1) and vector.tolist() == [-3, -3]
