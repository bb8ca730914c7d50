"""Count activations as computed if they were pulled or copied into the workspace, by adding them to the pool."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML

from beliefscope.activations import shards
from beliefscope.activations.pool import Pool
from beliefscope.errors import InputError
from beliefscope.workspace.layout import Workspace


def adopt_stores(workspace: Workspace) -> None:
    on_disk = {path: path for path in (workspace.root / "activations").rglob("*.h5")}
    for held in (on_disk, *_in_dvc_cache(workspace)):
        for path in (path for path in held if path.name == shards.INDEX):
            with suppress(InputError), shards.opened(held[path]) as index:  # it may not have been pulled
                pool = Pool(workspace.pools / Path(index.attrs["pool"]).name)
                for shard in set(shards.read_strings(index, "shard")):
                    if source := held.get(path.with_name(shard)):
                        pool.adopt(source, shard)


def _in_dvc_cache(workspace: Workspace) -> Iterator[dict[Path, Path]]:
    """DVC deletes a stage's outputs before it runs, but dvc.lock still lists them and its cache still holds them."""
    lock = workspace.root / "dvc.lock"
    if not lock.is_file():
        return
    stages = YAML(typ="safe").load(lock.read_text(encoding="utf-8")).get("stages", {})
    names = [name for name in stages if name.startswith(("extract@", "elicit@", "ask@"))]
    folders = [out["md5"] for name in names for out in stages[name]["outs"] if out["md5"].endswith(".dir")]
    if not folders:
        return
    from dvc.repo import Repo

    with Repo(str(workspace.root)) as repo:
        cached = repo.cache.local.oid_to_path
    for folder in folders:
        listing = Path(cached(folder))
        entries = json.loads(listing.read_text()) if listing.is_file() else []
        yield {Path(entry["relpath"]): Path(cached(entry["md5"])) for entry in entries}
