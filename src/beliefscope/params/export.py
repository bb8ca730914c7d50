"""The `export` section."""

from beliefscope.params.section import Count, Experiment


class ExportParams(Experiment):
    forms_per_domain: Count | None = 40  # statements whose other logical forms join the probe's data
