"""The shapes that a table of stimuli can have.

The classes of settings are the flags of `score`. Each task inherits those that apply to it.
"""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from pydantic import Field

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.errors import InputError, option

Column = str | None
Columns = tuple[str, ...]
Raw = Annotated[
    bool | None,
    Field(description="Tokenise the items as prose, or at spaces alone. If unset, as in training."),
]


@dataclass(kw_only=True)
class FileSettings:
    """How any file of items is read."""

    encoding: Annotated[str, Field(description="The file's encoding.")] = "utf-8"
    drop: Annotated[tuple[str, ...], Field(description="Marks that only divide words.")] = ()
    as_typed: Annotated[
        bool, Field(description="Score any markup as text, and join no word across cells.")
    ] = False


@dataclass(kw_only=True)
class TableSettings(FileSettings):
    sheet: Annotated[str | None, Field(description="The sheet of a workbook that has several.")] = (
        None
    )
    leave_out: Annotated[
        tuple[str, ...], Field(description="Drop the rows that have this value, such as fillers.")
    ] = ()


@dataclass(kw_only=True)
class SentenceColumns(TableSettings):
    text_field: Annotated[str, Field(description="A sentence a row: the column of text.")] = (
        DEFAULT_TEXT_FIELD
    )
    position_field: Annotated[
        Column, Field(description="A sentence a row: the column of a word's position, from 1.")
    ] = None
    context_field: Annotated[
        Columns | None, Field(description="The columns of text that is read first, and not scored.")
    ] = None
    one_sentence: Annotated[bool, Field(description="Never split an item into sentences.")] = False
    no_spaces: Annotated[bool, Field(description="Put no space between an item's words.")] = False


@dataclass(kw_only=True)
class RegionColumns:
    regions: Annotated[
        Columns, Field(description="A sentence a row: a column for each region.")
    ] = ()
    region_mark: Annotated[
        str | None,
        Field(min_length=1, description="A sentence a row: the mark between its regions, as /."),
    ] = None


@dataclass(kw_only=True)
class WordColumns:
    word_field: Annotated[Column, Field(description="A word a row: the column of words.")] = None
    item_field: Annotated[
        Columns | None, Field(description="The column that names the item, or several.")
    ] = None
    order_field: Annotated[
        Column, Field(description="A word a row: the column of its position, if not in order.")
    ] = None
    in_order: Annotated[
        bool, Field(description="A word a row: each item's rows are one text, in reading order.")
    ] = False
    skip_broken: Annotated[
        bool, Field(description="A word a row: leave out items that lack a word, or have two.")
    ] = False


@dataclass(kw_only=True)
class TargetColumns:
    after_field: Annotated[
        Column, Field(description="A target a row: the column of the text after it.")
    ] = None


@dataclass(kw_only=True)
class Shape(TargetColumns, WordColumns, RegionColumns, SentenceColumns):
    """Which columns hold what."""

    raw: Raw = None

    def __post_init__(self) -> None:
        exclusive = ["regions", "region_mark", "position_field", "word_field"]
        if sum(bool(getattr(self, setting)) for setting in exclusive) > 1:
            raise InputError(f"give only one of {', '.join(map(option, exclusive))}")
        named = [column for column, _ in self.text_columns()]
        for column in named:
            if named.count(column) > 1:
                raise InputError(
                    f"the column {column!r} is named as two parts of the sentence; name it once"
                )
        by_word = [self.item_field, self.order_field]
        by_target = [self.context_field, self.after_field]
        is_by_word = self.word_field and self.item_field and not any(by_target)
        is_by_target = self.word_field and self.context_field and not any(by_word)
        if any([self.word_field, self.after_field, *by_word]) and not (is_by_word or is_by_target):
            raise InputError(
                f"give {option('word_field')} with {option('item_field')} (and "
                f"{option('order_field')}) for a word a row, or with {option('context_field')} "
                f"(and {option('after_field')}) for a target a row"
            )

    @classmethod
    def of(cls, settings: object, **changes: Any) -> Self:
        """Return the shape that a task's own settings describe."""
        names = {setting.name for setting in fields(cls)}
        own = {name: value for name, value in vars(settings).items() if name in names}
        return cls(**(own | changes))

    @property
    def has_regions(self) -> bool:
        return bool(self.regions or self.region_mark)

    @property
    def names_a_word(self) -> bool:
        """Whether each row stands for one word or target of its item, and not for all of it."""
        return bool(self.word_field or self.position_field)

    @property
    def is_order_unknown(self) -> bool:
        """Whether only the order of the rows says which words make up an item."""
        return bool(self.item_field) and not (self.order_field or self.in_order)

    def text_columns(self) -> list[tuple[str, str]]:
        """Return the columns of an item's text in reading order, each with its setting."""
        if self.word_field:
            scored = self._named("word_field")
        else:
            scored = self._named("regions" if self.regions else "text_field")
        return self._named("context_field") + scored + self._named("after_field")

    def required_columns(self) -> dict[str, str]:
        """Return the columns that a table must have, and the flag that names each."""
        others = (
            self._named("position_field") + self._named("item_field") + self._named("order_field")
        )
        return {column: option(setting) for column, setting in self.text_columns() + others}

    def _named(self, setting: str) -> list[tuple[str, str]]:
        value = getattr(self, setting)
        columns = [value] if isinstance(value, str) else value or ()
        return [(column, setting) for column in columns if column]
