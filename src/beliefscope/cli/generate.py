"""`beliefscope generate PROMPT --alpha A`, or `--factor F`."""

import argparse
import shutil
import sys
import textwrap
from itertools import zip_longest
from typing import Any

from beliefscope.cli.exports import find_export
from beliefscope.errors import InputError
from beliefscope.exports.files import read_export, steering_kind
from beliefscope.exports.metadata import EditMetadata, RelianceMetadata
from beliefscope.sites import Intervention
from beliefscope.text.phrasing import listed
from beliefscope.text.prompts import SLOT


def run(args: argparse.Namespace) -> None:
    scales = args.factor is not None
    # With a factor, only the token that gives the answer is edited.
    length = args.tokens if args.tokens is not None else 1 if scales else 40
    if not args.prompt.strip() or length < 1:
        raise InputError("The prompt must hold text, and --tokens must be at least 1.")
    if scales and args.k is not None:
        raise InputError("--k goes with --alpha. With --factor, the sites are those that the run chose.")
    name = "reliance" if scales else "steering"
    path, model = find_export(name, args.steering, args.model)

    from beliefscope.exports.edits import load_scaling, load_steering
    from beliefscope.exports.opening import matching_model
    from beliefscope.lm.engine.greedy import end_tokens, greedy_tokens
    from beliefscope.lm.engine.tokens import Encoder
    from beliefscope.lm.steering.intervene import intervene

    metadata: EditMetadata
    if scales:
        metadata = reliance = read_export(path, RelianceMetadata).metadata
        intervention, title = load_scaling(path, args.factor, kind=args.kind), f"factor = {args.factor:g}"
        template, chat_template = reliance.prompt, reliance.chat_template
    else:
        metadata = steering = read_export(path, steering_kind(path)).metadata
        intervention = load_steering(path, args.alpha, kind=args.kind, k=args.k)
        template, chat_template, title = SLOT, steering.generation_template, f"alpha = {args.alpha:g}"
    if not metadata.model:
        raise InputError(f"{path} does not name the model that it was made for.")
    lm = matching_model(metadata, model)
    encoder = Encoder(lm.tokenizer, chat_template, end_tokens(lm.model.generation_config))
    (prompt,) = encoder.encode(template, [args.prompt], chat=True)
    lm._engine.check_lengths([len(prompt)], room=length)

    def continuation() -> str:
        return encoder.decode_reply(greedy_tokens(lm.model, prompt, length))

    unsteered = continuation()
    with intervene(lm.model, intervention):
        steered = continuation()
    if scales:  # the likeliest token often stays the same while its probability moves
        true, false = map(encoder.answer_tokens, words := reliance.answers)
        found = lm._engine.steer([prompt], true + false, [intervention])
        unsteered, steered = (
            f"{text}\nP({words[0]}) = {p[: len(true)].sum():.3f}, P({words[1]}) = {p[len(true) :].sum():.3f}"
            for text, p in ((unsteered, found.before[0]), (steered, found.after[0, 0]))
        )
    print(_what_was_done(intervention, metadata.held_out, scales), file=sys.stderr)
    print(side_by_side({"unsteered": unsteered, f"steered, {title}": steered}))


def _what_was_done(intervention: Intervention, held_out: list[dict[str, Any]], scales: bool) -> str:
    sites = list(intervention.vectors)
    tried = [row for row in held_out if row["kind"] == sites[0].kind]
    if scales:
        used = listed(f"a factor of {row['factor']:g} for {row['edit']}" for row in tried)
    else:
        used = listed(f"|alpha| = {row['alpha']:g} {row['direction'].replace('_', ' ')}" for row in tried)
    more = f" and the {len(sites) - 1} next best" if len(sites) > 1 else ""
    return f"Steering {sites[0]}{more}." + (f" The run used {used}." if used else "")


def side_by_side(columns: dict[str, str]) -> str:
    width = max(20, (min(shutil.get_terminal_size().columns, 120) - 3) // 2)

    def lines(text: str) -> list[str]:
        # A model may write control characters, which a terminal would obey.
        printable = "".join(c if c.isprintable() or c.isspace() else repr(c)[1:-1] for c in text.strip())
        return [part for line in printable.splitlines() for part in textwrap.wrap(line, width) or [""]]

    blocks = [[title, "-" * width, *lines(text)] for title, text in columns.items()]
    return "\n".join(
        f"{left:<{width}} | {right}".rstrip() for left, right in zip_longest(*blocks, fillvalue="")
    )
