"""What a stage's function is given."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from beliefscope.params.file import Params
from beliefscope.workspace.layout import Workspace

if TYPE_CHECKING:
    from beliefscope.activations.session import Session


@dataclass(frozen=True)
class StageCall:
    stage: str
    workspace: Workspace
    params: Params
    model: str = ""
    session: "Session | None" = None  # the model, if this process has opened it for several stages
