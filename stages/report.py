"""The whole report, the scorecard, and the headline results."""

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.reporting import PROBE_STAGES, STEERING_STAGES, gather
from beliefscope.pipeline.tables import write_json
from beliefscope.report.page import headline, write_report
from beliefscope.report.scorecard import scorecard


def main(params: Params) -> None:
    results, page = gather(params, PROBE_STAGES + STEERING_STAGES), layout.REPORTS / "index.html"
    write_report(results, page, layout.REPORTS / "paper", with_steering=True)
    write_json(layout.REPORTS / "scorecard.json", scorecard(results.audits))
    print(f"{headline(results)}\n\nReport: {page.absolute()}\n")


stage.run(main)
