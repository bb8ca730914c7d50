"""Choose each experiment's statements, and list what the models must be asked."""

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.samples import samples_of
from beliefscope.pipeline.tables import read_table, write_table


def main(params: Params) -> None:
    for name, table in samples_of(read_table(layout.STATEMENTS), params).items():
        write_table(layout.sample(name), table)


stage.run(main)
