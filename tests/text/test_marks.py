import textwrap

import pytest

from lmcompare.corpus.line_breaks import looks_wrapped
from lmcompare.text.marks import MARK
from tests.support import CORPORA

PROSE = " ".join((CORPORA / "harbour.txt").read_text(encoding="utf-8").split()[20:400])


@pytest.mark.parametrize(
    ("word", "marks"),
    [
        ("<b>owl</b>", ["<", ">", "/"]),
        ("owl/nn", ["/"]),
        ("3/cd", ["/"]),
        ("*old_owl*|", ["*", "_", "|"]),
        ("rc;1;The", [";"]),
        *(
            (word, [])
            for word in [
                "<unk>",
                "<UNK>,",
                "3/4",
                "12/05/1999",
                "owl;",
                'owl;"',
                "it's",
                "well-fed",
            ]
        ),
    ],
)
def test_marks(word, marks):
    assert set(MARK.findall(word)) == set(marks)


@pytest.mark.parametrize("width", [40, 60, 80])
def test_wrapped_prose_looks_wrapped(width):
    assert looks_wrapped(textwrap.wrap(PROSE, width))
    assert looks_wrapped([*textwrap.wrap(PROSE.lower(), width), "the end."])


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["The owl left the barn.", "It came back. Nobody saw it.", "The mice were glad."],
        ["The owl left the old barn", "The mice were glad. They sang", "Nobody saw them go"],
        ["the owl left the old barn", "the mice were glad of it", "nobody saw them go"],
        ["Owl", "barn", "etc.", "mouse", "wheat"],
    ],
)
def test_a_list_of_items_does_not(lines):
    assert not looks_wrapped(lines)
