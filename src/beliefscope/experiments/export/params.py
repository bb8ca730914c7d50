"""The `export` section."""

from beliefscope.params.section import Count, ExperimentParams


class ExportParams(ExperimentParams):
    forms_per_domain: Count | None = 40  # statements whose other logical forms join the probe's data
