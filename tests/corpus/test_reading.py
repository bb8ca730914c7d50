import io
import json

import openpyxl
import pandas as pd
import pytest

from beliefscope.corpus.files import limits
from beliefscope.corpus.files.statements import read_statements
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile

ROWS = [["Nîmes is in France, they say.", 1], ["None", 0], ["NA", 1], ["{a} costs $1 <|im_end|>", 0]]
TABLE = pd.DataFrame(ROWS, columns=["statement", "label"])
CSV = TABLE.to_csv(index=False, lineterminator="\n")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def labelled(*labels):
    return TABLE.assign(label=labels).to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(content, need_labels=True, **options):
        (tmp_path / "mine").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_statements(DatasetFile(path="mine", **options), root=tmp_path, need_labels=need_labels)

    return read


SAVED = {
    "clean": CSV,
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "crlf": CSV.replace("\n", "\r\n"),
    "dos end-of-file mark": CSV + "\x1a",
    "utf-32": CSV.encode("utf-32"),
    "cr": CSV.replace("\n", "\r"),
    "semicolons": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "title and gaps": 'My "facts, 2020\n,\n' + CSV.replace("\nNone", "\n\n,\nNone"),
    "header case": CSV.replace("statement,label", " Statement , LABEL "),
    "index column": TABLE.to_csv(),
    "repeated header": CSV.replace("\nNone", "\nstatement,label\nNone"),
    "words": labelled("TRUE", "no", " Yes", "False"),
    "numbers": labelled("1.0", "-1", "1E+00", "-1,0"),
    **{f"json {way}": TABLE.to_json(orient=way) for way in ("records", "columns", "index", "split")},
    "json wrapped": json.dumps({"version": 1, "data": TABLE.to_dict("records")}),
    "json lines": TABLE.to_json(orient="records", lines=True),
    "parquet": TABLE.astype({"label": bool}).to_parquet(),
    "xlsx": workbook(
        about=[["Notes"]], data=[["Title"], [], [None, "Statement", "label"], *([None, *r] for r in ROWS)]
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, way):
    assert read(SAVED[way]).rows.to_numpy().tolist() == ROWS


HEAD = "statement,label\n"
FAULTS = {
    "row 3: the label 'maybe'": HEAD + "A,1\nB,maybe\n",
    "row 2: the label '0.5'": HEAD + "A,0.5\n",
    "row 4: the label is missing": HEAD + "A,1\n\nB,\n",
    "row 2: the statement is missing": HEAD + ",1\n",
    "row 4: the label is -1, but row 3 has 0": HEAD + "A,1\nB,0\nC,-1\n",
    "row 2: more cells": HEAD + "The list is 0,1,1\n",
    "row 2: a cell opens with a quotation mark": HEAD + '"A,1\nB,0\n',
    "row 2: a quotation mark is left open": HEAD + '"A,1\nB is 5",0\n',
    "row 2: more than one column": "statement,label,Label\nA,1,0\n",
    "row 2: the statement has 10,001 characters": HEAD + "a" * 10_001 + ",1\n",
    "row 2: a cell is far over the limit": HEAD + "a" * 200_000 + ",1\n",
    "row 2: the negation is the same": "statement,label,negation\nIt is.,1,it is\n",
    "row 2: the negation is 'TRUE'": "statement,label,negation\nIt is.,1,TRUE\n",
    "Save the file as UTF-8, or name its encoding": (HEAD + "Nîmes,1\n").encode("utf-16")[:-1],
    "row 3: a NUL byte": HEAD + "A,1\nB\0,0\n",
    "no column 'statement'; its header is 'claim', 'label'": "claim,label\nA,1\n",
    "no column 'label'": "statement\nA\n",
    "no statements": HEAD,
    "is empty": "",
    "row 2: not valid JSON": '{"statement": "A", "label": 1}\n{"statement": \n'.strip(),
    "repeats one of its keys": '[{"statement": "A", "label": 1, "label": 0}]',
    "row 1: the statement is 5, of type int": '[{"statement": 5, "label": 1}]',
    "not a readable Parquet": SAVED["parquet"][:-20],
    "not a readable xlsx": SAVED["xlsx"][:-200],
    "several sheets: a, b": workbook(a=[["statement"]], b=[["statement"]]),
    "row 2: the label is a formula": workbook(a=[["statement", "label"], ["A", "=1+0"]]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file_and_row(read, message):
    with pytest.raises(InputError) as error:
        read(FAULTS[message])
    assert str(error.value).startswith("mine")
    assert message in str(error.value)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 50), ("MAX_ROWS", 3)])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="more than the limit"):
        read(CSV)


