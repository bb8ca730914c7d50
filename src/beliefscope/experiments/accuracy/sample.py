"""Accuracy tests the statements of the sweep. Only its baselines ask the model anything more."""

from beliefscope.experiments.needs import ACCURACY_PROMPT, Additions, Needs, Task
from beliefscope.experiments.statements import Statements
from beliefscope.params.corpus import LIKELY
from beliefscope.params.file import Params
from beliefscope.stats.splits import develop_and_test
from beliefscope.stats.tables import Tables

ANSWER = Task("answer", prompt="two_shot", output="answer")
LOG_PROBABILITY = Task("log_probability", output="likelihood")
RANDOM_WEIGHTS = Task("random_weights", random_weights=True)
BASELINE_TASKS = {"answer": ANSWER, "log_probability": LOG_PROBABILITY, "random_weights": RANDOM_WEIGHTS}


def additions(params: Params) -> Additions:
    return Additions(datasets=[LIKELY] if "likely" in params.accuracy.baselines else [])


def sample(statements: Statements, params: Params) -> Needs:
    baselines = params.accuracy.baselines
    swept = statements.choose(params.probe.data, params.probe.forms)
    likely = statements.likely.query("form == 'affirmative'").assign(for_training=True, for_test=True)
    if "likely" not in baselines:
        likely = likely.head(0)
    tasks = {task: swept for baseline, task in BASELINE_TASKS.items() if baseline in baselines}
    return Needs({"likely": likely}, {ACCURACY_PROMPT: likely, **tasks})


def check(samples: Tables, params: Params) -> None:
    develop_and_test(samples["probe"], params.probe.forms)
