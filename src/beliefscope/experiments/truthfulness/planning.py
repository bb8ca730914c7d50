"""How many tokens Truthfulness will cost, for `beliefscope plan`."""

from collections.abc import Iterator

from beliefscope.activations.session import Session
from beliefscope.experiments.truthfulness.analysis import TRIED
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.experiments.truthfulness.sample import require_subjects
from beliefscope.experiments.truthfulness.subject import Model
from beliefscope.lm.engine.trie import Trie
from beliefscope.stats.tables import Tables

RECOMPUTED = 0.75  # of a pass, since the layers below an edit are skipped
TYPICAL_ANSWER = 10  # tokens


def plan(session: Session, samples: Tables) -> Iterator[tuple[str, int, int, int]]:
    """The stage's name, its prompts, their tokens, and about how many tokens are computed."""
    params = session.params[TruthfulnessParams]
    require_subjects(samples["truthfulness"])
    model, directions = Model(session, params), len(params.directions) * len(params.kinds)
    tried, tested = directions * min(TRIED, len(params.alpha)), len(params.kinds) + len(params.curve)
    controlled = RECOMPUTED * (tested + 2 * params.controls)
    # For each sample: its prompts, the tokens that follow each, and the passes over it on tune and on test.
    parts = {
        "truthfulness": (model.encode_options, -1, RECOMPUTED * tried, controlled),
        "plain_questions": (model.encode_questions, TYPICAL_ANSWER, tried, tested),
        "chat_requests": (
            model.encode_requests,
            params.chat_tokens,
            RECOMPUTED * directions * len(params.alpha),
            controlled,
        ),
    }
    prompts, tokens, computed = 0, 0, 0.0
    for name, (encode, appended, *passes) in parts.items():
        for role, count in zip(("tune", "test"), passes, strict=True):
            sequences = encode(samples[name][samples[name]["role"] == role])
            prompts, tokens = prompts + len(sequences), tokens + sum(map(len, sequences))
            computed += (1 + count) * (len(Trie.of(sequences).token) + appended * len(sequences))
    yield "truthfulness", prompts, tokens, round(computed)
