"""This module reads test suites in SyntaxGym's JSON."""

import json
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from lmcompare.errors import InputError, first_problem, shortened, suggestion, unreadable_input
from lmcompare.files.characters import clean
from lmcompare.files.opening import File, find_data_files, read_lines
from lmcompare.stimuli.cells import joined
from lmcompare.stimuli.formulas import Formula, Region
from lmcompare.stimuli.markup import Cleaner, Notices, refuse_markup
from lmcompare.stimuli.shapes import Reading

#: Each condition's regions, in order of number. A region may be empty.
Conditions = dict[str, dict[int, str]]
_Route = tuple[str | int, ...]  # the keys and indexes that lead to a JSON value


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


class _Fault(Exception):
    """A fault says what is wrong, and with which value of the file."""

    def __init__(self, route: _Route, message: str) -> None:
        super().__init__(message)
        self.route = route


def read_suites(source: str, reading: Reading, notices: Notices) -> list[Suite]:
    """Read the suites of a file, folder or zip, in order of file name, without repeated items."""
    suites: list[Suite] = []
    files: dict[str, File] = {}
    for file in find_data_files(source, (".json",)):
        suite = _read_suite(file, reading.encoding)
        if suite.name in files:
            raise InputError(
                f"{file}: the suite is named {suite.name!r}, as is the one in {files[suite.name]}"
            )
        files[suite.name] = file
        suites.append(_cleaned(suite, str(file), Cleaner(reading, notices, is_judged=True)))
    return suites


def sentence_of(regions: Mapping[int, str]) -> str:
    return joined(list(regions.values()))


def _cleaned(suite: Suite, file: str, cleaner: Cleaner) -> Suite:
    """Clean a suite's text, and leave out the items that repeat an earlier one."""
    items: dict[str, Conditions] = {}
    texts = []
    for typed in suite.items:
        item = {name: _cleaned_regions(regions, file, cleaner) for name, regions in typed.items()}
        sentences = [sentence_of(regions) for regions in item.values()]
        if not all(sentences):
            raise InputError(f"{file}: a condition of item {len(items) + 1} has no text left")
        content = json.dumps(item, sort_keys=True)
        if content in items:
            cleaner.notices.add("Left out the items that repeat an earlier one", sentences[0])
            continue
        items[content] = item
        texts.append(" ".join(sentences))
    refuse_markup(texts, lambda _: file, cleaner.reading)
    return suite._replace(items=list(items.values()))


def _cleaned_regions(regions: Mapping[int, str], file: str, cleaner: Cleaner) -> dict[int, str]:
    return {number: cleaner.text(text, file) for number, text in regions.items()}


def _read_suite(file: File, encoding: str) -> Suite:
    text = "".join(read_lines(file, encoding))
    with unreadable_input(file, "not a SyntaxGym suite in JSON"):
        try:
            content = json.loads(text)
            if not isinstance(content, dict):
                raise ValueError("it should be one object, with predictions and items")
            json.dumps(content, ensure_ascii=False).encode()  # refuses half of a surrogate pair
            return _suite(_SuiteFile.model_validate(content), file.stem)
        except json.JSONDecodeError as error:
            problem = f"not JSON ({error.msg}, column {error.colno})"
            raise InputError(f"{file}:{error.lineno}: {problem}") from error
        except ValidationError as error:
            problem = shortened(first_problem(error))
            problem = re.sub(r" or instance of _\w+", "", problem)  # our classes mean nothing there
            raise InputError(f"{file}: {problem}") from error
        except _Fault as fault:
            route = ".".join(str(step) for step in fault.route)
            raise InputError(f"{file}: {route}: {fault}") from fault


def _suite(content: _SuiteFile, file_name: str) -> Suite:
    metric = content.meta.metric
    if metric not in ("sum", ["sum"]):
        raise _Fault(("meta", "metric"), f"the metric is {metric!r}; only 'sum' is supported")
    declared_regions = set(content.region_meta)
    items = []
    for index, item in enumerate(content.items):
        items.append(_item(item, ("items", index), declared_regions))
    predictions = []
    for index, prediction in enumerate(content.predictions):
        predictions.append(_prediction(prediction.formula, index, items))
    name = (content.meta.name or "").strip()
    return Suite(name or file_name, predictions, items)


def _item(entry: _ItemEntry, route: _Route, declared_regions: set[int]) -> Conditions:
    item: Conditions = {}
    for index, condition in enumerate(entry.conditions):
        name = condition.condition_name.strip()
        here = (*route, "conditions", index)
        if name in item:
            raise _Fault(here, f"the item has the condition {name!r} twice")
        item[name] = _regions(condition, here, declared_regions)
        if not any(item[name].values()):
            raise _Fault(here, f"the condition {name!r} has no text")
    return item


def _regions(condition: _ConditionEntry, route: _Route, declared: set[int]) -> dict[int, str]:
    regions: dict[int, str] = {}
    for index, region in enumerate(condition.regions):
        number = region.region_number
        here = (*route, "regions", index)
        if number in regions:
            raise _Fault(here, f"the condition has region {number} twice")
        if declared and number not in declared:
            raise _Fault(here, f"region {number} is not in region_meta")
        if "\0" in region.content:
            raise _Fault(here, "the text holds a NUL character (\\u0000)")
        regions[number] = " ".join(clean(region.content).split())
    return dict(sorted(regions.items()))


def _prediction(text: str, index: int, items: list[Conditions]) -> Formula:
    """Parse a formula, and check that every item has all that it refers to."""
    here = ("predictions", index, "formula")
    name = f"prediction {index + 1}"
    try:
        formula = Formula(text)
    except ValueError as error:
        raise _Fault(here, f"{name}: {error}") from error
    for region in formula.regions:
        needed, lacking = _items_lacking(region, formula, items)
        if len(lacking) == len(items):
            raise _Fault(here, f"{name} needs {needed}, which no item has")
        if lacking:
            raise _Fault(("items", lacking[0]), f"this item lacks {needed}, which {name} needs")
    return formula


def _items_lacking(
    region: Region, formula: Formula, items: list[Conditions]
) -> tuple[str, list[int]]:
    """Describe what a formula's region needs, and list the indexes of the items that lack it."""
    number, condition = region
    needed = f"the condition {condition!r}"
    lacking = [index for index, item in enumerate(items) if condition not in item]
    if lacking:
        used = {other.condition for other in formula.regions}
        unused = items[lacking[0]].keys() - used
        needed += suggestion(condition, unused)
    elif number is not None:
        needed = f"region {number} of {condition!r}"
        lacking = [index for index, item in enumerate(items) if number not in item[condition]]
    return needed, lacking
