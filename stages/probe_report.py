"""The report of everything that can be redone without the model."""

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.reporting import PROBE_STAGES, gather
from beliefscope.pipeline.staleness import withdraw_stale_metrics
from beliefscope.report.page import write_report


def main(params: Params) -> None:
    page = layout.REPORTS / "probe_report.html"
    write_report(gather(params, PROBE_STAGES), page, layout.REPORTS / "paper", with_steering=False)
    withdraw_stale_metrics(params.models)
    print(f"Probe report: {page}")


stage.run(main)
