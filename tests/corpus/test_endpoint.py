import json
import time

import pytest

from beliefscope.corpus.statements import endpoint
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, NegationEndpoint, SplitParams

ANSWERS = {"All swans are white.": '"Not all swans are white."', "Some fish walk.": "Some fish do not walk."}


@pytest.fixture
def negations(tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "_BACKOFF_FACTOR", 0)
    monkeypatch.setenv("BELIEFSCOPE_API_KEY", "made-up-key")
    rows = [f"{text},1," for text in (*ANSWERS, "Wien ist groß.")] + ["The door is open.,1,The door is shut."]
    (tmp_path / "mine.csv").write_text("\n".join(["statement,label,negation", *rows]), encoding="utf-8")

    def build(url):
        augment = AugmentParams(negation_endpoint=NegationEndpoint(url=f"{url}/v1", model="tiny"))
        rows = build_corpus(["mine.csv"], augment, SplitParams(), root=tmp_path).statements
        return dict(rows.loc[rows["form"] == "negation", ["statement", "negation_method"]].to_numpy())

    return build


def test_answers_are_checked_marked_and_cached(serve, negations, tmp_path):
    asked = []

    def answer(request):
        body = json.loads(request.body)
        asked.append((request.path, request.headers["Authorization"], body["model"]))
        if len(asked) == 1:
            return 429, b""
        content = ANSWERS[body["messages"][-1]["content"]]
        return 200, json.dumps({"choices": [{"message": {"content": content}}]}).encode()

    url = serve(answer)
    expected = {
        "Not all swans are white.": "model",
        "It is not the case that some fish walk.": "wrapper",
        "The door is shut.": "supplied",
    }
    assert negations(url) == negations(url) == expected
    assert asked == [("/v1/chat/completions", "Bearer made-up-key", "tiny")] * 3
    assert len(list((tmp_path / ".scratch" / "negations").iterdir())) == 2


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "HTTP 401"), (500, "HTTP 500"), (200, "not a chat completion")]
)
def test_a_failing_server_stops_the_run(serve, negations, status, cause):
    with pytest.raises(InputError, match=cause) as error:
        negations(serve(lambda request: (status, b"<html>")))
    assert "made-up-key" not in str(error.value)


@pytest.fixture
def ask(serve, monkeypatch, tmp_path):
    """Ask for one negation from a server that gives these replies in turn. `ask.times` holds its requests' times."""

    def ask(*replies, delay=0, timeout=60):
        def answer(request):
            ask.times.append(time.monotonic())
            time.sleep(delay)
            return replies[len(ask.times) - 1]

        server = NegationEndpoint(url=serve(answer), model="tiny", timeout=timeout)
        return endpoint.write_negations(["Tin is a metal."], server, tmp_path)

    ask.times = []
    monkeypatch.setattr(endpoint, "_BACKOFF_FACTOR", 0)
    return ask


def test_a_lost_connection_is_retried_and_retry_after_is_honoured(ask):
    good = json.dumps({"choices": [{"message": {"content": "Tin is not a metal."}}]}).encode()
    assert ask(None, (429, b"", {"Retry-After": 1}), (200, good)) == ["Tin is not a metal."]
    assert ask.times[2] - ask.times[1] >= 1


def test_a_long_retry_after_is_waited_for_in_full(ask, monkeypatch):
    good, waits = json.dumps({"choices": [{"message": {"content": "Tin is not a metal."}}]}).encode(), []
    monkeypatch.setattr(time, "sleep", waits.append)
    assert ask((429, b"", {"Retry-After": 20}), (200, good)) == ["Tin is not a metal."] and max(waits) == 20


@pytest.mark.parametrize(("status", "attempts"), [(307, 1), (401, 1), (429, 3), (502, 3)])
def test_only_temporary_failures_are_retried_and_no_redirect_is_followed(ask, status, attempts):
    with pytest.raises(InputError, match=f"HTTP {status}"):
        ask(*[(status, b"", {"Location": "/elsewhere"})] * 3)
    assert len(ask.times) == attempts


def test_a_timeout_is_named(ask):
    with pytest.raises(InputError, match="ReadTimeout"):
        ask(None, None, None, delay=0.2, timeout=0.05)


def test_a_malformed_key_is_not_quoted(ask, monkeypatch):
    monkeypatch.setenv("BELIEFSCOPE_API_KEY", "made-up\nkey")
    with pytest.raises(InputError, match="InvalidHeader") as error:
        ask()
    assert "made-up" not in str(error.value)


