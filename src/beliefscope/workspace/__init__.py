"""A workspace on disk: its paths, its result files, and the files that DVC needs."""
