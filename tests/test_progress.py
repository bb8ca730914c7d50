import io
import math
import warnings

from beliefscope import progress
from beliefscope.errors import show_warnings_plainly
from beliefscope.progress import Counter, Progress


def test_the_time_left_follows_the_pace_of_the_finished_steps(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    with Progress({"a": 480, "b": 600, "kept": 300, "c": 120}) as run:
        run.start("a", "First.")
        clock[0] = 1080  # with the prior, twice as long as estimated
        run.skip("kept")
        run.start("b", "Second.")
        clock[0] += 600
        assert run.time_left() == "about 14 minutes left"
        clock[0] += 6000
        assert run.time_left() == "about 26 minutes left", (
            "4 for the last step, and a fifth more for this one"
        )
    assert capsys.readouterr().err.splitlines() == [
        "Step 1 of 4 (about 25 minutes left): First.",
        "Step 2 of 3 (about 24 minutes left): Second.",
    ]


def test_an_unknown_time_is_not_given(capsys):
    Progress({"a": math.nan, "b": 5}).start("a", "First.")
    assert capsys.readouterr().err == "Step 1 of 2: First.\n"


def test_a_bar_gives_the_time_of_the_whole_run_and_stays_out_of_logs(monkeypatch):
    assert Counter(label="task", total=2, unit="prompt").disable
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    with Progress({"a": 600}), Counter(label="task", total=2, unit="prompt") as bar:
        assert str(bar).startswith("task:") and str(bar).endswith("about 10 minutes left in all")


def test_a_warning_that_a_library_repeats_is_shown_once(monkeypatch):
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    show_warnings_plainly()
    lines = [warnings.formatwarning(UserWarning(text), UserWarning, "fit.py", 1) for text in "aab"]
    assert lines == ["warning: a\n", "", "warning: b\n"]
