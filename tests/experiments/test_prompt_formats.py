from types import SimpleNamespace

import numpy as np
import pytest
import synthetic
import tiny

from beliefscope.experiments.prompt_formats import allowed_formats, template_of
from beliefscope.experiments.respondent import Respondent, choose_format
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.model import start_engine
from beliefscope.lm.runners.jobs import LocalRunner


@pytest.mark.parametrize(
    ("changes", "has_template", "formats"),
    [
        ({}, True, ["chat", "plain", "few_shot"]),
        ({}, False, ["plain", "few_shot"]),
        ({"prompts": {"use_format": "few_shot"}}, True, ["few_shot"]),
        ({"prompts": {"use_format": "chat"}}, True, ["chat"]),
        ({"prompts": {"use_format": "chat"}}, False, ["plain"]),
        ({"prompts": {"chat": []}}, True, ["plain"]),
        ({"model_options": {"m": {"chat_template": False}}}, False, ["plain"]),
        ({"model_options": {"m": {"chat_template": "{{ messages[0].content }}"}}}, True, ["chat"]),
    ],
)
def test_params_that_fix_a_format_are_kept(changes, has_template, formats):
    assert allowed_formats(synthetic.params(**changes), "m", has_template) == formats


def test_the_few_shot_prompt_uses_the_users_own_words():
    examples = [{"statement": "Eins.", "label": 1}, {"statement": "Zwei.", "label": 0}]
    prompts = synthetic.params(
        prompts={"use": "{statement} Wahr?", "answers": ["Ja", "Nein"], "examples": examples}
    ).prompts
    assert template_of(prompts, "few_shot") == "Eins. Wahr? Ja\n\nZwei. Wahr? Nein\n\n{statement} Wahr?"


def test_the_format_with_the_most_answer_mass_is_chosen(tmp_path):
    model, encoder = tiny.plain_model(tiny.save(tmp_path)), Encoder(tiny.tokenizer())
    answers = [encoder.answer_tokens(word) for word in ("True", "False")]
    runner = LocalRunner(start_engine(model, None))
    session = SimpleNamespace(
        params=synthetic.params(),
        name="m",
        encoder=encoder,
        answers=answers,
        runner=runner,
        require_room=lambda *_: None,
    )
    statements = ["Lyon is in France.", "Lyon is in Peru."]
    found = choose_format(session, statements).set_index("format")
    plain = {
        name: np.mean(
            [
                tiny.plain_pass(model, ids)[2][answers[0] + answers[1]].sum()
                for ids in Respondent(session, name).encode(statements)
            ]
        )
        for name in ("chat", "plain", "few_shot")
    }
    assert found["answer_mass"].to_dict() == pytest.approx(plain, rel=1e-4) and len(set(plain.values())) == 3
    assert found.index[found["chosen"]].tolist() == [max(plain, key=plain.get)]
