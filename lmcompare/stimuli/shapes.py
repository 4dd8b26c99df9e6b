"""The shapes that a table of stimuli can have, and what is read from one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.text.items import Item


@dataclass(kw_only=True)
class Shape:
    """Which columns hold what. These are the flags of `score`, and settings of the `human` task."""

    text_field: str = DEFAULT_TEXT_FIELD
    word_field: str | None = None
    item_field: tuple[str, ...] | None = None
    order_field: str | None = None
    context_field: str | None = None
    after_field: str | None = None
    one_sentence: bool = False
    no_spaces: bool = False
    skip_broken: bool = False
    drop: tuple[str, ...] = ()
    as_typed: bool = False

    def __post_init__(self) -> None:
        by_word = [self.item_field, self.order_field]
        by_target = [self.context_field, self.after_field]
        is_by_word = self.word_field and self.item_field and not any(by_target)
        is_by_target = self.word_field and self.context_field and not any(by_word)
        if any([self.word_field, *by_word, *by_target]) and not (is_by_word or is_by_target):
            raise InputError(
                "give --word-field with --item-field (and --order-field) for a word a row, "
                "or with --context-field (and --after-field) for a target a row"
            )

    def columns(self) -> dict[str, str]:
        """The columns that a table must have, and the flag that names each."""
        if not self.word_field:
            return {self.text_field: "--text-field"}
        named: list[tuple[str | None, str]] = [(self.word_field, "--word-field")]
        named += [(column, "--item-field") for column in self.item_field or ()]
        named.append((self.order_field, "--order-field"))
        named.append((self.context_field, "--context-field"))
        named.append((self.after_field, "--after-field"))
        return {column: flag for column, flag in named if column}


class StimulusRow(NamedTuple):
    """One of the user's rows, and the words that it stands for."""

    record: Record
    item: int
    #: Empty for a row with no word of its own, such as the second half of `well-known`.
    words: slice
    #: Whether its sentence may go on, with words that the table does not give.
    is_open_ended: bool = False


@dataclass
class Stimuli:
    shape: Shape
    items: list[Item] = field(default_factory=list)
    rows: list[StimulusRow] = field(default_factory=list)
    notices: Sequence[str] = ()

    def add(self, item: Item) -> int:
        self.items.append(item._replace(one_sentence=self.shape.one_sentence))
        return len(self.items) - 1
