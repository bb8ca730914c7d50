"""Whether an English statement affirms or denies, where its words make that plain.

A small model's sense of truth largely overlooks a "not", so one probe for both kinds of statement is much weaker than
one for each. A statement whose polarity is in any doubt goes to a third probe, which is trained on all.
"""

import re

AFFIRMING, DENYING, MIXED = POLARITIES = ("affirming", "denying", "mixed")
_NEGATIVE = re.compile(
    r"\b(not(?! (only|just) \w| mistaken)|cannot|never|no(?!\. ?\d)|none|nobody|nothing|nowhere|neither|nor)\b"
    r"|n['’]t\b|\b(false|untrue|wrong( to say)?|incorrect|a myth|a lie) that\b"
    r"|\b(is|was) (false|untrue|incorrect|wrong|a myth|a lie)\W*$",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(lack(s|ed)?(?! of)|(fail|refuse)(s|e?d)? to|(is|are|was|were) (unable|incapable|impossible|absent|missing"
    r"|devoid of|free of(?! charge)))\b"
)
_MAY_DENY = re.compile(r"\b(without|lacking|unable|incapable|impossible|devoid|hardly|rarely|seldom)\b")
# With one of these before or after it, a negative may deny only a part of what the statement says.
_BEFORE = re.compile(
    r"\b(that|which|who|whose|where|when|if|unless|because|since|although|though|while|but|and|or)\b|[;:.!?] |[,(]\s*$",
    re.IGNORECASE,
)
_AFTER = re.compile(
    r"\b(but|because|although|though|unless|until|instead|rather)\b|[;:.!?] [A-Za-z]|, and\b", re.IGNORECASE
)
_INTERJECTIONS = (
    r"(?:yes|yeah|yep|no|nope|sure|indeed|correct|right|well|actually|certainly|absolutely|of course)"
)
_INTERJECTION = re.compile(
    rf"\A\s*(?:{_INTERJECTIONS}\s*(?:[,!;—–]|[.:-](?=\s+\D))\s*)+(?=\w)", re.IGNORECASE
)
_YES_OR_NO = re.compile(
    rf"\W*{_INTERJECTIONS}(?:\W+(?:it|he|she|they|that|there)(?:['’]s|['’]re| \w+(?:['’]t)?)(?: not)?)?\W*",
    re.IGNORECASE,
)


def without_interjection(text: str) -> str:
    """The "No," that opens a reply answers the question, and denies nothing that follows it."""
    rest = _INTERJECTION.sub("", text)
    return text if rest == text else rest[0].upper() + rest[1:]


def is_yes_or_no(text: str) -> bool:
    """Whether it says no more than that, as "No, it is not." does."""
    return bool(_YES_OR_NO.fullmatch(text))


def polarity_of(text: str) -> str:
    text = _without_quoted_words(without_interjection(text))
    negatives = [*_NEGATIVE.finditer(text), *_DENIAL.finditer(text)]
    if _MAY_DENY.search(_DENIAL.sub("", text)) or len(negatives) > 1 or text.casefold().startswith("not "):
        return MIXED
    if not negatives:
        return AFFIRMING
    before, after = text[: negatives[0].start()], text[negatives[0].end() :]
    return MIXED if _BEFORE.search(before) or _AFTER.search(after) else DENYING


def is_negated(text: str) -> bool:
    """Whether it holds a negative, other than as a quoted word or in an idiom such as "not only"."""
    return bool(_NEGATIVE.search(_without_quoted_words(without_interjection(text))))


def is_denial(text: str) -> bool:
    """Whether it holds a word such as "lacks" or "unable"."""
    return bool(_DENIAL.search(_without_quoted_words(text)))


def _without_quoted_words(text: str) -> str:
    """Initials and titles go too, since their full stops end no sentence."""
    return re.sub(r"""["'‘“]\w+["'’”](?!\w)|\b([A-Z]|[JSD]r|St|Mrs?)\.(?= )""", "", text.replace("_", " "))
