"""The table of prompt formats, which Use and Reliance both show."""

from collections.abc import Iterator

import pandas as pd

from beliefscope.experiments.prompt_formats import PROMPT_NAMES
from beliefscope.report.exhibit import TICKS, Exhibit, shown


def format_exhibits(name: str, formats: pd.DataFrame) -> Iterator[Exhibit]:
    if formats.empty:
        return
    caption = "The answer mass of each way to ask, on the tune blocks. " + (
        "The format with the most was used." if len(formats) > 1 else "The parameters fix the format."
    )
    columns = {"format": "format", "answer_mass": "answer mass", "chosen": "chosen"}
    yield Exhibit(
        name, "The prompt format", caption, shown(formats, columns, {"format": PROMPT_NAMES, "chosen": TICKS})
    )


def prompt_setup(formats: pd.DataFrame) -> str:
    """Names the chosen format, for a comparison of models."""
    return f"{PROMPT_NAMES[formats.loc[formats['chosen'], 'format'].item()]} prompt" if len(formats) else ""
