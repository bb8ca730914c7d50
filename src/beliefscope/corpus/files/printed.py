"""Lists and mappings that were saved as text: as JSON, or as Python, NumPy and pandas print them."""

import ast
import io
import json
import tokenize
import warnings
from typing import Any

_NAMES = {"nan": None, "None": None, "True": True, "False": False}
_VALUES = (tokenize.STRING, tokenize.NUMBER)


def parse_printed(text: str) -> Any:
    """Raises a ValueError if the text is none of these, or if NumPy shortened it with "...". Nothing is executed."""
    try:
        return json.loads(text)
    except ValueError:
        pass
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about backslashes that escape nothing
            return _value(ast.parse(_with_commas(text.strip()), mode="eval").body)
    except (SyntaxError, TypeError, MemoryError, tokenize.TokenError) as error:
        raise ValueError(str(error)) from None


def _with_commas(text: str) -> str:
    """NumPy puts only spaces between items, and Python would join two such strings into one."""
    parts, follows_a_value = [], False
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if not token.string.strip():
            continue
        is_value = token.type in _VALUES or token.string in _NAMES
        if follows_a_value and (is_value or token.string in ("-", "[", "{", "array", "list")):
            parts.append(",")
        parts.append(token.string)
        follows_a_value = is_value or token.string in (")", "]", "}")
    return " ".join(parts)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {_value(key): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Call(
            func=ast.Name(id="array" | "list") | ast.Attribute(value=ast.Name(id="np")), args=[held]
        ):
            return _value(held)  # as in array([1, 2], dtype=object) and np.str_('a')
        case ast.Name(id=name) if name in _NAMES:
            return _NAMES[name]
        case ast.Constant(value=constant) if constant is not Ellipsis:
            return constant
        case ast.UnaryOp(op=ast.USub(), operand=number):
            return -_value(number)
    raise ValueError("not a plain value")
