"""List the code that each stage runs, so that an edit or an upgrade re-runs only what it touches."""

from pathlib import Path

from ruamel.yaml import YAML

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.fingerprint import fingerprint
from beliefscope.pipeline.tables import fresh


def main(_: Params) -> None:
    for name, definition in YAML(typ="safe").load(Path("dvc.yaml"))["stages"].items():
        keys = [key for key in definition.get("do", definition).get("params", []) if isinstance(key, str)]
        if (script := Path(f"stages/{name}.py")).is_file():
            fresh(layout.REPORTS / "code" / name).write_bytes(fingerprint(script, keys).encode())


stage.run(main)
