"""`beliefscope store [--prune]`."""

import argparse
import shutil

from beliefscope.activations.inventory import inventory
from beliefscope.params.file import load_params
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.lock import locked
from beliefscope.workspace.replacing import finish_replacing


def run(args: argparse.Namespace) -> None:
    workspace = Workspace()
    shards = inventory(workspace, load_params())
    for model in sorted({shard.model for shard in shards}):
        own = [shard for shard in shards if shard.model == model]
        used, unused = (sum(s.size for s in own if s.used == wanted) / 1e6 for wanted in (True, False))
        print(f"{model}: {len(own)} shard(s), {used:,.1f} MB in use, {unused:,.1f} MB unused")
    spare = [shard for shard in shards if not shard.used]
    size = f"{sum(shard.size for shard in spare) / 1e6:,.1f} MB"
    if args.prune:
        with locked(workspace):
            finish_replacing(workspace)
            for shard in spare:
                shard.path.unlink(missing_ok=True)
            for folder in (workspace.checkpoints, workspace.draft.top):
                shutil.rmtree(folder, ignore_errors=True)
        print(f"Pruned {len(spare)} shard(s), {size}. `dvc gc --workspace` frees the copies in DVC's cache.")
    else:
        print(f"In all: {sum(shard.size for shard in shards) / 1e6:,.1f} MB. --prune would delete {size}.")
