"""Pin a model's name to a revision and a dtype."""

from beliefscope.lm.loading import identify
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage


def main(params: Params, model: str) -> None:
    options = params.options(model)
    found = identify(options.source or model, options.revision, options.dtype, params.runtime.device)
    found.save(layout.identity(model))


stage.run_for_model(main)
