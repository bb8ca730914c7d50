"""`beliefscope.audit`: from its arguments to a workspace, and the whole pipeline in one process."""
