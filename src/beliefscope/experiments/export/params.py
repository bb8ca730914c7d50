"""The `export` section."""

from beliefscope.params.section import Count, ExperimentParams

SCRAMBLED = "scrambled"  # the family of the texts that teach the detector what nonsense looks like


class ExportParams(ExperimentParams):
    forms_per_domain: Count | None = 40  # statements whose other logical forms join the probe's data
    rewrites: bool = True  # also use those that `robustness` describes, whether or not that experiment runs
