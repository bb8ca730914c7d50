"""The `export` section."""

from beliefscope.params.section import Count, Section


class ExportParams(Section):
    enabled: bool = True
    forms_per_domain: Count | None = 40  # statements whose other logical forms join the probe's data
