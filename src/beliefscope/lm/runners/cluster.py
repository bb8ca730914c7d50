"""Spread jobs over Ray workers, each with its own copy of the model. No shared file system is needed."""

import math
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from beliefscope.errors import InputError
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading.devices import placement
from beliefscope.lm.loading.folders import model_files
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.weights import load_weights
from beliefscope.lm.model import start_engine
from beliefscope.lm.runners.jobs import Job, LocalRunner, Rows, neighbours
from beliefscope.progress import Counter

CHUNK = 256  # sequences in one task, which is the most work that is lost when a worker dies
PIECE_BYTES = 2**28  # model files are sent to the workers in pieces of this size
RETRIES = 3
CLOSING_SECONDS = 30  # for a worker to finish its task and remove its files


@dataclass(frozen=True)
class Replica:
    """How to load the model, here or on a worker."""

    identity: Identity
    device: str = "auto"
    device_map: str | None = None
    pack_size: int | None = None
    random_seed: int | None = None

    def start(self) -> LocalRunner:
        model = load_weights(
            self.identity, self.device, device_map=self.device_map, random_seed=self.random_seed
        )
        untrained = "" if self.random_seed is None else " with random weights"
        print(
            f"{self.identity.model}{untrained} runs on {placement(model)}, in {self.identity.dtype}.",
            file=sys.stderr,
        )
        return LocalRunner(start_engine(model, self.pack_size))


class _Worker:
    """`pieces` are those of the model's folders: for each, its path below `folder`, and a reference to its bytes."""

    def __init__(self, replica: Replica, pieces: Sequence[tuple[str, Any]], folder: str) -> None:
        # A worker that is restarted gets the same folder, and so can clear what it left there.
        self._replica, self._pieces, self._folder = replica, pieces, Path(tempfile.gettempdir(), folder)
        self._runner: LocalRunner | None = None

    def run(self, job: Job, sequences: Sequence[Tokens]) -> list[Rows]:
        return list(self._get_runner().map(job, sequences, ""))

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return self._get_runner().call(function, *args)

    def remove_files(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _get_runner(self) -> LocalRunner:
        """Load the model on first use, so that a failure to load is raised by a call and does not kill the worker."""
        if self._runner is None:
            self.remove_files()
            try:
                self._runner = replace(self._replica, identity=self._download()).start()
            finally:
                # Layers that are offloaded to disk are read from the files for as long as the model runs.
                if not self._runner or not any(
                    p.is_meta for p in self._runner.engine.anatomy.model.parameters()
                ):
                    self.remove_files()
        return self._runner

    def _download(self) -> Identity:
        for name, piece in self._pieces:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / name).parent.mkdir(exist_ok=True)
            with (self._folder / name).open("ab") as file:
                file.write(_ray().get(piece))
        identity = self._replica.identity
        return identity.moved({old: str(self._folder / new) for old, new in _folder_names(identity).items()})


