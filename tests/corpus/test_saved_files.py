"""Encodings, class names, skipped labels, spreadsheets and limits, in files as people save them."""

import io
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from beliefscope.api.data import read_data
from beliefscope.cli.inputs import only_file
from beliefscope.cli.main import main
from beliefscope.corpus.files import limits
from beliefscope.corpus.files.frames import as_frame
from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.statements import parse_statements, read_statements
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile, QuestionFile

CASES = Path(__file__).with_name("cases")
HEAD = "statement,label\n"


def read(content, need_labels=True, **options):
    data = content.encode() if isinstance(content, str) else content
    return parse_statements(data, DatasetFile(path="mine", **options), need_labels=need_labels)


@pytest.mark.parametrize(
    ("data", "first"),
    [
        ((CASES / "h2o.csv").read_bytes(), "H₂O is water."),
        ((CASES / "excel_utf8.csv").read_bytes(), "Lycra™ is made by Nike."),
        (f"{HEAD}Ice → water.,1\n".encode("utf-8-sig"), "Ice → water."),
        (f"{HEAD}Ice → water.,1\n".encode("utf-32-le"), "Ice → water."),
        (f"{HEAD}Ice is water.,1\n".encode(), "Ice is water."),
    ],
    ids=["subscript", "excel", "arrow", "utf-32", "ascii"],
)
def test_unicode_is_read_without_a_note(data, first):
    reading = read(data)
    assert (reading.rows["statement"][0], reading.notes) == (first, [])


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("Москва является столицей России.", "cp1251", "Windows-1251"),
        ("東京は日本の首都です。", "cp932", "Shift JIS"),
        ("Besançon est une ville très ancienne.", "cp1252", "Windows-1252"),
    ],
)
def test_a_guessed_legacy_encoding_is_named_with_the_remedy(text, encoding, name):
    reading = read(f"{HEAD}{text},1\n".encode(encoding))
    assert reading.rows["statement"][0] == text
    assert name in reading.notes[0] and "--encoding" in reading.notes[0]


def test_a_code_page_that_is_not_guessed_is_not_misread_in_silence():
    data = f"{HEAD}Łódź leży w Polsce.,1\n".encode("cp1250")
    assert "--encoding" in read(data).notes[0]
    assert read(data, encoding="cp1250").rows["statement"][0] == "Łódź leży w Polsce."


def test_an_accent_in_the_last_row_of_a_long_file_is_read():
    text = HEAD + f"{'Tin is a metal. ' * 500},1\n" * 40 + "Nîmes is in France.,1\n"
    assert read(text.encode("cp1252")).rows["statement"].iloc[-1] == "Nîmes is in France."


def parquet(columns, **names):
    features = {column: {"names": own, "_type": "ClassLabel"} for column, own in names.items()}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns, metadata=metadata), buffer := io.BytesIO())
    return buffer.getvalue()


class Dataset:
    """As much of `datasets.Dataset` as we use."""

    def __init__(self, columns, **names):
        self._columns = columns
        self.features = {column: SimpleNamespace(dtype="string") for column in columns}
        self.features |= {column: SimpleNamespace(names=own) for column, own in names.items()}

    def to_pandas(self):
        return pa.table(self._columns).to_pandas()


def test_class_names_in_parquet_decide_the_labels():
    assert list(read_statements(CASES / "class_label.parquet").rows["label"]) == [1, 0]
    columns = {"statement": ["A", "B", "C"], "label": [0, 1, -1], "domain": [1, 1, 0]}
    data = parquet(columns, label=["supported", "refuted"], domain=["art", "law"])
    labels = {"supported": 1, "refuted": 0}
    rows = read(data, need_labels=False, labels=labels).rows
    assert list(rows["label"].fillna(9)) == [1, 0, 9] and list(rows["domain"]) == ["law", "law", "art"]
    with pytest.raises(InputError, match="row 1: the label 'supported'"):
        read(data)
    with pytest.raises(InputError, match=r"row 3: the label is missing.*--label =skip"):
        read(data, labels=labels)
    assert "skipped 1 row(s) with no label" in read(data, labels=labels | {"": "skip"}).notes[0]


def test_a_class_without_a_name_is_refused():
    with pytest.raises(InputError, match="the column 'label' holds the class 2"):
        read(parquet({"statement": ["A"], "label": [2]}, label=["true", "false"]))


def test_a_dataset_goes_where_a_frame_does_with_its_class_names():
    claims = Dataset({"statement": ["A", "B", "C"], "label": [0, 1, None]}, label=["true", "false"])
    assert list(as_frame(claims)["label"]) == ["true", "false", None]
    assert read_data(claims, None, {"": "skip"}, None)[0].reading.rows["label"].tolist() == [1, 0]
    columns = {"question": ["Which is red?"], "choices": [["Venus", "Mars"]], "answer": [1]}
    (own,) = read_data([Dataset(columns, answer=["A", "B"])], None, None, None, QuestionFile)
    assert own.reading.rows.to_numpy().tolist() == [["Which is red? A. Venus B. Mars", ["B"]]]
    assert as_frame(["A"]) is None
    with pytest.raises(InputError, match="the splits train, test"):
        read_data({"train": claims, "test": claims}, None, None, None)


