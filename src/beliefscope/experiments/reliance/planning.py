"""How many tokens Reliance will cost, for `beliefscope plan`."""

from collections.abc import Iterator

from beliefscope.activations.session import Session
from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.experiments.reliance.sample import by_role
from beliefscope.experiments.respondent import token_counts
from beliefscope.params.common import for_kind
from beliefscope.stats.tables import Tables
from beliefscope.text.context import statements_of


def plan(session: Session, samples: Tables) -> Iterator[tuple[str, int, int, int]]:
    """The stage's name, its prompts, their tokens, and about how many tokens are computed."""
    params, searched = session.params[RelianceParams], 0
    for kind in session.weightless_model.kinds:
        groups = len(for_kind(params.k, kind))
        searched += groups + len(params.factors) * (params.amplified_layers if kind == "residual" else groups)
    tested = 2 * len(session.weightless_model.kinds) * (1 + 2 * params.controls)
    roles = by_role(samples["reliance"], params)
    tokens, nodes = map(
        sum, zip(*(token_counts(session, statements_of(rows)) for rows in roles), strict=True)
    )
    _, tune, test = roles
    yield "reliance", sum(map(len, roles)), tokens, nodes + len(tune) * searched + len(test) * tested
