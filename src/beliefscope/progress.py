"""Which step of a run is under way, and how long the run still needs."""

import sys
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tqdm.auto import tqdm

# The estimates count as having been right for this long, so one slow start moves them little.
PRIOR_SECONDS = 120
SLOWEST_PACE = 2.5  # of the estimates. More comes from something like a download, which will not recur
OVERRUN = 0.2  # a step under way is taken to need at least this share of its time so far


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{max(round(seconds, -1), 10):.0f} seconds"


@dataclass
class Progress:
    """Estimates are corrected by how long the finished steps really took."""

    pending: dict[Any, float]  # the estimated seconds of each step that is expected to run, or NaN
    count: int = 0  # of the steps that have started
    estimated: float = 0  # seconds, for the steps that have finished
    spent: float = 0  # and what they took

    active: ClassVar["Progress | None"] = None

    def __post_init__(self) -> None:
        self._current, self._started = 0.0, time.monotonic()

    def __enter__(self) -> Self:
        Progress.active = self
        return self

    def __exit__(self, *_: object) -> None:
        self._finish_step()
        Progress.active = None

    def start(self, step: Hashable, doing: str) -> None:
        self._finish_step()
        self._current, self.count = self.pending.pop(step, 0), self.count + 1
        left = f" ({self.time_left()})" * bool(self.time_left())
        print(f"Step {self.count} of {self.count + len(self.pending)}{left}: {doing}", file=sys.stderr)

    def skip(self, step: Hashable) -> None:
        self.pending.pop(step, None)

    def time_left(self) -> str:
        pace = min((self.spent + PRIOR_SECONDS) / (self.estimated + PRIOR_SECONDS), SLOWEST_PACE)
        elapsed = time.monotonic() - self._started
        current = max(pace * self._current - elapsed, OVERRUN * elapsed)
        seconds = current + pace * sum(self.pending.values())
        return f"about {duration(seconds)} left" if seconds > 0 else ""

    def _finish_step(self) -> None:
        self.estimated, self.spent = (
            self.estimated + self._current,
            self.spent + time.monotonic() - self._started,
        )
        self.__post_init__()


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
