"""Read the questions for Answers."""

from beliefscope.pipeline import entry

entry.run("beliefscope.pipeline.questions:run_stage")
