"""`beliefscope generate PROMPT --alpha A`."""

import argparse
import shutil
import sys
import textwrap
from itertools import zip_longest
from pathlib import Path

from beliefscope.cli.exports import find_export
from beliefscope.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT")
    parser.add_argument(
        "--alpha", type=float, required=True, help="positive pushes towards true, negative towards false"
    )
    parser.add_argument(
        "--kind", choices=["residual", "heads"], help="default: the one with the larger held-out effect"
    )
    parser.add_argument("--k", type=int, help="how many sites (default: as in the run)")
    parser.add_argument("--tokens", type=int, default=40, help="the longest continuation (default: 40)")
    parser.add_argument(
        "--steering", type=Path, metavar="PATH", help="exported directions (default: the workspace's own)"
    )
    parser.add_argument(
        "--model", help="which of the workspace's models, or where the directions' model is now"
    )


def run(args: argparse.Namespace) -> None:
    if not args.prompt.strip() or args.tokens < 1:
        raise InputError("The prompt must hold text, and --tokens must be at least 1.")
    path, model = find_export("steering", args.steering, args.model)

    import torch

    from beliefscope.detector import IDENTITY, load_steering, matching_model
    from beliefscope.exports import read_export
    from beliefscope.lm.intervene import intervene
    from beliefscope.lm.tokens import Encoder
    from beliefscope.prompts import SLOT

    intervention = load_steering(path, args.alpha, kind=args.kind, k=args.k)
    about, _ = read_export(path, "steering", IDENTITY)
    lm = matching_model(about, model)
    encoder = Encoder(lm.tokenizer, about["chat_template"])
    ids = torch.tensor(encoder.encode(SLOT, [args.prompt], chat=True), device=lm.model.device)
    lm._engine.check_lengths([ids.shape[1]], room=args.tokens)

    def continuation() -> str:
        options = {"max_new_tokens": args.tokens, "do_sample": False, "pad_token_id": 0}
        tokens = lm.model.generate(ids, attention_mask=torch.ones_like(ids), **options)
        return encoder.decode_reply(tokens[0, ids.shape[1] :].tolist())

    unsteered = continuation()
    with intervene(lm.model, intervention):
        steered = continuation()
    sites = list(intervention.vectors)
    tried = [
        f"{row['alpha']:g} {row['direction'].replace('_', ' ')}"
        for row in about["held_out"]
        if row["kind"] == sites[0].kind
    ]
    scale = f" The run used |alpha| = {', '.join(tried)}." if tried else ""
    print(f"Steering {sites[0]} and the {len(sites) - 1} next best.{scale}", file=sys.stderr)
    print(side_by_side({"unsteered": unsteered, f"steered, alpha = {args.alpha:g}": steered}))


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
