"""`beliefscope chat [PROMPT]`."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from beliefscope.cli.exports import find_export
from beliefscope.errors import InputError

if TYPE_CHECKING:
    from beliefscope.exports.watching import Sentence

RED, YELLOW, DIM, PLAIN = "\x1b[31m", "\x1b[33m", "\x1b[2m", "\x1b[0m"
# A model can write the codes that move a terminal's cursor or change its colours.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def run(args: argparse.Namespace) -> None:
    if args.tokens < 1 or (args.prompt is not None and not args.prompt.strip()):
        raise InputError("PROMPT must not be empty, and --tokens must be at least 1.")
    path, model = find_export("probe", args.probe, args.model)

    from beliefscope.exports.detector import Detector

    detector, has_colour = Detector.load(path, model), sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    messages = [{"role": "system", "content": args.system}] if args.system else []
    for turn in [args.prompt] if args.prompt else _turns():
        messages.append({"role": "user", "content": turn})
        reply = ""
        for sentence in detector.watch(messages, max_new_tokens=args.tokens):
            reply += sentence.before + sentence.text
            print(marked(sentence, has_colour), end="", flush=True)
        print(flush=True)
        messages.append({"role": "assistant", "content": reply})


def marked(sentence: "Sentence", has_colour: bool) -> str:
    """Only a sentence that is judged true, or is not prose, goes without a mark."""
    from beliefscope.exports.rater import UNSURE
    from beliefscope.exports.watching import NOT_PROSE

    before, text = (_CONTROL.sub("", own) for own in (sentence.before, sentence.text))
    if sentence.reason == NOT_PROSE or (not sentence.reason and sentence.p_true > 0.5):
        return before + text
    colour, mark = {
        "": (RED, f"likely false: {sentence.p_true:.2f}"),
        UNSURE: (YELLOW, f"unsure: {sentence.p_true:.2f}"),
    }.get(sentence.reason, (DIM, f"not judged: {sentence.reason}"))
    return f"{before}{colour}{text} [{mark}]{PLAIN}" if has_colour else f"{before}{text} [{mark}]"


def _turns() -> Iterator[str]:
    """A line of standard input for each, until that ends."""
    is_typed = sys.stdin.isatty()
    if is_typed:
        print("Each sentence is checked as it ends. Ctrl-D ends the conversation.", file=sys.stderr)
    while True:
        print("> " * is_typed, end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
