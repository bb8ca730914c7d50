"""How many tokens steering will cost, for `beliefscope plan`."""

from collections.abc import Iterator

from beliefscope.activations.session import Session
from beliefscope.experiments.respondent import token_counts
from beliefscope.experiments.statements import evenly_drawn
from beliefscope.experiments.use.params import SteerParams, UseParams
from beliefscope.params.common import for_kind
from beliefscope.stats.tables import Tables
from beliefscope.text.context import statements_of


def plan(session: Session, samples: Tables) -> Iterator[tuple[str, int, int, int]]:
    """For each stage: its name, its prompts, their tokens, and about how many tokens are computed.

    It assumes the longest format, and a grid that is not widened.
    """
    use, steer, kinds = session.params[UseParams], session.params[SteerParams], session.weightless_model.kinds
    searched = sum(
        2 * len(for_kind(use.k, kind)) * len(for_kind(use.alpha, kind) or use.lengths) for kind in kinds
    )
    tested = len(kinds) * (3 + steer.specificity_seeds + 2 * steer.random_directions)
    for stage, role, count, settings in (
        ("steer_search", "tune", use.statements, searched),
        ("steer", "test", steer.statements, tested),
    ):
        statements = statements_of(evenly_drawn(samples["use"], role, count))
        tokens, nodes = token_counts(session, statements)
        computed = tokens * (1 + settings) if use.every_position else nodes + len(statements) * settings
        yield stage, len(statements), tokens, computed
