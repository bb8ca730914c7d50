"""Read the datasets, and derive negations, compounds and prefixed statements."""

import sys

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.corpus import corpus_of
from beliefscope.pipeline.tables import FORMAT_VERSION, write_json, write_table


def main(params: Params) -> None:
    corpus = corpus_of(params)
    for note in corpus.notes:
        print(f"warning: {note}", file=sys.stderr)
    write_table(layout.STATEMENTS, corpus.statements)
    about = {"format_version": FORMAT_VERSION, "checksums": corpus.checksums, "notes": corpus.notes}
    write_json(layout.CORPUS, about)


stage.run(main)
