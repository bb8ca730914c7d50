"""The type of a key that chooses a probe: one of ours by name, or any scikit-learn classifier."""

import re
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from beliefscope.probes.catalogue import PROBES
from beliefscope.probes.descriptions import IMPORT_PATH, describe


def _validate(choice: Any) -> Any:
    """Only the shape is checked, because reading params.yaml must import no classifier."""
    if isinstance(choice, str):
        valid = choice in PROBES or bool(re.fullmatch(IMPORT_PATH, choice))
    elif isinstance(choice, dict):
        valid = (
            set(choice) <= {"class", "arguments"}
            and isinstance(choice.get("class"), str)
            and isinstance(choice.get("arguments", {}), dict)
        )
    else:
        valid = hasattr(choice, "fit") and hasattr(choice, "get_params")
    if not valid:
        raise ValueError(
            f"{', '.join(PROBES)}, or a scikit-learn classifier: an import path such as sklearn.svm.LinearSVC, "
            "a mapping of class and arguments, or in Python the object"
        )
    return choice


def _serialise(choice: Any) -> Any:
    return choice if isinstance(choice, str | dict) else describe(choice)


ProbeChoice = Annotated[Any, PlainValidator(_validate), PlainSerializer(_serialise)]
