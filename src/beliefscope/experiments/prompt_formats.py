"""The formats in which the use prompt can be put to a model."""

from beliefscope.params.file import Params
from beliefscope.params.models import Prompts
from beliefscope.text.prompts import SLOT

FORMATS = ("chat", "plain", "few_shot")
PROMPT_NAMES = {"chat": "chat", "plain": "plain", "few_shot": "few-shot", "two_shot": "two-shot"}


def template_of(prompts: Prompts, format: str) -> str:
    """The few-shot format is plain text in which the use prompt has already been answered a few times."""
    if format != "few_shot":
        return prompts.use
    true, false = prompts.answers
    answered = (
        f"{prompts.use.replace(SLOT, example.statement)} {true if example.label else false}\n\n"
        for example in prompts.examples
    )
    return "".join(answered) + prompts.use


def allowed_formats(params: Params, model: str, has_chat_template: bool) -> list[str]:
    """All that the model has, unless the params fix one. Without a chat template, chat means plain."""
    chosen, template = params.prompts.use_format, params.options(model).chat_template
    if chosen == "auto" and (template is False or "use" not in params.prompts.chat):
        return ["plain"]
    if chosen == "chat" or (chosen == "auto" and isinstance(template, str)):
        return ["chat" if has_chat_template else "plain"]
    return [
        format for format in FORMATS if chosen in ("auto", format) and (format != "chat" or has_chat_template)
    ]
