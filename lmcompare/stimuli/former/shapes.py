"""The shapes that a table of stimuli can have, and what is read from one.

The classes of settings are the flags of `score`. Each task inherits those that apply to it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.text.items import Item

Column = str | None
Columns = tuple[str, ...]


@dataclass(kw_only=True)
class Reading:
    """How any file of items is read."""

    encoding: Annotated[str, Field(description="The file's encoding.")] = "utf-8"
    drop: Annotated[tuple[str, ...], Field(description="Markup to be read as a space.")] = ()
    as_typed: Annotated[bool, Field(description="Score any markup as text.")] = False


@dataclass(kw_only=True)
class TableReading(Reading):
    sheet: Annotated[str | None, Field(description="The sheet of a workbook that has several.")] = (
        None
    )


@dataclass(kw_only=True)
class SentenceColumns(TableReading):
    text_field: Annotated[str, Field(description="A sentence a row: the column of text.")] = (
        DEFAULT_TEXT_FIELD
    )
    position_field: Annotated[
        Column, Field(description="A sentence a row: the column of a word's position, from 1.")
    ] = None
    context_field: Annotated[
        Column, Field(description="The column of text that is read first, and is not scored.")
    ] = None
    one_sentence: Annotated[bool, Field(description="Never split an item into sentences.")] = False
    no_spaces: Annotated[bool, Field(description="Join an item's cells with no space.")] = False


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
    skip_broken: Annotated[
        bool, Field(description="A word a row: leave out the items that lack a word.")
    ] = False


@dataclass(kw_only=True)
class TargetColumns:
    after_field: Annotated[
        Column, Field(description="A target a row: the column of the text after it.")
    ] = None


@dataclass(kw_only=True)
class Shape(TargetColumns, WordColumns, RegionColumns, SentenceColumns):
    """Which columns hold what."""

    def __post_init__(self) -> None:
        of_sentences = [self.regions, self.region_mark, self.position_field]
        if sum(map(bool, [*of_sentences, self.word_field])) > 1:
            raise InputError(
                "give only one of --regions, --region-mark, --position-field and --word-field"
            )
        self._require_different_parts()
        by_word = [self.item_field, self.order_field]
        by_target = [self.context_field, self.after_field]
        is_by_word = self.word_field and self.item_field and not any(by_target)
        is_by_target = self.word_field and self.context_field and not any(by_word)
        if any([self.word_field, self.after_field, *by_word]) and not (is_by_word or is_by_target):
            raise InputError(
                "give --word-field with --item-field (and --order-field) for a word a row, "
                "or with --context-field (and --after-field) for a target a row"
            )

    def _require_different_parts(self) -> None:
        """A column that is named twice would put its words into the sentence twice."""
        if self.word_field:
            return
        parts = [*(self.regions or [self.text_field]), self.context_field]
        for part in filter(None, parts):
            if parts.count(part) > 1:
                raise InputError(
                    f"the column {part!r} is named as two parts of the sentence; name it once"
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

    def required_columns(self) -> dict[str, str]:
        """Return the columns that a table must have, and the flag that names each."""
        has_text = not (self.word_field or self.regions)
        by_flag: dict[str, Sequence[Column]] = {
            "--text-field": [self.text_field] if has_text else [],
            "--regions": self.regions,
            "--position-field": [self.position_field],
            "--word-field": [self.word_field],
            "--item-field": self.item_field or [],
            "--order-field": [self.order_field],
            "--context-field": [self.context_field],
            "--after-field": [self.after_field],
        }
        columns: dict[str, str] = {}
        for flag, named in by_flag.items():
            columns |= dict.fromkeys(filter(None, named), flag)
        return columns


class StimulusRow(NamedTuple):
    """One of the user's rows, and the words of its item that it stands for."""

    record: Record
    item: int
    #: Empty for a row with no word of its own, such as the second half of `well-known`.
    words: slice
    #: Whether its sentence may go on, with words that the table does not give.
    is_open_ended: bool = False
    #: By name, the words of each region that it has.
    regions: Mapping[str, slice] = {}
    #: How many words at the start of its item are a context that is not scored.
    context: int = 0


@dataclass
class Stimuli:
    shape: Shape
    items: list[Item] = field(default_factory=list)
    rows: list[StimulusRow] = field(default_factory=list)
    notices: Sequence[str] = ()

    def add(self, item: Item) -> int:
        """Add an item, and return its number."""
        self.items.append(item._replace(one_sentence=self.shape.one_sentence))
        return len(self.items) - 1

    def without_context(self, row: StimulusRow) -> str:
        """Return the text of a row's item that is scored."""
        return " ".join(self.items[row.item].text.split()[row.context :])
