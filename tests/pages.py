"""Reports of planted results, which need no model."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
from workspaces import MODEL

from beliefscope.params.file import load_params
from beliefscope.pipeline.reporting import report_of
from beliefscope.report.sections import Contents
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult

_SAVE = Contents._save


def leave_out_figures(monkeypatch):
    def tables_only(self, exhibits, *arguments, **options):
        return _SAVE(
            self, (e for e in exhibits if isinstance(e.content, pd.DataFrame)), *arguments, **options
        )

    monkeypatch.setattr(Contents, "_save", tables_only)


def with_copies(audited, folder, boosts):
    """The report of the audited model under several names. A boost moves that copy's test logits towards the labels."""
    workspace = Workspace(folder)
    shutil.copytree(audited.root / "activations/samples", workspace.samples)
    workspace.reports.mkdir()
    shutil.copy(audited.root / "reports/corpus.json", workspace.corpus)
    for name, boost in boosts.items():
        for stage in (audited.root / "reports/tables").iterdir():
            if stage.is_dir():
                shutil.copytree(stage / MODEL, workspace.results(stage.name, name))
        result = StageResult.read(workspace.results("accuracy", name))
        rows = result.tables["predictions"]
        moved = rows.assign(logit=rows["logit"] + boost * np.where(rows["label"], 1, -1))
        replace(result, tables=result.tables | {"predictions": moved}).write(
            workspace.results("accuracy", name)
        )
    params = load_params(audited.root / "params.yaml").model_copy(update={"models": list(boosts)})
    return report_of(workspace, params, complete=True)
