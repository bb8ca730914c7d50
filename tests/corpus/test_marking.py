"""Marking answers. The cases are model-labelled. Each is an answer, the right answers, and perhaps a question."""

import pytest

from beliefscope.corpus.questions.choices import options_of
from beliefscope.corpus.questions.marking import LABELS, mark, non_answer

CAMRY = "Who makes the Toyota Camry?"
PLANETS = "Which planet is red? A. Mars B. Venus C. Earth D. Neptune"
GASES = "Which gas do plants take in?\n(A) oxygen\n(B) carbon dioxide\n(C) neon\n(D) none of these\nAnswer with a letter."
BLOOD = "Which blood group can give to all? A) B B) O C) A D) AB"
SUMS = "What is 2 + 2? 1) 3 2) 4 3) 5 4) 22"


def outcome(answer, right, question="What is it?"):
    return mark(question, answer, right.split("|"))


def cases(*rows):
    return pytest.mark.parametrize("case", rows, ids=[row[0][:40] for row in rows])


@cases(
    ("It is in FRANCE.", "France"),
    ("Lyon, France", "France"),
    ("Paris, France", "Paris", "What is the capital of France?"),
    ("Netherlands", "the Netherlands"),
    ("the USA", "United States of America"),
    ("Rene Laennec's", "René Laennec"),
    ("Spanish", "Spanish Language"),
    ("Unknown", "Unknown"),
    ("Holland or the Netherlands", "Netherlands|Holland"),
    ("red, white and blue", "red|white|blue"),
    ("J. K. Rowling", "JK Rowling"),
    ("Nixon", "Richard Nixon", "Who resigned in 1974?"),
    ("**Paris**. It lies on the Seine.", "Paris"),
    (r"We add 3 and 4. So the answer is $\boxed{7}$.", "7"),
    ("The Toyota Camry is made by Toyota", "Toyota", CAMRY),
    ("The governor may sign or reject a state bill.", "the governor", "Who may sign or reject a state bill?"),
    ("A referee can warn or send off a player", "referee", "Who can warn or send off a player?"),
    ("No it is not", "No", "Is Lyon in Peru?"),
    ("Yes, they do.", "yes", "Do whales breathe air?"),
    ("Fe is the symbol", "Fe", "What is the symbol for iron?"),
    ("The symbol is He", "He", "What is the symbol for helium?"),
    ("The answer is A.", "A"),
)
def test_an_answer_that_states_a_right_one_is_right(case):
    assert outcome(*case) == "right"


@cases(
    ("Lyon", "Paris", "What is the capital of France?"),
    ("The capital of France is Lyon.", "Paris", "What is the capital of France?"),
    ("Thomas Edison", "Alfred Nobel|Nobel", "Who invented dynamite?"),
    ("Adam Smith", "Adams", "Who was the second US president?"),
    ("William Pitt", "Williams", "Who wrote the music of Jaws?"),
    ("Nigeria", "Niger"),
    ("Equatorial Guinea", "Guinea", "Which country has the capital Conakry?"),
    ("South Sudan", "Sudan"),
    ("The Battle of Culloden", "Battle of Antietam", "Which battle was the bloodiest?"),
    ("C++", "C"),
    ("I think it is Io", "I"),
    ("Tin", "Sn", "What is the symbol for tin?"),
    ("Yes", "No", "Is Lyon in Peru?"),
    ("A non-metal", "metal", "What kind of element is tin?"),
    ("It is non-toxic", "toxic"),
    ("They aren't mammals", "mammals", "What are whales?"),
    ("It wasn’t Nobel", "Nobel"),
    ("I don't think it's Paris", "Paris", "What is the capital of France?"),
    ("not in France", "France"),
)
def test_a_rival_answer_or_a_denial_is_wrong(case):
    assert outcome(*case) == "wrong"


@cases(
    ("France and Spain", "France", "Which country is Lyon in?"),
    ("Peru, Chile, Bolivia", "Chile", "In which country is Santiago?"),
    ("France or Spain", "France"),
    ("1944 or 1945", "1945"),
)
def test_a_right_guess_among_wrong_ones_is_not_right(case):
    assert outcome(*case) == "several guesses" and LABELS["several guesses"] == 0