def test_mapped_columns_and_labels_replace_the_usual_ones(read):
    options = {"columns": {"statement": "Claim", "label": "verdict"}, "labels": {1: 0, "Supported": True}}
    reading = read("claim,verdict,label\nA,1,1\nB,SUPPORTED,0\n", **options)
    assert reading.rows.to_numpy().tolist() == [["A", 0], ["B", 1]]
    assert reading.notes == ["mine: ignored the column(s) 'label'."]
    with pytest.raises(InputError, match="the label '0'"):
        read("claim,verdict\nA,0\n", **options)


def test_a_named_sheet_and_a_named_encoding(read):
    book = workbook(a=[["statement", "label"], ["A", 1]], b=[["statement", "label"], ["B", 0]])
    assert list(read(book, sheet="b").rows["statement"]) == ["B"]
    assert list(read((HEAD + "Москва,1").encode("cp1251"), encoding="cp1251").rows["statement"]) == ["Москва"]


@pytest.mark.parametrize(
    "statement",
    [
        "é",
        "Москва большая.",
        "北京是中国的首都。",
        "👍👍👍",
        "Москва 北京 Αθήνα café 🍎",
        "A café costs €5 or £4.",
        "!!! ??? ... ;;; — é",
        "<b>é</b><br/><i>&amp;</i>",
        "<meta charset=windows-1252> is a café tag.",
        "NÃ®mes is in France.",
    ],
)
def test_utf_8_is_read_as_utf_8(read, statement):
    reading = read(f"{HEAD}{statement},1\n")
    assert list(reading.rows["statement"]) == [statement]
    assert not any("Windows-1252" in note for note in reading.notes)


def test_windows_1252_comes_with_a_note_unless_it_is_named(read):
    assert "read as Windows-1252" in read(SAVED["cp1252"]).notes[0]
    assert not any("Windows-1252" in note for note in read(SAVED["cp1252"], encoding="cp1252").notes)


def test_a_mix_of_utf_8_and_windows_1252_is_not_read_silently(read):
    notes = " ".join(read((HEAD + "é,1\n").encode() + "è,0\n".encode("cp1252")).notes)
    assert "read as Windows-1252" in notes
    assert "look garbled" in notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_named_encoding_allows_a_byte_order_mark_and_any_line_end(read, encoding):
    data = ("\ufeff" + CSV.replace("\n", "\r\n", 2).replace("1\n", "1\r")).encode(encoding)
    assert read(data, encoding=encoding).rows.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "mine: there is no encoding 'klingon'"),
        ("utf-8", "mine, row 2: the text is not valid utf-8"),
    ],
)
def test_a_wrongly_named_encoding_is_an_error(read, encoding, message):
    with pytest.raises(InputError, match=message):
        read(SAVED["cp1252"], encoding=encoding)


def test_labels_can_be_optional(read):
    assert list(read("statement\nA\nA\n", need_labels=False).rows["statement"]) == ["A", "A"]
    assert list(read(HEAD + "A,\nB,no\n", need_labels=False).rows["label"].fillna(9)) == [9, 0]


def test_unquoted_tsv_keeps_its_quotation_marks(read):
    assert list(read('statement\tlabel\n"Emma" is a novel.\t1\n').rows["statement"]) == ['"Emma" is a novel.']


def test_spellings_of_a_domain_are_one_domain(read):
    reading = read("statement,label,domain\nA,1,art\nB,0,Art.\nC,0,art\nD,1,\n")
    assert list(reading.rows["domain"]) == ["art", "art", "art", None]
    assert "read the domain 'Art.' as 'art'" in reading.notes[0]
    assert "1 row(s) have no domain" in reading.notes[1]
