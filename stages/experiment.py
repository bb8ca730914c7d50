"""A stage of any experiment: python stages/experiment.py STAGE [MODEL]."""

import sys

from beliefscope.pipeline import entry

entry.run(sys.argv.pop(1))
