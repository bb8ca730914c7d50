"""Negations written by a language model behind an OpenAI-compatible endpoint, cached and checked."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import requests

from beliefscope.corpus.english.clauses import as_clause
from beliefscope.corpus.english.grammar import possible_verbs
from beliefscope.corpus.english.negation import negate, takes_scope
from beliefscope.corpus.english.words import (
    CONJUNCTIONS,
    SUBORDINATORS,
    Word,
    lemmas_of,
    split_words,
    word_set,
)
from beliefscope.corpus.files.download import write_atomically
from beliefscope.corpus.files.retries import retrying_session
from beliefscope.corpus.hashes import statement_key
from beliefscope.errors import InputError
from beliefscope.params.corpus import NegationEndpoint
from beliefscope.progress import Counter

_INSTRUCTION = (
    "Write the logical negation of the user's statement: one natural sentence that is true exactly when the "
    "statement is false. Change as few words as you can, and do not correct the facts. "
    "Reply with that sentence alone."
)
_BACKOFF_FACTOR = 6.0  # seconds
_QUOTED = 300  # characters of a server's error
_NEGATIVES = word_set("not no never cannot")
_SUPPORT = word_set("do does did a an any")
_OPPOSITES = ({"some", "no"}, {"sometimes", "never"})


def write_negations(statements: Sequence[str], endpoint: NegationEndpoint, cache: Path) -> list[str | None]:
    """The model's negation of each statement, or None where it fails the check."""

    def negation(statement: str) -> str | None:
        answer = _cached_answer(statement, endpoint, cache)
        if answer[:1] == answer[-1:] == '"' and answer.count('"') == 2:
            answer = answer[1:-1]
        return answer if is_credible(statement, answer) else None

    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(negation, statements)
        return list(Counter(answers, label="negations", total=len(statements), unit="statement"))


def is_credible(statement: str, answer: str) -> bool:
    """Whether the answer keeps the statement's words, in order, and differs by one "not" of wide scope."""
    if "\n" in answer or len(answer) > len(statement) + 50 or as_clause(answer) is None:
        return False
    if (by_rule := negate(statement)) and statement_key(by_rule.text) == statement_key(answer):
        return True
    before, after = split_words(statement), split_words(answer)
    negatives = [
        [place for place, word in enumerate(words) if _is_negative(word)] for words in (before, after)
    ]
    joined = any(word.plain in CONJUNCTIONS | SUBORDINATORS for word in before)
    # Exactly one of the two sentences must hold a negative, and only one.
    if sorted(map(len, negatives)) != [0, 1] or (joined and len(possible_verbs(before)) > 1):
        return False
    negated, place = (before, negatives[0][0]) if negatives[0] else (after, negatives[1][0])
    # "Some birds do not fly" and "may not cause" leave an operator outside the negation.
    counted = any(word.tag == "CD" or word.plain in ("a", "an") for word in negated[:place])
    if counted or any(takes_scope(negated, earlier) for earlier in range(place)):
        return False
    if negated[place].plain in ("no", "never"):
        other = after if negated is before else before
        swapped = [word.plain for word in other[place : place + 1]] + [negated[place].plain]
        rest = _content_words([*other[:place], *other[place + 1 :]])
        return set(swapped) in _OPPOSITES and _same_words(rest, _content_words(negated))
    # A "not" in a clause of its own ("a river that does not flow") negates only that clause.
    subordinate = any(word.plain in ("that", "which", "who") for word in negated[:place])
    auxiliary = place if negated[place].is_auxiliary else place - 1
    subordinate = subordinate or any(verb < auxiliary - 1 for verb in possible_verbs(negated))
    return not subordinate and _same_words(_content_words(before), _content_words(after))


def _is_negative(word: Word) -> bool:
    return word.plain in _NEGATIVES or word.plain.endswith("n't")


def _same_words(old: list[set[str]], new: list[set[str]]) -> bool:
    return len(old) == len(new) and all(a & b for a, b in zip(old, new, strict=True))


def _content_words(words: Sequence[Word]) -> list[set[str]]:
    """Each word's spelling and lemmas, leaving out negatives and the words that they bring with them."""
    texts = [
        {"cannot": "can", "can't": "can", "won't": "will"}.get(w.plain, w.plain or w.text.lower())
        for w in words
    ]
    texts = [text.removesuffix("n't") for text in texts]
    return [
        {text} if text in ("is", "are", "was", "were") else {text}.union(*lemmas_of(text).values())
        for text in texts
        if text not in _NEGATIVES | _SUPPORT
    ]


def _cached_answer(statement: str, endpoint: NegationEndpoint, cache: Path) -> str:
    """Empty if the model wrote nothing or was cut off. That is not cached, so the next run asks again."""
    messages = [{"role": "system", "content": _INSTRUCTION}, {"role": "user", "content": statement}]
    request: dict[str, Any] = {"model": endpoint.model, "messages": messages}
    if endpoint.temperature is not None:
        request["temperature"] = endpoint.temperature or 0  # 0.0 would be another key in the cache
    url = endpoint.url.rstrip("/") + "/chat/completions"
    path = cache / f"{hashlib.sha256(json.dumps([url, request]).encode()).hexdigest()}.txt"
    if path.exists() and (known := _after_thinking(path.read_text(encoding="utf-8"))):
        return known
    if answer := _after_thinking(_ask(url, request, endpoint)).encode(errors="replace"):
        write_atomically(path, answer)
    return answer.decode()


def _after_thinking(reply: str) -> str:
    """A chat template may have written the opening tag itself."""
    answer = reply.rpartition("</think>")[2].strip()
    return "" if answer.startswith("<think>") else answer


def _text_of(content: Any) -> str:
    """The content is text, or a list of parts. Parts of other types hold reasoning or a refusal."""
    if not isinstance(content, list):
        return str(content or "")
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    return "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))


def _ask(url: str, request: dict[str, Any], endpoint: NegationEndpoint) -> str:
    key = os.environ.get(endpoint.key_variable, "").strip()
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    is_greedy = request.get("temperature") == 0
    try:
        with retrying_session(_BACKOFF_FACTOR) as session:
            response = session.post(
                url, json=request, headers=headers, timeout=endpoint.timeout, allow_redirects=False
            )
    except requests.RequestException as error:
        # After the last attempt, urllib3 keeps the underlying error, such as a timeout, as `reason`.
        # Only its type is shown, because its message could quote the API key.
        reason = getattr(error.args[0], "reason", error) if error.args else error
        cause = f"no answer ({type(reason).__name__})"
    else:
        cause = f"HTTP {response.status_code}"
        if response.status_code == 200:
            try:
                choice = response.json()["choices"][0]
                was_cut_off = choice.get("finish_reason") == "length"
                return "" if was_cut_off else _text_of(choice["message"]["content"])
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = "the answer is not a chat completion"
        elif response.status_code in (400, 422) and "temperature" in response.text and is_greedy:
            # Reasoning models take no temperature but their own. Every answer is checked, however it was sampled.
            del request["temperature"]
            return _ask(url, request, endpoint)
        if said := " ".join((response.text.replace(key, "…") if key else response.text).split()):
            cause += f", {said[:_QUOTED]!r}"
    raise InputError(
        f"The negation endpoint {url} failed: {cause}. Check its `url`, `model` and `temperature`, and the key in "
        f"{endpoint.key_variable}; or set augment.negation_endpoint to null. Answers so far are cached."
    )
