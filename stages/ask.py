"""Have the model answer the questions."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.asking:run_stage")
