"""Keep the rows of one conversation, or of one passage, on one side of every split."""

from collections import Counter
from collections.abc import Sequence

from beliefscope.corpus.english.grammar import subject_of
from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.corpus.hashes import statement_key
from beliefscope.corpus.statements.merging import Claim
from beliefscope.corpus.statements.twins import MOST_ALIKE
from beliefscope.text.context import InContext, lead_in, parse_context


def conversation_groups(rows: Sequence[tuple[str, str]]) -> list[str]:
    """For each (statement, context), the group that its context gives it. Empty where its subject should decide.

    Rows with the same opening are one group. But an opening that over a tenth of the rows share, such as "Tell me
    a fact.", is a template, and one that a single row has says less than that row's subject.
    """
    openings = [_opening(context) for _, context in rows]
    counts, limit = Counter(openings), max(MOST_ALIKE, len(rows) // 10)
    sharing_context = Counter(context for _, context in rows)

    def group(statement: str, context: str, opening: str) -> str:
        if not context or 1 < counts[opening] <= limit:
            return opening
        if sharing_context[context] == 1:
            is_short_answer = subject_of(statement) == statement
            return _whole(context) if is_short_answer else ""
        return _whole(context) if sharing_context[context] <= limit else ""

    return [group(*row, opening) for row, opening in zip(rows, openings, strict=True)]


def conversation_ties(claims: Sequence[Claim]) -> list[tuple[str, str]]:
    """(group, tie) pairs, for `join_groups`, that hold whatever groups the rows were given.

    A row is tied to every row whose context has it as an opening. A whole sentence is tied to itself in any context.
    """
    in_context = [claim for claim in claims if claim.context]
    if not in_context:
        return []
    ties = [
        (claim.group, statement_key(claim.statement).casefold())
        for claim in in_context
        if subject_of(claim.statement) != claim.statement
    ]
    # In sorted order a text comes just before all that start with it.
    texts = [(_words(_whole(claim.context), claim.statement), False, claim.group) for claim in claims]
    texts += [(_words(_whole(claim.context)), True, claim.group) for claim in in_context]
    open_rows: list[tuple[str, str]] = []
    for text, is_context, group in sorted(texts):
        while open_rows and not text.startswith(open_rows[-1][0]):
            open_rows.pop()
        if not is_context:
            open_rows.append((text, group))
        else:
            ties += [(own, f"\n{earlier}") for earlier, other in open_rows for own in (group, other)]
    return ties


def _opening(context: str) -> str:
    """The user's first message, or a text's first sentence."""
    parsed = parse_context(context)
    if isinstance(parsed, str):
        return next((parsed[start:end] for start, end in sentence_spans(parsed)), "")
    return next(
        (message.content for message in parsed if message.role == "user"), parsed[0].as_text()
    ).strip()


def _whole(context: str) -> str:
    return lead_in(InContext("", parse_context(context))).strip()


def _words(*parts: str) -> str:
    """With one space after each word, so that a text can start with another only at a word's end."""
    return "".join(f"{word} " for part in parts for word in part.split())
