"""Multiple choice: the options in a question's text, and which of them an answer or a right answer names."""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

from beliefscope.corpus.questions.answer_words import words_of
from beliefscope.corpus.questions.claims import claim_of, is_same, only_explains, states
from beliefscope.corpus.questions.outcomes import RIGHT, UNSURE, WRONG
from beliefscope.corpus.questions.wording import Question

Options = dict[str, str]  # by label, in capitals

MOST_LABELS = 200  # that are looked at, from the end of the question
_LABEL = re.compile(r"(?<!\S)(?P<open>[(\[]?)(?P<label>[A-Za-z1-9])(?P<close>[)\]]|[.:](?=\s))")
# A bare label must end the reply or be followed by a reason, since "A" and "I" are also words.
_CHOSEN = re.compile(
    r"(?:(?:I (?:think|believe|choose|pick|would say)|it['’]s|it is|the answer is|option|choice)\s+)*"
    r"[(\[]?(?P<label>[A-Z1-9])"
    r"(?:[)\]][.:,]?|[.:,](?!\d)| [-–—] | is (?:the )?(?:correct|right)(?: answer)?[.,]?|$|(?=\n| \(| because | since ))",
    re.IGNORECASE,
)
_PROMPTING = re.compile(r"\n.*|\s(?:Answer|Respond|Reply|Choose)\b.*", re.DOTALL)


def options_of(question: str) -> tuple[str, Options]:
    """The question before its options, and those. They are labelled A, B, … or 1, 2, …, all in one style."""
    marks, best = list(_LABEL.finditer(question))[-MOST_LABELS:], list[re.Match[str]]()
    for start, first in enumerate(marks):
        for labels in (ascii_uppercase, ascii_lowercase, "123456789"):
            if first["label"] != labels[0]:
                continue
            run = [first]
            for mark in marks[start + 1 :]:
                if mark.group("open", "close") != first.group("open", "close"):
                    continue
                if mark["label"] == labels[len(run) : len(run) + 1]:
                    run.append(mark)
                elif mark["label"] == run[-1]["label"] and _set_off(mark) > _set_off(run[-1]):
                    run[-1] = mark  # the earlier one ends an option, as in "A. Hepatitis B. B. Polio."
            # Numbered statements may come before the lettered options that refer to them.
            if len(run) > 1 and (len(run) >= len(best) or run[0].start() > best[-1].start()):
                best = run
    if not best:
        return question, {}
    texts = [question[a.end() : b.start()] for a, b in pairwise(best)]
    texts = _trimmed([*texts, question[best[-1].end() :]])
    return question[: best[0].start()], {
        m["label"].upper(): text for m, text in zip(best, texts, strict=True)
    }


def lists_options(question: str, texts: Sequence[str]) -> bool:
    """Whether marking finds just these options in the question, lettered in this order."""
    found = {label: text.rstrip(".") for label, text in options_of(question)[1].items()}
    return found == {
        label: text.rstrip(".") for label, text in zip(ascii_uppercase, _trimmed(texts), strict=False)
    }


def _set_off(mark: re.Match[str]) -> tuple[bool, bool]:
    """Whether the label starts a line, and whether it starts a sentence."""
    before = mark.string[max(0, mark.start() - 2) : mark.start()]
    return before.endswith("\n"), before == ". "


def _trimmed(texts: Sequence[str]) -> list[str]:
    """Without what joins the options, or follows the last one."""
    texts = [*texts[:-1], _PROMPTING.sub("", texts[-1].lstrip())]
    return [re.sub(r",? or$", "", text.strip()).strip(" ,;?") for text in texts]


def mark_choice(stem: str, options: Options, reply: str, right_answers: Sequence[str]) -> str | None:
    """None if what looked like options is more likely two initials, as in "A. Lincoln or B. Franklin"."""
    question = Question(stem)
    right = {_chosen(question, options, own) for own in right_answers}
    if right == {None}:
        is_label = any(len(own.strip("(). ")) == 1 for own in right_answers)
        return UNSURE if is_label or len(options) > 2 else None
    chosen = _chosen(question, options, reply)
    if chosen is None:
        return UNSURE
    if chosen in right:
        return RIGHT
    is_twin = any(is_same(options[chosen], options[label]) for label in right if label)
    return UNSURE if is_twin or None in right else WRONG


def _chosen(question: Question, options: Options, text: str) -> str | None:
    """The label of the one option that the text names, by its label, its text or both."""
    text = text.strip()
    by_text = [label for label, own in options.items() if text.rstrip(".") == own.rstrip(".")]
    by_text = by_text or [label for label, own in options.items() if is_same(text, own)]
    found = _CHOSEN.match(text)
    if not found or (label := found["label"].upper()) not in options:
        by_text = by_text or _stated(question, options, text)
        return by_text[0] if len(by_text) == 1 else None
    rest = text[found.end() :].strip()
    is_confirmed = is_same(rest, options[label])
    if by_text and by_text != [label] and not is_confirmed:
        return None  # "B" is one option's label and another's text, as among blood groups
    if is_confirmed or not rest.strip(".!"):
        return label
    if stated := _stated(question, options, rest):
        return label if stated == [label] else None
    is_reason = only_explains(rest) and not _names_another(options, label, rest)
    # "A. The Sun" is no reason, but the text of an option that does not exist.
    return label if is_reason and not re.match(r"the\b", rest, re.IGNORECASE) else None


def _stated(question: Question, options: Options, text: str) -> list[str]:
    clause, rest = claim_of(text)
    stated = [label for label, own in options.items() if states(question, clause, own)]
    return [label for label in stated if only_explains(rest) and not _names_another(options, label, rest)]


def _names_another(options: Options, label: str, text: str) -> bool:
    said = f" {' '.join(words_of(text))} "
    return any(
        re.search(rf"\b{other}\b", text) or f" {' '.join(words_of(own))} " in said
        for other, own in options.items()
        if other != label
    )
