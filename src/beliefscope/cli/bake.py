"""`beliefscope bake EXPORT --out PATH`."""

import argparse


def run(args: argparse.Namespace) -> None:
    from beliefscope.exports.baking import bake

    print(bake(args.export, args.out, alpha=args.alpha, kind=args.kind, k=args.k, model=args.model))
    print(f"Wrote {args.out}")
