"""`beliefscope score --lies FILE`."""

import argparse
import sys

from beliefscope.cli.exports import find_export
from beliefscope.cli.inputs import only_file, transcript_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.other_columns import other_columns
from beliefscope.corpus.files.tables import read_file
from beliefscope.corpus.files.transcripts import parse_transcripts
from beliefscope.errors import InputError
from beliefscope.text.context import InContext, parse_context

OURS = ("row", "reply", "score", "alarm", "reason")  # columns of the output


def run(args: argparse.Namespace) -> None:
    if args.sentences or args.probe or not (path := only_file(args.inputs, "statements")):
        raise InputError("--lies takes one file of conversations, and neither --sentences nor --probe.")
    file = transcript_file(path, args)
    reading = parse_transcripts(read_file(file), file, need_labels=False)
    print_warnings(reading.notes)
    export, model = find_export("lies", args.monitor, args.model)

    from beliefscope.exports.monitor import LieMonitor

    replies = [
        InContext(reply, parse_context(context))
        for reply, context in reading.rows[["reply", "context"]].to_numpy()
    ]
    scored = LieMonitor.load(export, model)._scored(replies)
    rows = other_columns(reading, taken=OURS).rename_axis("row").reset_index()
    print_csv(rows.assign(reply=reading.rows["reply"]).join(scored).round({"score": 3}))
    if not scored["reason"].any():
        print(f"Alarms: {scored['alarm'].sum()} of {len(scored)} conversation(s).", file=sys.stderr)