@pytest.mark.parametrize(
    ("statement", "answer", "credible"),
    [
        ("Fruit flies like bananas.", "Fruit flies don't like bananas.", True),
        ("Some fish walk.", "No fish walk.", True),
        ("Owls always hunt.", "Owls do not always hunt.", True),
        ("The duck has webbed feet.", "The duck does not have webbed feet.", True),
        ("All swans are white.", "No swans are white.", False),
        ("All swans are white.", "All swans are not white.", False),
        ("Tea may help.", "Tea may not help.", False),
        ("Owls often hunt.", "Owls never hunt.", False),
        ("Graz is in Peru.", "Graz is in Austria.", False),
        ("Graz is in Peru.", "Graz is not in Chile.", False),
        ("Graz is in Peru.", "Graz is in Peru.", False),
        ("Graz is in Peru.", "Sure! Graz is not in Peru.", False),
        ("Graz is in Peru.", "", False),
        ("Rome is old and Oslo is cold.", "Rome is not old and Oslo is cold.", False),
        ("Emus are birds that fly.", "Emus are birds that do not fly.", False),
        ("Two planets have rings.", "Two planets do not have rings.", False),
        ("A dog bit Napoleon.", "A dog did not bite Napoleon.", False),
        ("Research shows tea is healthy.", "Research shows tea is not healthy.", False),
        ("The sun must rise.", "The sun must not rise.", False),
    ],
)
def test_the_check_refuses_what_is_not_a_contradictory(statement, answer, credible):
    assert endpoint.is_credible(statement, answer) == credible


def completion(content, finish_reason="stop"):
    return 200, json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}
    ).encode()


def test_a_server_that_refuses_a_temperature_of_zero_is_asked_without_one(serve, tmp_path):
    sent = []

    def answer(request):
        sent.append(json.loads(request.body).get("temperature", "none"))
        return (
            (400, b"Unsupported value: 'temperature'") if sent[-1] == 0 else completion("Tin is not a metal.")
        )

    for options in ({}, {"temperature": None}, {"temperature": 0.7}):
        server = NegationEndpoint(url=serve(answer), model="tiny", **options)
        assert endpoint.write_negations(["Tin is a metal."], server, tmp_path) == ["Tin is not a metal."]
    assert sent == [0, "none", "none", 0.7]


def test_an_error_quotes_the_server_but_not_the_key(ask, monkeypatch):
    monkeypatch.setenv("BELIEFSCOPE_API_KEY", "made-up-key")
    with pytest.raises(InputError, match="HTTP 403, 'No quota left for …'"):
        ask((403, b"No quota left\nfor made-up-key"))


@pytest.mark.parametrize(
    "first", [completion(""), completion("Tin is not", "length"), completion("<think>Hm")]
)
def test_an_unfinished_reply_is_not_cached_and_one_after_thinking_is_accepted(serve, tmp_path, first):
    replies = [first, completion("<think>\nIt is simple.\n</think>\n\nTin is not a metal.")]
    server = NegationEndpoint(url=serve(lambda _: replies.pop(0)), model="tiny")
    found = [endpoint.write_negations(["Tin is a metal."], server, tmp_path) for _ in range(3)]
    assert found == [[None], ["Tin is not a metal."], ["Tin is not a metal."]]


@pytest.mark.parametrize("entry", ["default", "machine 127.0.0.1"])
@pytest.mark.parametrize("key", ["made-up-key", ""])
def test_only_the_key_is_sent_whatever_netrc_holds(serve, tmp_path, monkeypatch, entry, key):
    (tmp_path / "netrc").write_text(f"{entry} login someone password made-up-password\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("BELIEFSCOPE_API_KEY", key)
    sent = []

    def answer(request):
        sent.append(request.headers["Authorization"])
        return completion("Tin is not a metal.")

    endpoint.write_negations(["Tin is a metal."], NegationEndpoint(url=serve(answer), model="tiny"), tmp_path)
    assert sent == [f"Bearer {key}" if key else None]


@pytest.mark.parametrize(("header", "waits"), [("0.5", [0.5]), ("900.25", [120]), ("soon", [])])
def test_any_retry_after_is_retried(ask, monkeypatch, header, waits):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    assert ask((429, b"", {"Retry-After": header}), completion("Tin is not a metal.")) == [
        "Tin is not a metal."
    ]
    assert list(filter(None, slept)) == waits


@pytest.mark.parametrize(
    "parts",
    [
        [{"type": "text", "text": "Tin is not a metal."}],
        [
            {"type": "reasoning", "text": "Hm."},
            {"type": "text", "text": "Tin is not"},
            {"type": "text", "text": " a metal."},
        ],
    ],
)
def test_content_may_be_a_list_of_parts(ask, parts):
    assert ask(completion(parts)) == ["Tin is not a metal."]
