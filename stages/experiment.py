"""Any experiment's stage that has no script of its own: python stages/experiment.py STAGE [MODEL]."""

import sys
from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, sys.argv.pop(1)))