class ClusterRunner:
    """Runs jobs on the Ray cluster that RAY_ADDRESS names, or else on one that it starts on this machine."""

    def __init__(self, replica: Replica, workers: int) -> None:
        ray = _ray()
        if not ray.is_initialized():
            # Ray's API server asks cloud metadata addresses where it is, even with usage reporting off and no
            # dashboard. Nothing here needs that server, so it is not started.
            with mock.patch("ray._private.node.Node.start_api_server"):
                ray.init(
                    os.environ.get("RAY_ADDRESS", "local"), include_dashboard=False, logging_level="warning"
                )
        resources = ray.cluster_resources()
        gpus = 0 if replica.device == "cpu" else int(resources.get("GPU", 0))
        capacity = gpus or int(resources.get("CPU", 0))
        if workers > capacity:
            what = "GPUs" if gpus else "CPU cores"
            raise InputError(
                f"runtime.workers is {workers}; allowed: at most {capacity}, the cluster's {what}."
            )
        smallest_node = min(
            node["Resources"]["CPU"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]
        )
        if gpus:
            cores = 1
        else:
            # Share out the cores as though every node were as small as the smallest.
            nodes = max(1, capacity // int(smallest_node))
            workers_per_node = math.ceil(workers / nodes)
            cores = int(smallest_node // workers_per_node)
        cards = [int(node["Resources"].get("GPU", 0)) for node in ray.nodes() if node["Alive"]]
        actor = ray.remote(
            num_gpus=gpus and (cards_each(cards, workers) if replica.device_map else 1),
            num_cpus=max(cores, 1),
            max_restarts=RETRIES,
            max_task_retries=RETRIES,
        )
        # Ray frees what no one refers to, and a restarted worker needs the files again.
        self._pieces = list(_upload_model_files(replica.identity))
        self.workers = [
            actor(_Worker).remote(replica, self._pieces, f"beliefscope-{uuid.uuid4().hex}")
            for _ in range(workers)
        ]

    def map(self, job: Job, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        ray = _ray()
        chunks = neighbours(sequences, min(CHUNK, math.ceil(len(sequences) / len(self.workers))))
        shared, running = ray.put(job), {}

        def submit_next_chunk(worker: Any) -> None:
            if (task := next(chunks, None)) is not None:
                rows, chunk = task
                submit = partial(worker.run.remote, shared, chunk)
                running[submit()] = worker, rows, submit

        for worker in self.workers:
            submit_next_chunk(worker)
        with Counter(label=label, total=len(sequences), unit="prompt") as bar:
            while running:
                (done,), _ = ray.wait(list(running))
                worker, rows, submit = running.pop(done)
                parts = _result(done, submit)
                submit_next_chunk(worker)
                yield from ((rows[within], arrays) for within, arrays in parts)
                bar.update(len(rows))

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        submit = partial(self.workers[0].call.remote, function, *args)
        return _result(submit(), submit)

    def close(self) -> None:
        ray = _ray()
        with suppress(ray.exceptions.RayError):
            ray.get([worker.remove_files.remote() for worker in self.workers], timeout=CLOSING_SECONDS)
        for worker in self.workers:
            ray.kill(worker)


def cards_each(cards: Sequence[int], workers: int) -> int:
    """The most GPUs that every worker can have on one node, given the number on each node."""
    return max(share for share in range(1, max(cards) + 1) if sum(n // share for n in cards) >= workers)


def _folder_names(identity: Identity) -> dict[str, str]:
    """For each of the model's folders, the name of a worker's copy."""
    return {
        part.model: f"{index}-{Path(part.model).name}"
        for index, part in enumerate(identity.parts)
        if part.is_folder
    }


def _upload_model_files(identity: Identity) -> Iterator[tuple[str, Any]]:
    """A local folder travels through Ray's object store. Workers download a hub model themselves."""
    for folder, copy in _folder_names(identity).items():
        for path in model_files(Path(folder)):
            with path.open("rb") as file:
                while piece := file.read(PIECE_BYTES):
                    yield f"{copy}/{path.name}", _ray().put(piece)


def _result(reference: Any, submit_again: Callable[[], Any]) -> Any:
    """Ray repeats the task of a worker that has died, unless it ended the worker itself for lack of memory."""
    ray = _ray()
    try:
        for _ in range(RETRIES):
            with suppress(ray.exceptions.OutOfMemoryError):
                return ray.get(reference)
            reference = submit_again()
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
        raise InputError(
            f"A worker died more than {RETRIES} times, most likely for lack of memory. Lower `runtime.workers` "
            "or `runtime.pack_size` and run again; finished work is kept."
        ) from None


def _ray() -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if "RAY_ADDRESS" not in os.environ:
        # Despite its name, this makes Ray listen only on loopback on every operating system.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise InputError(
            "runtime.workers needs Ray. Install beliefscope's `ray` extra, or set it to null."
        ) from None
    return ray
