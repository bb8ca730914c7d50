import gc
import os

import pytest

# Before anything imports the libraries that read these.
os.environ.update(
    DVC_NO_ANALYTICS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    AWS_EC2_METADATA_DISABLED="true",
    RAY_USAGE_STATS_ENABLED="0",
    GOMP_SPINCOUNT="1000",
    OMP_NUM_THREADS="1",  # two test workers share the cores
)
os.environ.pop("RAY_ADDRESS", None)

gc.set_threshold(100_000)  # collecting the libraries' objects again and again takes a tenth of the time

pytest_plugins = ["workspaces"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker makes the audited workspace while the other starts on the tests without it. They take a file at a time."""
    first = next((item.path for item in items if "audited" in item.fixturenames), None)
    waiting = {item.path for item in items if "audited" in item.fixturenames}
    items.sort(key=lambda item: (item.path != first, item.path in waiting))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.stem))
