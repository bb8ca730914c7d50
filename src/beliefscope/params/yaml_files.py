"""Reading and editing a workspace's YAML files."""

import copy
import io
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, RoundTripRepresenter, YAMLError

from beliefscope.errors import InputError


class _Representer(RoundTripRepresenter):
    """Writes None as `null`. It is a subclass so that other users of ruamel.yaml are not affected."""


_Representer.add_representer(
    type(None), lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null")
)


def read_yaml(path: Path, *, keep_comments: bool = False) -> Any:
    """As YAML 1.2, which is how DVC reads it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return YAML().load(text) if keep_comments else copy.deepcopy(_parsed(text))
    except FileNotFoundError:
        raise InputError(f"There is no {path} here. Run this in a workspace.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None


def yaml_text(content: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer = _Representer
    yaml.width = 200
    yaml.indent(sequence=4, offset=2)
    yaml.dump(content, text)
    return text.getvalue()


def plain_data(content: Any) -> Any:
    """What a stage would read from a file with this content."""
    return copy.deepcopy(_parsed(yaml_text(content)))


@lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    """An audit reads params.yaml for every stage, and the parser is slow."""
    return YAML(typ="safe", pure=True).load(text)
