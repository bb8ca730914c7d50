"""Where a statement goes in a prompt, and where its activations are read."""

from typing import Literal, get_args

SLOT = "{statement}"
CONTEXT_SLOT = (
    "{context}"  # in a prompt that has it, a statement's context stands there, apart from the statement
)
# In a prompt that has it, what stands before is the assistant's reply, and what follows is the user's next message.
TURN_SLOT = "{new_turn}"
QUESTION_SLOT = "{question}"
Position = Literal["prompt_end", "statement_end", "statement_mean"]
POSITIONS: tuple[Position, ...] = get_args(Position)
BRIEFLY = f"{QUESTION_SLOT} Answer in a few words."
