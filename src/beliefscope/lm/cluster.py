"""Spread jobs over Ray workers, each with its own copy of the model. No shared file system is needed."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

from tqdm.auto import tqdm

from beliefscope.errors import InputError
from beliefscope.lm.identity import Identity, model_files
from beliefscope.lm.jobs import Job, LocalRunner, Rows, neighbours
from beliefscope.lm.loading import load_weights
from beliefscope.lm.model import start_engine
from beliefscope.lm.trie import Tokens

CHUNK = 256  # sequences in one task, which is the most work that is lost when a worker dies
PIECE_BYTES = 2**28  # model files are sent to the workers in pieces of this size
RETRIES = 3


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
        return LocalRunner(start_engine(model, self.pack_size))


class _Worker:
    def __init__(self, replica: Replica, pieces: Sequence[tuple[str, Any]]) -> None:
        self._replica, self._pieces = replica, pieces
        self._runner: LocalRunner | None = None

    def run(self, job: Job, sequences: Sequence[Tokens]) -> list[Rows]:
        return list(self._get_runner().map(job, sequences, ""))

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return self._get_runner().call(function, *args)

    def _get_runner(self) -> LocalRunner:
        """Load the model on first use, so that a failure to load is raised by a call and does not kill the worker."""
        if self._runner is None:
            replica = self._replica
            if self._pieces:
                self._folder = tempfile.TemporaryDirectory(prefix="beliefscope-")
                for name, piece in self._pieces:
                    with Path(self._folder.name, name).open("ab") as file:
                        file.write(_ray().get(piece))
                replica = replace(replica, identity=replace(replica.identity, model=self._folder.name))
            self._runner = replica.start()
        return self._runner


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
        actor = ray.remote(
            num_gpus=min(gpus, 1), num_cpus=max(cores, 1), max_restarts=RETRIES, max_task_retries=RETRIES
        )
        pieces = list(_upload_model_files(replica.identity))
        self.workers = [actor(_Worker).remote(replica, pieces) for _ in range(workers)]

    def map(self, job: Job, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        ray = _ray()
        chunks = neighbours(sequences, min(CHUNK, math.ceil(len(sequences) / len(self.workers))))
        shared, running = ray.put(job), {}

        def submit_next_chunk(worker: Any) -> None:
            if (task := next(chunks, None)) is not None:
                rows, chunk = task
                running[worker.run.remote(shared, chunk)] = worker, rows

        for worker in self.workers:
            submit_next_chunk(worker)
        with tqdm(total=len(sequences), desc=label, unit="prompt", disable=not label, delay=1) as bar:
            while running:
                (done,), _ = ray.wait(list(running))
                worker, rows = running.pop(done)
                submit_next_chunk(worker)
                yield from ((rows[within], arrays) for within, arrays in _result(done))
                bar.update(len(rows))

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return _result(self.workers[0].call.remote(function, *args))

    def close(self) -> None:
        for worker in self.workers:
            _ray().kill(worker)


def _upload_model_files(identity: Identity) -> Iterator[tuple[str, Any]]:
    """A local folder travels through Ray's object store. Workers download a hub model themselves."""
    if not identity.is_folder:
        return
    for path in model_files(Path(identity.model)):
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield path.name, _ray().put(piece)


def _result(reference: Any) -> Any:
    ray = _ray()
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise
    except ray.exceptions.RayActorError:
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
