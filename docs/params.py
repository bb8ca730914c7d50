"""Write the table of keys in docs/params.md from their schema: python docs/params.py

A key's meaning is the comment above it or beside it. A key without one shares the row of the key before it.
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from beliefscope.params.common import Data, PerKind
from beliefscope.params.file import schema
from beliefscope.params.section import ExperimentParams, sections_in

PAGE = Path(__file__).with_name("params.md")
START, END = "<!-- keys -->\n", "<!-- end -->"
LONGEST = 48  # characters of a default


@dataclass
class Row:
    keys: list[str]
    defaults: list[str]
    meaning: str


def comment(section: type[BaseModel], name: str) -> str:
    owner = next(own for own in section.__mro__ if name in inspect.get_annotations(own))
    if owner.__module__ == "pydantic.main" or owner is schema():
        return ""
    found = re.search(
        rf"((?:^    # .*\n)*)^    {name}:.*(?:\n {{4}}(?: {{4}}|[])]).*)*", inspect.getsource(owner), re.M
    )
    text = " ".join(re.findall(r"(?:^ +|  )# (.*)", found[0] if found else "", re.M)).rstrip(".")
    return text[:1].upper() + text[1:] if not re.match(r"[α-ω]|scikit", text) else text


def written(value: Any) -> str:
    """As in YAML."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {written(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, str):
        return (
            value
            if re.fullmatch(r"[a-z0-9][\w/.-]*|\w+/[\w.-]+", value)
            else f'"{value}"'.replace("\n", "\\n")
        )
    return (
        {True: "true", False: "false"}[value]
        if isinstance(value, bool)
        else "null"
        if value is None
        else f"{value:g}"
    )


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [own for argument in get_args(annotation) for own in choices(argument)]


def rows(section: type[BaseModel], prefix: str = "") -> Iterator[Row]:
    for name, field in section.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, Data) or (name == "enabled" and issubclass(section, ExperimentParams)):
            continue  # the page describes these once for all experiments
        if isinstance(default, BaseModel) and not isinstance(default, PerKind):
            yield from rows(type(default), f"{prefix}{name}.")
        elif name == "model_options":
            yield from rows(next(sections_in(field.annotation)), f"{name}.MODEL.")
        else:
            text, meaning = written(default), comment(section, name)
            if others := [
                own for own in choices(field.annotation) if own not in re.findall(r"\w+", f"{text} {meaning}")
            ]:
                meaning += f". {'Also' if isinstance(default, list) else 'Or'} {', '.join(map('`{}`'.format, others))}"
            if any(issubclass(own, PerKind) for own in sections_in(field.annotation)):
                meaning += ". Per kind" * bool(meaning)
            yield Row([prefix + name], [text if len(text) <= LONGEST else f"{text[:LONGEST]}…"], meaning)


def table() -> str:
    joined: list[Row] = []
    for row in rows(schema()):
        section, _, name = row.keys[0].rpartition(".")
        if row.meaning:
            joined.append(row)
        elif joined and joined[-1].keys[0].rpartition(".")[0] == section:
            joined[-1].keys.append(f".{name}")
            joined[-1].defaults += row.defaults
        else:
            raise ValueError(f"{row.keys[0]} needs a comment.")
    cells = (
        [*(", ".join(map("`{}`".format, own)) for own in (row.keys, row.defaults)), row.meaning]
        for row in joined
    )
    return "".join(f"| {' | '.join(own)} |\n" for own in [["Key", "Default", "Meaning"], ["---"] * 3, *cells])


if __name__ == "__main__":
    before, rest = PAGE.read_text().split(START)
    PAGE.write_text(before + START + table() + rest[rest.index(END) :])
