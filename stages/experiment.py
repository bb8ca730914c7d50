"""Any experiment's stage that has no script of its own: python stages/experiment.py STAGE [MODEL]."""

import sys

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", sys.argv.pop(1))
