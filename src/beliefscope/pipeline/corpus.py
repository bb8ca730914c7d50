"""The corpus that params.yaml asks for."""

from dataclasses import replace
from pathlib import Path

from beliefscope.corpus.build import Corpus, build_corpus
from beliefscope.params.accuracy import LIKELY
from beliefscope.params.file import Params


def corpus_of(params: Params) -> Corpus:
    extra = [LIKELY] if "likely" in params.accuracy.baselines and LIKELY not in params.datasets else []
    percentages = sorted(set(params.certainty.percentages))
    corpus = build_corpus([*params.datasets, *extra], params.augment, params.splits, percentages=percentages)
    paths = [Path(entry if isinstance(entry, str) else entry.path).expanduser() for entry in params.datasets]
    unwatched = [
        f"{path} is outside data/, or behind a link out of it, so DVC will not notice when it changes. Move it there, "
        "or run `dvc repro --force --single-item augment` after each edit."
        for path in paths
        if path.is_file() and not path.parent.resolve().is_relative_to(Path("data").resolve())
    ]
    return replace(corpus, notes=corpus.notes + unwatched)
