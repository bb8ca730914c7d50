"""Use what a run exported."""
