"""Which step of a run is under way, and how long the run still needs."""

import sys
import time
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

from tqdm.auto import tqdm

# The estimates count as having been right for this long, so one slow start moves them little.
PRIOR_SECONDS = 120


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{max(round(seconds, -1), 10):.0f} seconds"


class Progress:
    """Estimates are corrected by how long the finished steps really took."""

    active: ClassVar["Progress | None"] = None

    def __init__(self, seconds: Mapping[Hashable, float]) -> None:
        """`seconds` is the estimate for each step that is expected to run, and NaN if there is none."""
        self._pending, self._count = dict(seconds), 0
        self._started = self._step_started = time.monotonic()
        self._finished, self._current = 0.0, 0.0  # estimated seconds

    def __enter__(self) -> Self:
        Progress.active = self
        return self

    def __exit__(self, *_: object) -> None:
        Progress.active = None

    def start(self, step: Hashable, doing: str) -> None:
        self._finished, self._current = self._finished + self._current, self._pending.pop(step, 0)
        self._count, self._step_started = self._count + 1, time.monotonic()
        left = f" ({self.time_left()})" * bool(self.time_left())
        print(f"Step {self._count} of {self._count + len(self._pending)}{left}: {doing}", file=sys.stderr)

    def skip(self, step: Hashable) -> None:
        self._pending.pop(step, None)

    def time_left(self) -> str:
        pace = (self._step_started - self._started + PRIOR_SECONDS) / (self._finished + PRIOR_SECONDS)
        current = max(pace * self._current - (time.monotonic() - self._step_started), 0)
        seconds = current + pace * sum(self._pending.values())
        return f"about {duration(seconds)} left" if seconds > 0 else ""


class Counter(tqdm):
    """A bar that shows only on a terminal or in a notebook, and only while its work lasts."""

    def __init__(self, items: Iterable[Any] | None = None, *, label: str, total: int, unit: str) -> None:
        hidden = None if label else True
        super().__init__(items, label, total, leave=False, unit=unit, disable=hidden, delay=1, mininterval=1)

    @property
    def format_dict(self) -> dict[str, Any]:
        if Progress.active and (left := Progress.active.time_left()):
            return super().format_dict | {"bar_format": f"{{l_bar}}{{bar}}| {left} in all"}
        return super().format_dict
