"""The schema of params.yaml. Each experiment keeps its own section in its own folder."""
