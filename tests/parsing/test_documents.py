"""The YAML dialect, against the real kubectl."""

import json
import random
import subprocess

import pytest

from auditor.parsing.documents import Lines, ParseError, read_documents
from auditor.sandbox.programs import CONTROL_PLANE, install

HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\nspec:\n"
WORDS = """y Y yes Yes YES yEs n N no No NO on On ON oN off Off OFF true True TRUE tRue false null Null NULL nULL ~ = <<
0644 0o644 0O7 08 09.5 0x1F 0X1f 0xG 0b11 -0b11 0b2 0b-1 0b+1 1_000 _1 1_ 1__0 0_8 0x_1 +1 -0 +0 -0.0 1.0 1. .5 -.5 +.5
._5 .5_0 1e3 1E3 1e+3 1e-3 1.e3 .e3 1e 1e400 1e-400 1e20 1e21 1:30 190:20:30 2001-12-14 2001-12-14T21:59:43.10-05:00
1.2.3 1,000 9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615
18446744073709551616 +9223372036854775808 0xFFFFFFFFFFFFFFFF 0x1FFFFFFFFFFFFFFFF 0x1p2 100m 1Gi inf nan Infinity ١٢ 1²
0.1 0.30000000000000004 16777217.0 123456.789 1234567.0 1e6 0.00001 9007199254740993 9007199254740993.0"""


def scalars(count):
    choose = random.Random(5)
    pieces = [*"0011789", *"+-._eE", "0x", "0o", "0b", "f", "00", "123456789", ":"]
    generated = ("".join(choose.choices(pieces, k=choose.randint(1, 6))) for _ in range(count))
    return sorted({it for it in (*WORDS.split(), *generated) if it != "-" and not it.endswith(":")})


def kubectl(text):
    """The `spec` of each document, or None if kubectl refuses the text."""
    command = [install(*CONTROL_PLANE) / "kubectl", "label", "--local", "-f", "-", "a=b", "-o", "json"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    return None if done.returncode else json.loads(done.stdout)["spec"]


def ours(text):
    try:
        return read_documents(text.encode())[0].value["spec"]
    except ParseError:
        return None


def typed(value):
    """True is not 1. Past 63 bits, Kubernetes holds every number as a float."""
    big = type(value) in (int, float) and abs(value) >= 2**63
    return float(value) if big else (type(value), value)


def test_generated_values():
    texts = scalars(20_000)
    text = HEAD + "".join(f"- {it}\n" for it in texts)
    assert [it for it in zip(texts, ours(text), kubectl(text), strict=True) if typed(it[1]) != typed(it[2])] == []


def test_generated_keys():
    texts = [it for it in scalars(20_000) if it != "<<" and ours(f"{HEAD}- {it}: 1\n")]
    text = HEAD + "".join(f"- {it}: 1\n" for it in texts)
    assert [it for it in zip(texts, ours(text), kubectl(text), strict=True) if it[1] != it[2]] == []


@pytest.mark.parametrize(
    "spec",
    [
        "{a: 1, a: 2}",
        "{a: 1, <<: {a: 2}}",
        "{<<: [{a: 1}, {a: 2, b: 2}], '<<': 3}",
        "{<<: 1}",
        "[&a {b: 1}, *a, &a 2, *a]",
        "&a [*a]",
        "[!foo 1, !!str 1, !!int '1', !!float 1, !!binary aGk=, !!null '', !!bool 'yes', ! 1]",
        "[!!int a]",
        "[!!int 1.5]",
        "[!!bool 1]",
        "[!!binary '*']",
        "[.inf]",
        "[.NaN]",
        "{.inf: 1}",
        "{~: 1}",
        "{18446744073709551615: 1}",
        "{[a]: 1}",
        '["\\u00e9\\x41\\N\\U0001F600"]',
        "[http://a:1/b, a:b]",
        "{a:b, c: d:e}",
        """{image: web:1.2, "a":1, b: 'c:d', e: !!str 1:2, f: [x::y, 1:30, 'g':h], i: "j:\\tk", l:}""",
        "[a:b, c:[d]]",
        "[a:b, ::1]",
        "[a?b]",
        "[-a, --b=c:d, a#b, a #b\n   ]",
        ">+\n   a\n   b\n\n    c\n",
        "|-\n   a\t\n\n",
    ],
)
def test_structures(spec):
    text = f"{HEAD}  {spec}\n"
    assert json.dumps(ours(text), sort_keys=True) == json.dumps(kubectl(text), sort_keys=True)


def test_documents_have_their_lines_and_empty_ones_are_dropped():
    assert read_documents(b"---\n---\n# note\na: 1\n---\n\nb: 2\n...\n") == [({"a": 1}, 4), ({"b": 2}, 7)]


def test_concatenated_json_with_a_surrogate_pair():
    assert read_documents(b'{"a": "\\ud83d\\ude00"}\n{"b": 1.0}') == [({"a": "😀"}, 1), ({"b": 1}, 2)]


def test_half_a_surrogate_pair_is_replaced():
    assert read_documents(rb'{"a\ud800": "\\ud800"}') == [({"a\ufffd": r"\ud800"}, 1)]


def test_lines_of_keys_and_repeated_keys():
    lines = Lines()
    ((value, _),) = read_documents(b"a: 1\nb:\n- x\n- y\na: 2\n", lines=lines)
    assert (lines.of(value, "b", 0), lines.of(value["b"], 1, 0), lines.repeated) == (2, 4, [("a", 5)])
