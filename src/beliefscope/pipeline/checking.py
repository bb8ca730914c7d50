"""What `beliefscope check` finds out about a model by loading it."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, product

from beliefscope.activations.session import Session
from beliefscope.activations.speeds import record_speed
from beliefscope.errors import InputError
from beliefscope.experiments.prompt_formats import PROMPT_NAMES
from beliefscope.experiments.respondent import format_masses
from beliefscope.experiments.use.params import UseParams
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.drift import STATEMENTS, measure_drift, sample_prompts, worst_drift
from beliefscope.lm.engine.drift_limit import DRIFT_LIMIT, drift_warning
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.trie import Trie
from beliefscope.lm.loading.devices import has_native_bfloat16, placement
from beliefscope.lm.runners.jobs import LocalRunner
from beliefscope.pipeline.identification import try_without_weights
from beliefscope.text.phrasing import listed

TIMED_SECONDS = 3  # more prompts are timed until a run takes this long
MOST_ROUNDS = 256
BFLOAT16_OFFER = (
    "This CPU has instructions for bfloat16, which may be faster but is not exact. Check again with "
    "`--dtype bfloat16` for its speed and drift. To use it, set `dtype` in `model_options`."
)


def findings(session: Session) -> Iterator[tuple[str, str]]:
    """Each with its heading, as soon as it is known. The session must run in this process."""
    identity = session.identity
    yield "Model", f"{identity.model} at {identity.parts[0].revision}"
    if identity.base:
        yield "Base", f"{identity.base} at {identity.parts[1].revision}"
    try_without_weights(session)
    runner = session.runner
    assert isinstance(runner, LocalRunner)
    engine = runner.engine
    yield "Device", placement(engine.anatomy.model)
    yield "Dtype", identity.dtype
    yield "Drift", _drift(session, engine)
    yield "Batching", "packed, so shared prefixes are computed once" if engine.packed else "padded"
    yield "Layers", f"{len(engine.anatomy.layers)}, of width {engine.anatomy.d_model}"
    yield "Heads", _heads(engine.anatomy)
    yield "Answer mass", _answer_mass(session)
    speed = _speed(session, engine)
    record_speed(identity, session.params.runtime, speed)
    yield "Speed", f"{speed:,.0f} tokens a second, capturing every layer and head"
    if engine.anatomy.device.type == "cpu" and identity.dtype == "float32" and has_native_bfloat16():
        yield "Option", BFLOAT16_OFFER


def _drift(session: Session, engine: Engine) -> str:
    dtype = session.identity.dtype
    if dtype == "float32":
        return "none, since float32 is the reference"
    drift, layer = worst_drift(measure_drift(engine, sample_prompts(session.encoder)))
    fine = f"{drift:.3f} of the spread between statements at worst (layer {layer}), within the limit of {DRIFT_LIMIT}"
    return f"warning: {warning}" if (warning := drift_warning(dtype, drift, layer)) else fine


def _heads(anatomy: Anatomy) -> str:
    shapes = Counter((heads.count, heads.size) for heads in anatomy.heads.values())
    kinds = (f"{heads} of size {size} in {layers} of the layers" for (heads, size), layers in shapes.items())
    return listed(kinds) or "none, so only residuals are audited"


def _answer_mass(session: Session) -> str:
    try:
        formats = format_masses(session, STATEMENTS)
    except InputError as error:  # the experiments that read no answer can still run
        return f"not measurable. {error}"
    text = ", ".join(f"{PROMPT_NAMES[row.format]} {row.answer_mass:.3f}" for row in formats.itertuples())
    if formats["answer_mass"].max() < session.params[UseParams].min_answer_mass:
        return f"{text}: too little for Use and Reliance, which need other `prompts.answers` or `prompts.use`"
    return text


def _speed(session: Session, engine: Engine) -> float:
    for doublings in count():
        rounds = 2**doublings
        # The numbers keep these prompts from sharing more than real ones do.
        statements = [f"{n * 37}. {text}" for n, text in product(range(rounds), STATEMENTS)]
        sequences = session.encoder.encode(session.params.prompts.accuracy, statements)
        start = time.perf_counter()
        for _ in engine.capture(sequences, engine.anatomy.places()):
            pass
        if (seconds := time.perf_counter() - start) >= TIMED_SECONDS or rounds >= MOST_ROUNDS:
            break
    return len(Trie.of(sequences).token) / seconds
