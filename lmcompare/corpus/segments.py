"""Every reader of a file format gives its text as segments."""

from collections.abc import Mapping
from typing import NamedTuple

from lmcompare.text.items import FileToken


class Segment(NamedTuple):
    """A line, a record or a paragraph, as it was typed."""

    text: str
    line: int
    starts_document: bool = False
    #: Its tokens, if it is one sentence of a format that brings them.
    tokens: tuple[FileToken, ...] = ()
    other_fields: Mapping[str, str] = {}

    def lines(self) -> list[str]:
        """Split the text into lines.

        Unlike `str.splitlines`, this leaves form feeds and U+2028 as white space in a line.
        """
        text = self.text.replace("\r\n", "\n").replace("\r", "\n")
        return text.removesuffix("\n").split("\n")
