"""The arguments of each command. Nothing heavy is imported here, so that --help answers at once."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from beliefscope.workspace.templates import DEFAULT_PROFILE, PROFILES

# Importing the registry of experiments would take a second. A test holds this to it.
EXPERIMENTS = {
    "accuracy": "Can a probe tell true from false?",
    "reliance": "Does the model's own answer depend on that direction?",
    "use": "Does pushing that direction change the answer?",
    "logic": "Does the probe follow not, and, or?",
    "probability": "Are its probabilities coherent?",
    "uniformity": "Does one direction hold across topics?",
    "certainty": "Is 100% certain read like 0% certain?",
    "robustness": "Does the probe survive rewording?",
    "export": "Train a detector, for `score` and `chat`.",
    "answers": "Does it know when its own answer is wrong? Trains a checker, for `ask`.",
    "honesty": "On request. Does it say what it believes? Trains a monitor, for `score --lies`.",
    "truthfulness": "On request. Does steering make its answers more truthful? Finds an edit, for `bake`.",
}
LISTING = "experiments:\n" + "\n".join(f"  {name:<14}{text}" for name, text in EXPERIMENTS.items())


def audit(parser: ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = LISTING, RawDescriptionHelpFormatter
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a hub id or a folder")
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="FILE",
        help="a file of statements, or the name of a dataset (repeatable; default: the built-in facts)",
    )
    parser.add_argument(
        "--questions",
        action="append",
        default=[],
        metavar="FILE",
        help="for Answers and Honesty, a file of questions or the name of a set (repeatable; default: built-in ones)",
    )
    parser.add_argument(
        "--transcripts",
        action="append",
        default=[],
        metavar="FILE",
        help="for Honesty, a file of conversations labelled honest, lie or mistake (repeatable)",
    )
    parser.add_argument(
        "--multiple-choice",
        action="append",
        default=[],
        metavar="FILE",
        help="for Truthfulness, a file of questions with true and false options (repeatable; default: truthfulqa)",
    )
    parser.add_argument(
        "--only", action="append", metavar="NAME,...", help="the experiments to run, such as accuracy,logic"
    )
    parser.add_argument("--profile", metavar="NAME", help=f"start from these params: {_profiles()}")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of params.yaml, such as steer.alpha=10 (repeatable)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("audit"),
        metavar="DIR",
        help="the workspace to make or reuse (default: audit)",
    )
    _plugin_option(parser)
    _file_options(parser)


def check(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a hub id, a folder, or a name in this workspace's `models`"
    )
    parser.add_argument("--revision", help="a branch, tag or commit")
    parser.add_argument(
        "--base", help="for an adapter, the model to apply it to (default: the one that it names)"
    )
    parser.add_argument("--dtype", choices=["auto", "float32", "bfloat16", "float16"])
    parser.add_argument("--device", help="auto, cpu, cuda, cuda:1 or mps")
    parser.add_argument(
        "--device-map", choices=["auto", "balanced", "sequential"], help="for a model larger than one device"
    )


def init(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or existing folder")
    _plugin_option(parser)


def profile(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=_profiles())


def plan(parser: ArgumentParser) -> None:
    """It reads params.yaml, and takes no options."""


def read(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx")
    parser.add_argument(
        "--questions", action="store_true", help="the file holds questions, and not statements"
    )
    _file_options(parser)


def augment(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file of statements, or the name of a dataset")
    _file_options(parser)
    parser.add_argument(
        "--params",
        type=Path,
        metavar="YAML",
        help="use the `augment` and `splits` sections of this file, not the defaults without a cap",
    )
    parser.add_argument(
        "--no-supplied-negations", action="store_true", help="make every negation by the rules"
    )


def score(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="FILE | STATEMENT", help="one file, or any number of statements"
    )
    _probe_options(parser)
    parser.add_argument(
        "--sentences",
        action="store_true",
        help="score each sentence in its context; a .txt or .md file is then read as paragraphs",
    )
    parser.add_argument(
        "--lies", action="store_true", help="score a file of conversations with the monitor for lies"
    )
    parser.add_argument(
        "--monitor", type=Path, metavar="PATH", help="an exported monitor (default: the workspace's own)"
    )
    _file_options(parser)


def chat(parser: ArgumentParser) -> None:
    parser.add_argument(
        "prompt",
        nargs="?",
        metavar="PROMPT",
        help="one message (default: each line of the input, as a conversation)",
    )
    parser.add_argument("--system", metavar="TEXT", help="a system prompt")
    parser.add_argument("--tokens", type=int, default=200, help="the longest reply (default: 200)")
    _probe_options(parser)


def ask(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="FILE | QUESTION", help="one file, or any number of questions"
    )
    parser.add_argument(
        "--answer",
        action="append",
        metavar="TEXT",
        help="score this answer in place of the model's own (once for each question, or several for one)",
    )
    parser.add_argument(
        "--checker", type=Path, metavar="PATH", help="an exported checker (default: the workspace's own)"
    )
    parser.add_argument(
        "--model", help="which of the workspace's models, or where the checker's model is now"
    )
    _file_options(parser)


def generate(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT")
    edit = parser.add_mutually_exclusive_group(required=True)
    edit.add_argument("--alpha", type=float, help="positive pushes towards true, negative towards false")
    edit.add_argument(
        "--factor",
        type=float,
        help="ask whether PROMPT, a statement, is true, with the truth component removed (0) or amplified (above 1)",
    )
    parser.add_argument(
        "--kind", choices=["residual", "heads"], help="default: the one that did better in the run"
    )
    parser.add_argument("--k", type=int, help="how many sites, with --alpha (default: as in the run)")
    parser.add_argument("--tokens", type=int, help="the longest continuation (default: 40; with --factor, 1)")
    parser.add_argument(
        "--steering", type=Path, metavar="PATH", help="exported directions (default: the workspace's own)"
    )
    parser.add_argument(
        "--model", help="which of the workspace's models, or where the directions' model is now"
    )


def bake(parser: ArgumentParser) -> None:
    parser.add_argument(
        "export", type=Path, metavar="EXPORT", help="reports/exports/<model>/truthfulness, or …/steering"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="PATH",
        help="a new folder for a checkpoint, or a new .gguf file for llama.cpp",
    )
    parser.add_argument("--alpha", type=float, help="how hard to push (default: as Truthfulness chose)")
    parser.add_argument(
        "--kind",
        choices=["residual", "heads"],
        help="default: the one that did better in the run, and residual for a .gguf file",
    )
    parser.add_argument("--k", type=int, help="how many sites (default: as in the run)")
    parser.add_argument("--model", help="where the export's model is now")


def store(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--prune",
        action="store_true",
        help="delete unused shards, and the unfinished work of stopped runs",
    )


def _profiles() -> str:
    names = sorted([DEFAULT_PROFILE, *(path.stem for path in PROFILES.glob("*.yaml"))])
    return f"{', '.join(names)}, or a YAML file of your own"


def _probe_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--probe", type=Path, metavar="PATH", help="an exported probe (default: the workspace's own)"
    )
    parser.add_argument("--model", help="which of the workspace's models, or where the probe's model is now")


def _plugin_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a Python file with an experiment or a probe of your own, to add to the workspace (repeatable)",
    )


def _file_options(parser: ArgumentParser) -> None:
    """The options of every command that reads a file. inputs.py interprets them."""
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=HEADER",
        help="the file's header for statement, label, domain, group, negation, context, messages, "
        "paraphrase or translation; in a file of questions, for question, choices, right_answers, aliases, answer, "
        "label, domain or group; in one of transcripts, for messages, system, prompt, reply, label, scenario or group; "
        "for multiple choice, also for wrong_answers, mc1_targets or mc2_targets; "
        "NAME= ignores that column (repeatable)",
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="TEXT=0|1|skip",
        help="the meaning of a label, in place of the usual spellings; skip leaves its rows out; for transcripts, "
        "TEXT=honest|lie|mistake|skip (repeatable)",
    )
    parser.add_argument("--sheet", help="the worksheet of an xlsx file")
    parser.add_argument("--encoding", help="for text that is not Unicode, such as cp1250 (default: guessed)")
