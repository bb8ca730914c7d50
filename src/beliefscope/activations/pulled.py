"""Count pulled activations as computed.

DVC deletes a stage's outputs before it runs, but dvc.lock still lists them and its cache still holds them.
"""

import json
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ruamel.yaml import YAML

from beliefscope.activations import shards
from beliefscope.activations.pool import Pool
from beliefscope.errors import InputError
from beliefscope.workspace.layout import Workspace


def adopt_pulled(workspace: Workspace) -> None:
    lock = workspace.root / "dvc.lock"
    stages = (
        YAML(typ="safe").load(lock.read_text(encoding="utf-8")).get("stages", {}) if lock.is_file() else {}
    )
    outputs = [
        o
        for name, stage in stages.items()
        if name.startswith(("extract@", "elicit@", "ask@"))
        for o in stage["outs"]
    ]
    if not outputs:
        return
    from dvc.repo import Repo

    with Repo(str(workspace.root)) as repo:
        cached = repo.cache.local.oid_to_path
    for output in outputs:
        listing = Path(cached(output["md5"]))
        entries = json.loads(listing.read_text()) if listing.is_file() else []
        held = {PurePosixPath(entry["relpath"]): Path(cached(entry["md5"])) for entry in entries}
        for path in (path for path in held if path.name == shards.INDEX):
            with suppress(InputError), shards.opened(held[path]) as index:  # it may not have been pulled
                pool = Pool(workspace.pools / Path(index.attrs["pool"]).name)
                for shard in set(shards.read_strings(index, "shard")):
                    pool.adopt(held[path.with_name(shard)], shard)
