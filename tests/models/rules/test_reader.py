"""Reading rules: the notations, and the line of each mistake."""

import pytest

from rushlight.data.errors import DataError
from rushlight.models.rules import logic, parse_rules, read_rules
from rushlight.models.rules.logic import AtLeast, Not

Is = logic.Test


def body(text):
    return parse_rules(f"head :- {text}.").rules[0].body.parts


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a, not b, not(c), \\+ d", [Is("a"), Not(Is("b")), Not(Is("c")), Not(Is("d"))]),
        ("not (a, b), (c)", [Not(AtLeast(2, (Is("a"), Is("b")))), Is("c")]),
        ("2 of (a, b, not c)", [AtLeast(2, (Is("a"), Is("b"), Not(Is("c"))))]),
        ("x=<1.5, x > -2e3, y!=red", [Is("x", "<=", "1.5"), Is("x", ">", "-2e3"), Not(Is("y", "=", "red"))]),
        ("'unit price' >= 5, \u201cnot\u201d = \"50% off\"", [Is("unit price", ">=", "5"), Is("not", "=", "50% off")]),
        ("p-14 t, p-13=a", [Is("p-14", "=", "t"), Is("p-13", "=", "a")]),
        ("@-2 `TAG'", [Is("@-2", "=", "T"), Is("@-1", "=", "A"), Is("@1", "=", "G")]),
        ("a, % one.\n b # two\n", [Is("a"), Is("b")]),
    ],
)
def test_notation(text, parts):
    assert list(body(text)) == parts


def test_a_heading_a_directive_and_a_loop():
    theory = parse_rules(
        "(Ann's notes)\nThe theory:\n:- first_position(-2).\ngo :- @-1 `Y'.\n"
        "For i from ((-2 to -1) and (+1 to +1)) {@<i>`Y' ::- @<i>`C'.}"
    )
    assert theory.first_position == -2
    assert [(str(rule.head), rule.head.line, rule.is_fixed) for rule in theory.rules] == [
        ("go", 4, False), ("@-2=Y", 5, True), ("@-1=Y", 5, True), ("@1=Y", 5, True),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a :- b\nc :- d.", "line 1: expected ',' or '.' after 'b', and found 'c'"),
        ("a :- p-3\nc :- d.", "line 1: expected ',' or '.' after 'p-3'"),
        ("a :- b.\n\nc :- d\n\n", "line 3: .* found the end of the file"),
        ("a : b.\nc :- d.", "line 1: expected ':-' or '::-' after 'a'"),
        ("a :- b.\nc :- d,\n e, .", "line 3: expected a condition after ','"),
        ("a :- b.\n:- d.", "line 2: this rule has no head"),
        ("a :- b.\n, c.", "line 2: expected the head of a rule"),
        ("a :- b; c.", "line 1: .* a rule of its own"),
        ("a :- b = 'c.", "line 1: .* a quote that is not closed"),
        ("a :- (b, c.", "line 1: expected ',' or '\\)'"),
        ("\na :- 3 of (b, c).", "line 2: '3 of' has 2 conditions"),
        ("a = 1 :- b.", "line 1: a rule's head is one name"),
        ("a :- b.\nFor i from (1 to 3) {c :- d.", "line 2: expected '}'"),
        ("a :- b.\n\na :- not a.", "line 3: the rules form a cycle: a needs a$"),
        ("z :- y.\na :- b, y.\nb :- c.\nc :- a.", "line 2: the rules form a cycle: a needs b needs c needs a$"),
        ("% nothing\n", "has no rules"),
        pytest.param("a :- " + "(" * 5000, "line 1: .* nested more than 30", id="nested"),
        pytest.param("".join(f"a{i} :- a{i + 1}. " for i in range(2000)), "over 100 levels", id="deep"),
        ("For i from (1 to 999999999) {a :- @<i> t.}", "more than 200,000 words"),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, message):
    with pytest.raises(DataError, match=message):
        parse_rules(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    text = "% Règles\nété :- ciel = dégagé,\n\ttempérature > 25.\n"
    (tmp_path / "rules.pl").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_rules(tmp_path / "rules.pl").rules == parse_rules(text).rules


def test_the_published_theories(data_folder):
    promoters, splice = (read_rules(data_folder / name / f"{name}.theory") for name in ("promoters", "splice"))
    assert (len(promoters.rules), promoters.conclusions) == (14, [Is("promoter")])
    assert len(splice.rules) == 21 + 3 * 2 * 60
