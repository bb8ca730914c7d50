"""The logical forms of a statement φ: φ itself, ¬φ, φ ∧ ψ and φ ∨ ψ."""

from typing import Literal, get_args

Form = Literal["affirmative", "negation", "conjunction", "disjunction"]

FORMS: tuple[Form, ...] = get_args(Form)
SIMPLE_FORMS, COMPOUND_FORMS = FORMS[:2], FORMS[2:]
