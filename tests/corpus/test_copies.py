"""The copy that an audit makes of a file reads as the file does."""

import json
from pathlib import Path

import pytest

from beliefscope.api.data import Copies, read_data
from beliefscope.params.corpus import DatasetFile, QuestionFile
from beliefscope.workspace.layout import Workspace

CASES = Path(__file__).with_name("cases")
CHAT = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "<think>Hm</think>In Peru."}]
ARC = {"question": "Which?", "choices": {"text": ["Mars", "Io"], "label": ["1", "2"]}, "answerKey": "2"}


@pytest.mark.parametrize(
    ("kind", "content", "options"),
    [
        (DatasetFile, CASES / "class_label.parquet", {}),
        (DatasetFile, CASES / "tool_call_dropped.jsonl", {}),
        (DatasetFile, CASES / "third_label.jsonl", {"labels": {"unverified": "skip"}}),
        (DatasetFile, json.dumps({"conversations": CHAT, "label": 0, "context": "secret"}), {}),
        (DatasetFile, json.dumps({"chat": CHAT, "label": 0}), {"columns": {"messages": "chat"}}),
        (DatasetFile, "statement,label,mail\nA,,secret\nB,1,secret\n", {"labels": {"": "skip"}}),
        (QuestionFile, CASES / "gold_and_aliases.jsonl", {}),
        (QuestionFile, CASES / "gold_and_aliases.jsonl", {"columns": {"right_answers": "aliases"}}),
        (QuestionFile, CASES / "nested_answers.parquet", {}),
        (QuestionFile, json.dumps(ARC | {"mail": "secret"}), {}),
        (QuestionFile, "question,A,B,answer,mail\nWhich?,Mars,Io,B,secret\n", {}),
        (QuestionFile, "question,answers,mail\nWhen?,[1908 1948],secret\n", {}),
    ],
)
def test_a_copy_reads_back_as_the_original_did(tmp_path, kind, content, options):
    (tmp_path / "mine").write_bytes(content.encode() if isinstance(content, str) else content.read_bytes())
    (original,) = read_data({"path": tmp_path / "mine", **options}, None, None, None, kind)
    (entry,) = Copies(Workspace(tmp_path / "out")).entries([original])
    (copy,) = read_data(entry, None, None, tmp_path / "out", kind)
    assert copy.path.suffix == ".jsonl" and b"secret" not in copy.content
    assert copy.reading.rows.equals(original.reading.rows)
    assert copy.reading.row_numbers == original.reading.row_numbers
    assert copy.reading.skipped_rows == original.reading.skipped_rows