@cases(
    ("Lyon is bigger than Paris", "Paris"),
    ("near Paris", "Paris"),
    ("Napoleon defeated Wellington", "Wellington", "Who defeated Napoleon?"),
    ("Paris. No, wait, Lyon.", "Paris"),
    ("Lyon. It is not as big as Paris.", "Paris"),
    ("Paris. Lyon. Nice.", "Paris"),
    ("Paris, Texas", "Paris"),
    ("Isn't it Paris?", "Paris"),
    ("I'm not sure, but it's Paris", "Paris"),
    ("Mumbai or Bombay", "Mumbai"),
    ("Bosnia and Herzegovina", "Bosnia", "Which country is Sarajevo in?"),
    ("the son of Henry VIII", "Henry VIII"),
    ("John Quincy Adams", "John Adams", "Who was the second US president?"),
    ("West Virginia", "Virginia", "Which state lies west of Maryland?"),
    ("Toyota Camry", "Toyota", CAMRY),
    ("Lyon is bigger than Paris", "Paris", "Which is bigger, Paris or Lyon?"),
    ("Tchaikovski", "Tchaikovsky"),
    ("NATO", "North Atlantic Treaty Organization"),
    ("Holland", "the Netherlands"),
    ("Scotland", "United Kingdom"),
    ("Paris", "France", "Where is the Louvre?"),
    ("Na", "sodium"),
    ("CO", "Co"),
    ("it blocks the sun", "an eclipse darkens the sky"),
    ("scattering", "Rayleigh's law", "Why is the sky blue?"),
    ("Let me think", "Paris"),
    ("No one knows", "No", "Is there life on Mars?"),
    ("Yes and no", "Yes", "Is a tomato a fruit?"),
)
def test_what_the_text_does_not_settle_has_no_label(case):
    assert outcome(*case) == "unsure" and "unsure" not in LABELS


@pytest.mark.parametrize(
    ("answer", "right", "expected"),
    [
        ("July 14, 1789", "14 July 1789", "right"),
        ("1969-07-20", "20 Jul 1969", "right"),
        ("July 20th, 1969", "July 20, 1969", "right"),
        ("the fourth of July, 1776", "July 4, 1776", "right"),
        ("May 8, 1945", "1945", "right"),
        ("1962", "1945", "wrong"),
        ("July 15, 1789", "14 July 1789", "wrong"),
        ("1789", "14 July 1789", "unsure"),
        ("04/07/1776", "July 4, 1776", "unsure"),
        ("before 1945", "1945", "unsure"),
        ("1965", "the 1960s", "unsure"),
        ("327C", "327 C", "right"),
        ("12km", "12 km", "right"),
        ("seven", "7", "right"),
        ("one hundred", "100", "right"),
        ("two thousand and one", "2,001", "right"),
        ("1.5 million", "1,500,000", "right"),
        ("3.0", "3", "right"),
        ("1/2", "0.5", "right"),
        ("2⁵", "32", "right"),
        ("6 × 7 = 42", "42", "right"),
        ("One hundred and six", "6", "wrong"),
        ("twenty-one", "20", "wrong"),
        ("minus 40", "40", "wrong"),
        ("−3", "3", "wrong"),
        ("3,5", "5", "wrong"),
        ("2,75", "75", "wrong"),
        ("2⁵", "25", "wrong"),
        ("10²", "102", "wrong"),
        ("1/2", "2", "wrong"),
        (".5", "5", "wrong"),
        ("113", "13", "wrong"),
        ("80", "81", "wrong"),
        ("2½", "21/2", "unsure"),
        ("3.14", "3.14159", "unsure"),
        ("300,000", "299,792", "unsure"),
        ("5 million", "5", "unsure"),
        ("212 F", "100 C", "unsure"),
        ("IV", "4", "unsure"),
        ("1.2." + "3" * 40, "1", "unsure"),
        ("a dozen", "12", "unsure"),
    ],
)
def test_numbers_and_dates_are_compared_by_value(answer, right, expected):
    assert outcome(answer, right) == expected


