"""Loaded by every Python that the tests start in a workspace."""

import os
import sys

script = "".join(sys.orig_argv[1:2])
if "WARM_SERVER" in os.environ and (
    script == "-" or script.startswith("stages/") or script.endswith("/beliefscope")
):
    from warm import hand_over

    hand_over(os.environ["WARM_SERVER"])
elif script.startswith("stages/"):
    from stage_trace import start

    start(sys.orig_argv[1:])
