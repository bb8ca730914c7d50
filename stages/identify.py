"""Pin a model's name to a revision and a dtype."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.identification:identify")
