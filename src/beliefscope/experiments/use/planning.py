"""How many tokens steering will cost, for `beliefscope plan`."""

from collections.abc import Iterator

from beliefscope.experiments.use.sample import steered_statements
from beliefscope.lm.trie import Trie
from beliefscope.params.common import for_kind
from beliefscope.stats.directions import SHUFFLES
from beliefscope.stats.tables import Tables
from beliefscope.workspace.session import Session


def plan(session: Session, samples: Tables) -> Iterator[tuple[str, int, int, int]]:
    """For each stage: its name, its prompts, their tokens, and at most how many tokens are computed."""
    use, steer, kinds = session.params.use, session.params.steer, session.outline.kinds
    searched = sum(
        2 * len(for_kind(use.k, kind)) * len(for_kind(use.alpha, kind) or use.lengths) for kind in kinds
    )
    tested = len(kinds) * (1 + steer.specificity_seeds + steer.random_directions + SHUFFLES) + 1
    for stage, role, count, settings in (
        ("steer_search", "tune", use.statements, searched),
        ("steer", "test", steer.statements, tested),
    ):
        parts = [
            session.encode("use", rows["statement"].tolist())
            for rows in steered_statements(samples["use"], role, count).values()
        ]
        prompts, tokens = sum(map(len, parts)), sum(len(sequence) for part in parts for sequence in part)
        packed = sum(len(Trie.of(part).token) for part in parts) + prompts * settings
        yield stage, prompts, tokens, tokens * (1 + settings) if use.every_position else packed
