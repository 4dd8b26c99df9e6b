"""The stories in English Gigaword's SGML."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, unreadable_input

# Gigaword's text is not escaped with care, so only these three tags are markup.
# An HTML parser would swallow stories.
_STORY_TAG = re.compile(r"<(/?)(DOC|TEXT|P)((?:\s+[\w:.-]+\s*=[^<>]*)?)\s*/?>", re.IGNORECASE)
_STORY_TYPE = re.compile(r"""\s(?i:type)\s*=\s*["']?story(?![\w-])""")
_DOC_END = re.compile(r"</DOC\s*>", re.IGNORECASE)
_COMMENT_OR_END_TAG = re.compile(r"<!--(?:(?!<!--).)*?-->|</[A-Za-z][\w:.-]*\s*>", re.DOTALL)


def read_gigaword(path: Path, lines: Iterable[str]) -> Iterator[Segment]:
    """Yield each P inside the TEXT of a DOC of type story."""
    in_document = False
    in_story = False
    in_text = False
    in_paragraph = False
    is_first = False
    number = 0
    for number, before, tag in _story_tags(lines):
        if in_paragraph:
            with unreadable_input(f"{path}:{number}", "a character reference cannot be read"):
                text = html.unescape(_COMMENT_OR_END_TAG.sub("", before))
            yield Segment(" ".join(text.split()) + "\n\n", number, is_first)
            is_first = False
        slash, name, attributes = tag.groups()
        opens = not slash
        name = name.upper()
        if name == "DOC":
            in_document = opens
            in_story = bool(_STORY_TYPE.search(attributes))
            in_text = False
            is_first = True
        elif name == "TEXT":
            in_text = opens and in_story
        in_paragraph = in_text and opens and name == "P"
    if in_document:
        raise InputError(f"{path}:{number}: the file ends inside a DOC")


def _story_tags(lines: Iterable[str]) -> Iterator[tuple[int, str, re.Match[str]]]:
    """Yield each tag, with its line and the text before it.

    A tag may span lines, so a whole DOC is searched at a time.
    """
    number = 1
    rest = ""
    for document in _up_to_each_doc_end(lines):
        text = rest + document
        position = 0
        for tag in _STORY_TAG.finditer(text):
            number += text.count("\n", position, tag.end())
            yield number, text[position : tag.start()], tag
            position = tag.end()
        rest = text[position:]


def _up_to_each_doc_end(lines: Iterable[str]) -> Iterator[str]:
    held = []
    for line in lines:
        held.append(line)
        if _DOC_END.search(line):
            yield "".join(held)
            held = []
    yield "".join(held)