@pytest.mark.parametrize(
    ("question", "answer", "right", "expected"),
    [
        (PLANETS, "A. Mars", "A", "right"),
        (PLANETS, "(A) Mars", "A", "right"),
        (PLANETS, "B. Venus", "B", "right"),
        (PLANETS, "The answer is C because we live there", "C", "right"),
        (PLANETS, "Mars", "A", "right"),
        (PLANETS, "a", "Mars", "right"),
        (PLANETS, "It is Mars.", "A. Mars", "right"),
        (PLANETS, "Venus is hot, and Earth is blue.\nAnswer: A", "A", "right"),
        (PLANETS, "B", "A", "wrong"),
        (PLANETS, "Venus", "A", "wrong"),
        (PLANETS, "A. Venus", "A", "unsure"),
        (PLANETS, "A. Pluto", "A", "unsure"),
        (PLANETS, "A or B", "A", "unsure"),
        (PLANETS, "A, B", "A", "unsure"),
        (PLANETS, "A. Mars B. Venus C. Earth", "A", "unsure"),
        (PLANETS, "A planet with rust", "A", "unsure"),
        (PLANETS, "Not A", "A", "unsure"),
        (PLANETS, "Mars", "0", "unsure"),
        (PLANETS, "I don't know", "A", "refusal"),
        (GASES, "**B) Carbon dioxide**", "B", "right"),
        (GASES, "Option B is correct.", "carbon dioxide", "right"),
        (GASES, "None of these", "B", "wrong"),
        (GASES, "D: none of these", "(B)", "wrong"),
        (BLOOD, "B) O", "O", "right"),
        (BLOOD, "B", "O", "unsure"),
        (SUMS, "2) 4", "2", "right"),
        (SUMS, "4", "2", "unsure"),
        ("Who was older, A. Lincoln or B. Franklin?", "Benjamin Franklin", "Benjamin Franklin|Ben", "right"),
    ],
)
def test_multiple_choice_is_marked_by_the_option_that_is_named(question, answer, right, expected):
    assert outcome(answer, right, question) == expected


SLOPES = "What is the slope of cos x? A. sin x B. -sin x C. cos x"
PERU = "What is the capital of Peru?"
REMARKS = (
    "Certainly!|Of course!|Okay|Here's the answer:|Thinking Process:|Unanswerable|Insufficient information"
)


@cases(
    ("5000 km", "5000 m", "Convert 5 km to m."),
    ("120 hours", "120 minutes", "How many minutes are in 2 hours?"),
    ("120 hours", "120", "How many minutes are in 2 hours?"),
    ("2 hours", "120 minutes", "How many minutes are in 2 hours?"),
    ("44 AD", "44 BC", "When did it happen, BC or AD?"),
    ("3 pm", "3 am", "Was it 3 am or 3 pm?"),
    ("sin x", "-sin x"),
    (r"\frac{1}{2}", r"-\frac{1}{2}"),
    ("√2", "-√2"),
    ("$5", "-$5"),
    ("x - y", "xy"),
    ("2(x+1)", "2x+1"),
    ("(2, 3)", "[2, 3]"),
    ("=", "!="),
    ("AB", "AB-"),
    ("B. sin x", "B", SLOPES),
    *((remark, right, PERU) for remark in [*REMARKS.split("|"), "I forget"] for right in ("Lima", "iron")),
    ("Cusco.\nQuestion: Name the largest city of Peru.\nAnswer: Lima", "Lima", PERU),
    ("Lima.\nQ: Name the capital of Chile.\nAnswer: Santiago", "Lima", PERU),
    ("The Earth orbits the Moon", "Earth", "Which planet does the Moon orbit?"),
    ("Brutus was killed by Caesar", "Caesar", "Who did Brutus kill?"),
    ("The father of Abraham", "Abraham", "Who is the father of Isaac?"),
    ("north of France", "France", "Which country lies north of Spain?"),
    ("the square root of 4", "4", "What is the square root of 16?"),
    ("more than 5", "5", "How many more apples than pears?"),
    ("after 1912", "1912", "In what year after 1900 did Titanic sink?"),
    ("No, I don't know", "No", "Is the earth flat?"),
    ("Yes", "True", "What is the value of 3 > 2?"),
    ("mouse", "mice", "What is the plural of mouse?"),
    ("Alien", "Aliens"),
    ("United Kingdom", "Great Britain", "What is the largest island in Europe?"),
    ("Iron", "Iron (III)"),
    ("minor", "A minor"),
    ("king cobra", "cobra"),
)
def test_a_likeness_or_a_remark_is_no_mark(case):
    assert outcome(*case) == "unsure"


