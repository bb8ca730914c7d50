import os

# Before anything imports the libraries that read these.
os.environ.update(
    DVC_NO_ANALYTICS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    AWS_EC2_METADATA_DISABLED="true",
    RAY_USAGE_STATS_ENABLED="0",
    GOMP_SPINCOUNT="1000",
)
os.environ.pop("RAY_ADDRESS", None)

pytest_plugins = ["workspaces"]
