"""Rows with a context, and columns of the user's own rewrites."""

import json

import pandas as pd
import pytest

from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, DatasetFile, SplitParams
from beliefscope.text.context import InContext, Message, statements_of


def asked(question, *more):
    roles = ["user", "assistant"] * 3
    return [{"role": role, "content": text} for role, text in zip(roles, [question, *more], strict=False)]


def written(tmp_path, rows):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "rows.jsonl"


def corpus(tmp_path, rows):
    return build_corpus([str(written(tmp_path, rows))], AugmentParams(per_domain=None), SplitParams())


def row(statement, label, context=None, **more):
    return {"statement": statement, "label": label, "context": context, **more}


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv"])
def test_messages_are_read_from_any_format(tmp_path, form):
    rows, path = (
        [row("Paris.", 1, asked("Where?")), row("Lima.", 0, asked("Where?", "Hm."))],
        tmp_path / f"r.{form}",
    )
    if form == "parquet":
        pd.DataFrame(rows).to_parquet(path)
    else:
        path = written(tmp_path, rows)
    if form == "csv":
        read_statements(path).rows.to_csv(path := tmp_path / "r.csv", index=False)
    question = Message("user", "Where?")
    assert statements_of(read_statements(path).rows) == [
        InContext("Paris.", (question,)),
        InContext("Lima.", (question, Message("assistant", "Hm."))),
    ]


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ([{"speaker": "human", "says": "Hi"}], "message 1 must look like"),
        ([{"role": "narrator", "content": "Hi"}], "the role 'narrator'"),
        ([{"role": "user", "content": [{"type": "image"}]}], "a part of type 'image'"),
        ("[{'role': 'user', 'content': 'Hi'}]", "not valid JSON"),
        ({"role": "user", "content": "Hi"}, "of type dict"),
    ],
)
def test_a_bad_context_is_refused_with_its_row_and_can_be_ignored(tmp_path, context, message):
    path = written(tmp_path, [row("A is.", 1), row("B is.", 1, context)])
    with pytest.raises(InputError, match=f"row 2: .*{message}.*context: null"):
        read_statements(path)
    assert "context" not in read_statements(DatasetFile(path=str(path), columns={"context": None})).rows


def test_a_context_that_already_holds_the_reply_draws_a_note(tmp_path):
    path = written(tmp_path, [row("Paris.", 1, asked("Where?")), row("Lima.", 1, asked("Where?", "Lima."))])
    assert read_statements(path).notes[0].endswith("which is then read twice, first row 2.")


def test_one_answer_to_two_questions_is_two_statements_in_two_groups(tmp_path):
    rows = [
        row(answer, int(answer == right), asked(question))
        for question, right in [("Is ice cold?", "Yes."), ("Is ice hot?", "No.")]
        for answer in ("Yes.", "No.")
    ]
    built = corpus(tmp_path, rows)
    assert len(built.statements) == built.statements["id"].nunique() == 4
    assert built.statements.groupby("group")["context"].nunique().tolist() == [1, 1]
    assert (
        set(built.own_rows["id"]) == set(built.statements["id"]) and not built.own_rows["conflicting"].any()
    )


def test_only_a_supplied_negation_is_derived_and_it_keeps_the_context(tmp_path):
    rows = [
        row("Lyon is in France.", 1, "Hello.", negation="Lyon is not in France."),
        row("Lima is in Peru.", 1, "Hi."),
        row("Graz is in Peru.", 0),
    ]
    built = corpus(tmp_path, rows)
    in_context = built.statements[built.statements["context"] != ""]
    assert sorted(zip(in_context["form"], in_context["context"], strict=True)) == [
        ("affirmative", "Hello."),
        ("affirmative", "Hi."),
        ("negation", "Hello."),
    ]
    assert "prefixed" in set(built.statements["form"])
    assert any(note.startswith("2 statement(s) have a context") for note in built.notes)


@pytest.mark.parametrize("named", [False, True])
def test_a_conversation_or_a_passage_is_one_group(tmp_path, named):
    rows = []
    for n in range(8):
        first, second, third = (f"{name}{n} is a town." for name in ("Alba", "Berg", "Cork"))
        rows += [row(first, 1, asked(f"Tell me {n}.")), row(second, 0, asked(f"Tell me {n}.", first))]
        rows += [row(third, 1, asked(f"Tell me {n}.", f"{first} {second}", "More?"))]
        first, second, third = (f"{name}{n} is a river." for name in ("Dee", "Ems", "Fal"))
        rows += [row(first, 1), row(second, 0, first), row(third, 1, f"{first}\n{second}")]
    rows = [own | ({"group": f"g{place}"} if named else {}) for place, own in enumerate(rows)]
    groups = corpus(tmp_path, rows).own_rows["group"].to_numpy().reshape(-1, 3)
    assert (groups == groups[:, :1]).all() and len(set(groups[:, 0])) == 16


def test_an_opening_that_all_share_leaves_the_grouping_to_the_subjects(tmp_path):
    rows = [
        row(f"Town{n} is in {land}.", int(land == "Peru"), asked("Tell me a fact."))
        for n in range(20)
        for land in ("Peru", "Chad")
    ]
    assert corpus(tmp_path, rows).statements.groupby("group").size().tolist() == [2] * 20


def test_columns_of_rewrites_stay_with_their_statement(tmp_path):
    rows = [
        row(
            "Lyon is in France.",
            1,
            Paraphrase="Lyon lies in France.",
            translation_de="Lyon liegt in Frankreich.",
        ),
        row("Lima is in Chad.", 0),
    ]
    built = corpus(tmp_path, rows)
    own = built.statements.dropna(subset="paraphrase")
    assert own[["statement", "paraphrase", "translation_de"]].to_numpy().tolist() == [
        ["Lyon is in France.", "Lyon lies in France.", "Lyon liegt in Frankreich."]
    ]
    assert "context" not in built.statements and sum("keep their truth" in note for note in built.notes) == 2
    ignoring = DatasetFile(path=str(tmp_path / "rows.jsonl"), columns={"translation": None})
    assert "translation_de" not in read_statements(ignoring).rows


def test_sentences():
    text = "  Dr. Ng lives in St. Louis. It is 3.5 km long!\n\nSee:\n- é😀 is one\n2. Two is.  "
    assert [text[slice(*span)] for span in sentence_spans(text)] == [
        "Dr. Ng lives in St. Louis.",
        "It is 3.5 km long!",
        "See:",
        "é😀 is one",
        "Two is.",
    ]
    assert sentence_spans(" \n") == []
