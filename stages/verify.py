"""Check that no model's folder has changed since it was identified."""

from beliefscope.pipeline import dvc_guards, entry

entry.run("verify", then=dvc_guards.keep_users_files)