def test_a_third_label_can_be_skipped_and_is_counted(capsys):
    path = str(CASES / "third_label.jsonl")
    assert main(["read", path]) == 2 and "--label unverified=skip" in capsys.readouterr().err
    assert main(["read", path, "--label", "unverified=skip"]) == 0
    out, err = capsys.readouterr()
    assert out == f"{HEAD}Lyon is in France.,1\nGraz is in Peru.,0\n"
    assert "skipped 1 row(s) with the label 'unverified', first row 3" in err


def test_a_skipped_row_need_not_be_valid_and_a_usual_spelling_can_be_skipped():
    reading = read(f"{HEAD}A,1\n,-1\nC,0\nD,-1.0\n", labels={-1: "skip"})
    assert reading.row_numbers == [2, 4] and "skipped 2 row(s)" in reading.notes[0]
    with pytest.raises(InputError, match="the label is -1, but row 3 has 0"):
        read(f"{HEAD}A,?\nB,0\nC,-1\n", labels={"?": "skip"})
    with pytest.raises(InputError, match=r"no statements.*skipped 1 row"):
        read(f"{HEAD}A,?\n", labels={"?": "skip"})


def test_the_public_claims_are_read_once_their_third_label_is_skipped(mirror):
    if not (path := mirror / "factcheck" / "claims.jsonl").exists():
        pytest.skip("The mirror has no factcheck/claims.jsonl")
    labels = pd.read_json(path, lines=True, dtype=False)["label"]
    reading = read(path.read_bytes(), columns={"statement": "claim"}, labels={"not_enough_evidence": "skip"})
    assert len(reading.skipped_rows) == (labels == "not_enough_evidence").sum() > 0
    assert reading.rows["label"].sum() == (labels == "true").sum()


def sheet(rows, merged=(), **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("saved", ["_x000D_\n", "_x000d_", "_x000A_"])
def test_a_line_break_in_a_cell_is_a_line_break(saved):
    rows = read(sheet([["statement", "label", "context"], [f"A{saved}b.", 1, f"C{saved}d_x_y."]])).rows
    assert rows.to_numpy().tolist() == [["A\nb.", 1, "C\nd_x_y."]]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.21, "0%", "21%"),
        (0.07, "0.00%", "7.00%"),
        (0.125, "0%", "13%"),
        (1, "0.0#%;[Red]-0.0#%", "100.0%"),
        (0.21, "General", "0.21"),
        (21, '0"%"', "21"),
    ],
)
def test_a_percentage_is_read_as_shown(value, number_format, shown):
    data = sheet([["question", "answers"], ["How much?", value]], B2=number_format)
    assert parse_questions(data, QuestionFile(path="mine")).rows["right_answers"][0] == [shown]


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = [
        ["My facts"],
        ["statement", "label", "group"],
        ["A", 1, "Lyon"],
        ["B", 0],
        ["C", 1],
        [],
        ["D"],
        ["E", 0],
    ]
    found = read(sheet(rows, merged=["A1:C1", "C3:C6", "A5:A6", "B5:B7"])).rows
    assert found.to_numpy().tolist() == [
        ["A", 1, "Lyon"],
        ["B", 0, "Lyon"],
        ["C", 1, "Lyon"],
        ["D", 1, None],
        ["E", 0, None],
    ]


@pytest.mark.parametrize(
    "content",
    [(CASES / "deep_object.json").read_text(), (CASES / "deep_context.csv").read_text(), '[{"a":' * 50_000],
    ids=["object", "context", "list"],
)
def test_deep_nesting_gives_a_message(content):
    with pytest.raises(InputError, match=r"^mine.*nest.*deep"):
        read(content)


def test_a_single_record_is_not_taken_for_the_list_that_it_holds():
    record = {"claim": "A", "label": 1, "evidence": [{"claim": "B", "label": 0}]}
    assert read(json.dumps(record), columns={"statement": "claim"}).rows.to_numpy().tolist() == [["A", 1]]


@pytest.mark.parametrize("content", ['{"statement": \n' * 4, ' {"statement": "A"}\n' * 4 + "{"])
def test_json_lines_past_the_limit_is_refused_before_the_rest_is_parsed(monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        read(content)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("count", [1, 500])  # the second is more than the buffer holds
def test_output_to_a_full_disk_gives_a_message(tmp_path, count):
    (tmp_path / "chat.jsonl").write_text((CASES / "think_reply.jsonl").read_text() * count)
    script = "import sys; from beliefscope.cli.main import main; sys.exit(main(sys.argv[1:]))"
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-c", script, "read", tmp_path / "chat.jsonl"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: Cannot write the output: No space left")


@pytest.mark.parametrize(
    ("text", "is_file"),
    [
        ("Notes go in README.md", False),
        ("Pandas can read docs/table.csv", False),
        ("gone.csv", True),
        ("my claims.csv", True),
        ("data/all my claims.csv", True),
        ("claims of last year.csv", True),
        ("claims of lats year.csv", True),
    ],
)
def test_a_sentence_is_told_from_a_misspelt_name(tmp_path, monkeypatch, capsys, text, is_file):
    monkeypatch.chdir(tmp_path)
    for name in ("README.md", "claims of last year.csv"):
        Path(name).touch()
    assert only_file([text], "statements") == (text if is_file else None)
    assert ("read as text" in capsys.readouterr().err) != is_file
