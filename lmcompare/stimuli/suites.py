"""Test suites in SyntaxGym's JSON."""

import json
import re
from collections.abc import Container, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from lmcompare.errors import InputError, first_problem, shortened, suggestion, unreadable_input
from lmcompare.files.opening import File, find_data_files, read_lines
from lmcompare.files.records import json_object
from lmcompare.files.table import as_name
from lmcompare.stimuli.cells import joined
from lmcompare.stimuli.formulas import Formula
from lmcompare.stimuli.markup import Cleaner, Notices, refuse_markup
from lmcompare.stimuli.shapes import FileSettings

#: Each condition's regions, in order of number. A region may be empty.
Conditions = dict[str, dict[int, str]]


class Suite(NamedTuple):
    name: str
    predictions: list[Formula]
    items: list[Conditions]


class _Meta(BaseModel):
    name: str | None = None
    metric: str | list[str] = "sum"


class _PredictionEntry(BaseModel):
    type: Literal["formula"] = "formula"
    formula: str


class _RegionEntry(BaseModel):
    region_number: int
    content: str


class _ConditionEntry(BaseModel):
    condition_name: str
    regions: list[_RegionEntry]


class _ItemEntry(BaseModel):
    conditions: list[_ConditionEntry] = Field(min_length=1)


class _SuiteFile(BaseModel):
    meta: _Meta = _Meta()
    region_meta: dict[int, object] = {}
    predictions: list[_PredictionEntry] = Field(min_length=1)
    items: list[_ItemEntry] = Field(min_length=1)


def read_suites(source: str, reading: FileSettings, notices: Notices) -> list[Suite]:
    """Read the suites of a file, folder or zip, in order of file name, without repeated items."""
    suites: list[Suite] = []
    files: dict[str, File] = {}
    for file in find_data_files(source, (".json",)):
        suite = _read_suite(file, Cleaner(reading, notices, is_judged=True))
        if suite.name in files:
            raise InputError(
                f"{file}: the suite is named {suite.name!r}, as is the one in {files[suite.name]}"
            )
        files[suite.name] = file
        suites.append(suite)
    return suites


def sentence_of(regions: Mapping[int, str]) -> str:
    return joined(list(regions.values()))


def _read_suite(file: File, cleaner: Cleaner) -> Suite:
    content = _parsed(file, cleaner.reading.encoding)
    metric = content.meta.metric
    if metric not in ("sum", ["sum"]):
        raise InputError(f"{file}: meta.metric: the metric is {metric!r}; only 'sum' is supported")
    items = []
    for index, entry in enumerate(content.items):
        items.append(_item(entry, f"{file}: items.{index}", content.region_meta, cleaner))
    predictions = []
    for index, prediction in enumerate(content.predictions):
        predictions.append(_prediction(file, prediction.formula, index, items))

    different: dict[str, Conditions] = {}
    texts = []
    for item in items:
        sentences = [sentence_of(regions) for regions in item.values()]
        if different.setdefault(json.dumps(item, sort_keys=True), item) is item:
            texts.append(" ".join(sentences))
        else:
            cleaner.notices.add("Left out the items that repeat an earlier one", sentences[0])
    refuse_markup(texts, lambda _: str(file), cleaner.reading)
    name = (content.meta.name or "").strip()
    return Suite(name or file.stem, predictions, list(different.values()))


def _parsed(file: File, encoding: str) -> _SuiteFile:
    text = "".join(read_lines(file, encoding))
    with unreadable_input(file, "not a SyntaxGym suite in JSON"):
        try:
            return _SuiteFile.model_validate(json_object(text))
        except json.JSONDecodeError as error:
            problem = f"not JSON ({error.msg}, column {error.colno})"
            raise InputError(f"{file}:{error.lineno}: {problem}") from error
        except ValidationError as error:
            problem = shortened(first_problem(error))
            problem = re.sub(r" or instance of _\w+", "", problem)  # our classes mean nothing there
            raise InputError(f"{file}: {problem}") from error


def _item(entry: _ItemEntry, place: str, declared: Container[int], cleaner: Cleaner) -> Conditions:
    item: Conditions = {}
    for index, condition in enumerate(entry.conditions):
        name = condition.condition_name.strip()
        here = f"{place}.conditions.{index}"
        if name in item:
            raise InputError(f"{here}: the item has the condition {name!r} twice")
        item[name] = _regions(condition, here, declared, cleaner)
        if not any(item[name].values()):
            raise InputError(f"{here}: the condition {name!r} has no text")
    return item


def _regions(
    condition: _ConditionEntry, place: str, declared: Container[int], cleaner: Cleaner
) -> dict[int, str]:
    regions: dict[int, str] = {}
    for index, region in enumerate(condition.regions):
        number = region.region_number
        here = f"{place}.regions.{index}"
        if number in regions:
            raise InputError(f"{here}: the condition has region {number} twice")
        if declared and number not in declared:
            raise InputError(f"{here}: region {number} is not in region_meta")
        if "\0" in region.content:
            raise InputError(f"{here}: the text holds a NUL character (\\u0000)")
        regions[number] = cleaner.text(as_name(region.content), here)
    return dict(sorted(regions.items()))


def _prediction(file: File, text: str, index: int, items: list[Conditions]) -> Formula:
    """Parse a formula, and check that every item has all that it refers to."""
    name = f"prediction {index + 1}"
    here = f"{file}: predictions.{index}.formula: {name}"
    try:
        formula = Formula(text.strip())
    except ValueError as error:
        raise InputError(f"{here}: {error}") from error
    for number, condition in formula.regions:
        needed = f"the condition {condition!r}"
        lacking = [at for at, item in enumerate(items) if condition not in item]
        if lacking:
            unused = items[lacking[0]].keys() - {used for _, used in formula.regions}
            needed += suggestion(condition, unused)
        elif number is not None:
            needed = f"region {number} of {condition!r}"
            lacking = [at for at, item in enumerate(items) if number not in item[condition]]
        if len(lacking) == len(items):
            raise InputError(f"{here} needs {needed}, which no item has")
        if lacking:
            raise InputError(
                f"{file}: items.{lacking[0]}: this item lacks {needed}, which {name} needs"
            )
    return formula
