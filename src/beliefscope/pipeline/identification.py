"""The `identify` stage: a model's name, pinned to a revision and a dtype, and tried as far as it can be without weights."""

from dataclasses import replace

from beliefscope.activations.session import Session
from beliefscope.lm.engine.drift import STATEMENTS
from beliefscope.lm.engine.engine import check_token_ids
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.safe_dtype import safe_identity
from beliefscope.params.file import Params
from beliefscope.pipeline.call import StageCall
from beliefscope.workspace.layout import Workspace


def identify(call: StageCall) -> None:
    workspace, params, model = call.workspace, call.params, call.model
    session = call.session or Session(
        workspace, params, model, identity_of(workspace, params, model, may_load=True)
    )
    try_without_weights(session)
    session.identity.save(workspace.identity(model))


def identity_of(workspace: Workspace, params: Params, model: str, *, may_load: bool = False) -> Identity:
    """Resolved afresh. A folder keeps the path that params.yaml gives, so that the workspace can move.

    With `may_load`, the weights are loaded if that is needed to choose a safe dtype.
    """
    source, options = params.source(model), params.options(model)

    def located(name: str) -> str:
        return str(workspace.root / name) if (workspace.root / name).is_dir() else name

    base = options.base and located(options.base)
    found = weights.identify(located(source), options.revision, options.dtype, params.runtime.device, base)
    if options.dtype == "auto":
        found = safe_identity(found, params.runtime.device, params.runtime.device_map, may_load=may_load)
    return replace(found, model=source, base=options.base or found.base)


def current_identity(workspace: Workspace, params: Params, model: str) -> Identity:
    """The pinned identity, unless the model's options have changed since it was pinned."""
    options = params.options(model)
    if workspace.identity(model).is_file():
        pinned = Identity.read(workspace.identity(model))
        same = options.revision in (None, pinned.revision) and options.dtype in ("auto", pinned.dtype)
        if same and pinned.model == params.source(model) and options.base in (None, pinned.base):
            pinned.within(workspace.root).verify()
            return pinned
    return identity_of(workspace, params, model)


def try_without_weights(session: Session) -> None:
    """Raises now what the configuration, the tokenizer or the chat template would raise at extraction."""
    prompts, anatomy = session.params.prompts, session.weightless_model
    sequences = [
        session.encoder.encode(getattr(prompts, name), STATEMENTS[:1], chat=session.chats(name))[0]
        for name in ("accuracy", "use")
    ]
    if not session.identity.base:  # an adapter may bring a larger embedding
        check_token_ids(anatomy, sequences)
