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
_COMMENT_OR_END_TAG = re.compile(r"<!--(?:(?!<!--).)*?-->|</[A-Za-z][\w:.-]*\s*>", re.DOTALL)


def read_gigaword(path: Path, lines: Iterable[str]) -> Iterator[Segment]:
    """Yield each P inside the TEXT of a DOC of type story."""
    in_document = False
    in_story = False
    in_text = False
    in_paragraph = False
    is_first = False
    content = "".join(lines)  # a tag may span lines
    number = 1
    position = 0
    for tag in _STORY_TAG.finditer(content):
        before = content[position : tag.start()]
        number += content.count("\n", position, tag.end())
        position = tag.end()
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
