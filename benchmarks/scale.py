"""Memory and time at scale. Each measurement has a process of its own. Linux only.

python benchmarks/scale.py extraction    # ten times the prompts
python benchmarks/scale.py store         # a store shaped like an 8B model's; takes 11 GB of temporary disk
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.activations.pool import Part, Pool
from beliefscope.activations.shards import row_key
from beliefscope.activations.store import ActivationStore
from beliefscope.sites import Site

LAYERS, HEADS, D_HEAD, ROWS = 32, 32, 128, 20_000
FACTS = Path(__file__).resolve().parent.parent / "data" / "facts"


def measured(work: Callable[..., Any], *args: Any) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(_measure, (work, args))


def _measure(work: Callable[..., Any], args: tuple[Any, ...]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run = work(*args)
        start = time.perf_counter()
        run()
        return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def extract(count: int) -> Callable[[], None]:
    from beliefscope.activations.session import Session
    from beliefscope.activations.task_work import work_of
    from beliefscope.activations.tasks import ACCURACY_PROMPT
    from beliefscope.activations.work import compute_missing_rows
    from beliefscope.corpus.statements.facts import read_facts
    from beliefscope.lm.loading.weights import identify
    from beliefscope.params.file import validate
    from beliefscope.workspace.layout import Workspace

    model, facts = "HuggingFaceTB/SmolLM2-135M-Instruct", read_facts(FACTS)
    texts = pd.concat([facts["statement"], facts["negation"]]).sample(count, random_state=0).tolist()
    session = Session(
        Workspace(), validate({"models": [model]}, "params"), model, identify(model, device="cpu")
    )
    work = work_of(session, ACCURACY_PROMPT, pd.DataFrame({"id": texts, "statement": texts}))
    assert session.runner  # loading is not timed
    return lambda: compute_missing_rows(session.workspace, [[work]], Path("store"))


def extraction() -> None:
    (few_s, few_gb), (many_s, many_gb) = measured(extract, 500), measured(extract, 5000)
    print(f"500 prompts: {few_s:.1f} s, {few_gb:.2f} GB. 5,000 prompts: {many_s:.1f} s, {many_gb:.2f} GB.")
    print(f"Time grows {many_s / few_s:.1f}×, and peak memory by {many_gb / few_gb - 1:.1%}.")


def labels() -> pd.DataFrame:
    row = np.arange(ROWS)
    columns = {"form": "affirmative", "domain": "noise", "role": "develop", "for_training": True}
    return pd.DataFrame({"id": row.astype(str), "label": row % 2, "block": row // 2 % 10, **columns})


def fill(pool: Path, rows: pd.DataFrame, *stores: Path) -> None:
    """Correlated noise, with truth in head 17.1 and layer 17. To spare this set-up, the layers share their noise."""
    rng = np.random.default_rng(0)
    mixing = (rng.normal(size=(D_HEAD, D_HEAD)) / np.arange(1, D_HEAD + 1)[:, None] ** 0.7).astype(np.float32)
    keys = {name: row_key([row]) for row, name in enumerate(rows["id"])}

    def parts() -> Iterator[Part]:
        for _, part in rows.groupby(np.arange(len(rows)) // 64):
            noise = rng.standard_normal((len(part), HEADS, D_HEAD), dtype=np.float32) @ mixing
            arrays = {f"heads/{layer}": noise for layer in range(LAYERS)} | {"heads/17": noise.copy()}
            arrays["heads/17"][:, 1, 0] += part["label"].to_numpy(dtype=float)
            arrays |= {f"residual/{n}": arrays[f"heads/{n}"].reshape(len(part), -1) for n in range(LAYERS)}
            yield [keys[name] for name in part["id"]], part["id"].tolist(), arrays

    shards, names = Pool(pool), [f"{kind}/{n}" for kind in ("residual", "heads") for n in range(LAYERS)]
    shards.add(parts(), "float16", {})
    for store in stores:
        shards.assemble(store, keys, names, {})


def sweep_heads(folder: Path) -> Callable[[], None]:
    from beliefscope.params.probe import ProbeParams
    from beliefscope.stats.site_search import sweep
    from beliefscope.stats.tables import best_sites

    class Heads(ActivationStore):
        def layers(self, kind: str = "residual") -> list[int]:
            return super().layers(kind) if kind == "heads" else []

    def run() -> None:
        if best_sites(sweep(Heads(folder / "store"), labels(), ProbeParams())["sites"]) != [Site(17, 1)]:
            raise AssertionError("The sweep missed the planted head")

    return run


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def store() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fill(folder / "pool", labels(), folder / "store")
        total = sum(path.stat().st_size for path in (folder / "store").iterdir())
        before, start = bytes_read(), time.perf_counter()
        ActivationStore(folder / "store").read(Site(17, 1))
        seconds, share = time.perf_counter() - start, (bytes_read() - before) / total
        print(f"One head of {total / 1e9:.1f} GB: {seconds:.2f} s, {share:.3%} of the bytes.")
        seconds, peak = measured(sweep_heads, folder)
        print(f"The sweep of {LAYERS * HEADS} heads, with its control: {seconds:.0f} s, {peak:.2f} GB.")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("extraction", "store"):
        {"extraction": extraction, "store": store}[chosen]()