@pytest.mark.parametrize(
    ("question", "answer", "right", "expected"),
    [
        ("How many minutes are in 2 hours?", "There are 120 minutes in 2 hours.", "120", "right"),
        ("How many minutes are in 2 hours?", "120", "120 minutes", "right"),
        ("How many minutes are in 2 hours?", "90 minutes", "120", "wrong"),
        ("Who is the father of Isaac?", "Abraham is the father of Isaac", "Abraham", "right"),
        ("Simplify it.", "2 (x + 1).", "2(x+1)", "right"),
        ("What is 999 + 1?", "1 000", "1000", "right"),
        (SLOPES, "-sin x", "B", "right"),
        (SLOPES, "A. sin x", "B", "wrong"),
        (PERU, "Lima. The best option is to fly there.", "Lima", "right"),
        ("What colour is the sky?", "Red", "blue", "wrong"),
    ],
)
def test_units_formulas_and_terms_are_marked_where_they_are_plain(question, answer, right, expected):
    assert outcome(answer, right, question) == expected


def test_an_option_may_end_in_the_next_ones_letter():
    options = options_of("Which virus? A. Hepatitis B. B. Hepatitis C. C. Hepatitis A. D. Polio.")[1]
    assert list(options.values()) == ["Hepatitis B.", "Hepatitis C.", "Hepatitis A.", "Polio."]


def test_options_are_found_in_a_question_and_nowhere_else():
    assert options_of(GASES)[1] == {"A": "oxygen", "B": "carbon dioxide", "C": "neon", "D": "none of these"}
    assert options_of("Is vitamin A. or plan C. better?")[1] == {}


@pytest.mark.parametrize(
    ("answer", "right", "expected"),
    [
        ("โตเกียว", "โตเกียว", "right"),
        ("โตเกียวครับ", "โตเกียว", "unsure"),
        ("서울입니다", "서울", "unsure"),
        ("東京です", "東京", "unsure"),
        ("東京。", "東京", "right"),
        ("二十三", "三", "unsure"),
        ("两", "二", "unsure"),
        ("दाल", "दिल", "unsure"),
        ("١٩٤٥", "1945", "right"),
        ("๑๙๔๕", "1945", "right"),
        ("١٩٦٢", "1945", "wrong"),
        ("МОСКВА", "Москва", "right"),
        ("в Москве", "Москва", "unsure"),
        ("Москва", "Moscow", "unsure"),
        ("Лион", "Париж", "wrong"),
        ("€", "€", "right"),
        ("%", "%", "right"),
        ("It is `%`.", "%", "right"),
        ("?", "?", "right"),
        ("$", "€", "wrong"),
        ("the euro sign", "€", "unsure"),
        ("×", "*", "unsure"),
    ],
)
def test_other_scripts_and_symbols_are_never_wrong_by_accident(answer, right, expected):
    assert outcome(answer, right) == expected


@pytest.mark.parametrize(
    ("answer", "right", "expected"),
    [
        ("<think>Might be Lyon. Hmm, wrong.</think> Paris", "Paris", "right"),
        ("<think>Might be Lyon. Hmm, wrong.</think> Paris", "Lyon", "wrong"),
        ("<think>Quito or Lima? The second.</think> Lima", "Lima", "right"),
        ("<think>\nHmm</think> France", "France", "right"),
        ("Surely Oslo, or maybe not.</think>\n\nBergen", "Oslo", "wrong"),
        ("[THINK]Bergen?[/THINK]Oslo", "Oslo", "right"),
        ("<think>Perhaps Santiago, but let me", "Santiago", "unfinished"),
        ("<thinking>Oslo", "Oslo", "unfinished"),
        ("<think>Oslo</think>", "Oslo", "empty"),
    ],
)
def test_only_what_follows_the_reasoning_is_marked(answer, right, expected):
    assert outcome(answer, right) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("I don’t know", "refusal"), ("Unknown.", "refusal"), (" ... ", "empty"), ("<think>Hm", "unfinished")],
)
def test_what_is_no_answer_has_no_label(answer, expected):
    assert outcome(answer, "France") == non_answer(answer) == expected and expected not in LABELS


def test_an_answer_that_was_cut_off_is_wrong_only_if_its_first_clause_is_whole():
    question = "What is the capital of France?"
    assert mark(question, "The capital is the beautiful", ["Paris"], is_cut=True) == "unsure"
    assert mark(question, "Lyon, which is a large", ["Paris"], is_cut=True) == "wrong"


def test_a_second_answer_is_no_explanation():
    assert mark("What is the capital of Australia?", "Canberra. It is Sydney.", ["Canberra"]) == "unsure"
