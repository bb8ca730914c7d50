"""The schema of params.yaml, one module per section so that DVC can depend on each alone."""
