"""Accuracy tests the statements of the sweep. Only its baselines ask the model anything more."""

from collections.abc import Iterator

from beliefscope.activations.tasks import ACCURACY_PROMPT, Task
from beliefscope.experiments.accuracy.params import AccuracyParams
from beliefscope.experiments.needs import Additions, Needs
from beliefscope.experiments.prompt_formats import template_of
from beliefscope.experiments.statements import Statements
from beliefscope.params.corpus import LIKELY
from beliefscope.params.file import Params
from beliefscope.stats.splits import develop_and_test
from beliefscope.stats.tables import Tables

ANSWER = Task("answer", prompt="two_shot", output="answer")
LOG_PROBABILITY = Task("log_probability", output="likelihood")
RANDOM_WEIGHTS = Task("random_weights", random_weights=True)
BASELINE_TASKS = {"log_probability": LOG_PROBABILITY, "random_weights": RANDOM_WEIGHTS}


def additions(params: Params) -> Iterator[Additions]:
    if "likely" in params[AccuracyParams].baselines:
        yield Additions(datasets=[LIKELY])


def answer_tasks(params: Params) -> dict[str, Task]:
    """The prompts from which the model's own answer takes its best, by name."""
    return {"two_shot": ANSWER} | {
        # Only a task whose `prompt` is "use" can go through the chat template.
        name: Task(
            f"answer_{name}", template_of(params.prompts, name), "use" if name == "chat" else name, "answer"
        )
        for name in params[AccuracyParams].answer_formats
    }


def sample(statements: Statements, params: Params) -> Needs:
    baselines = params[AccuracyParams].baselines
    swept = statements.choose(params.probe.data, params.probe.forms)
    likely = statements.likely.query("form == 'affirmative'").assign(for_training=True, for_test=True)
    if "likely" not in baselines:
        likely = likely.head(0)
    tasks = {task: swept for baseline, task in BASELINE_TASKS.items() if baseline in baselines}
    if "answer" in baselines:
        tasks |= dict.fromkeys(answer_tasks(params).values(), swept)
    return Needs({"likely": likely}, {ACCURACY_PROMPT: likely, **tasks})


def check(samples: Tables, params: Params) -> None:
    develop_and_test(samples["probe"], params.probe.forms)
