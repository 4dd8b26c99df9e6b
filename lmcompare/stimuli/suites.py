"""Test suites in SyntaxGym's JSON."""

import json
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from lmcompare.errors import InputError, first_problem, shortened, suggestion, unreadable_input
from lmcompare.files.characters import clean
from lmcompare.files.opening import File, find_data_files, read_lines
from lmcompare.stimuli.formulas import Formula
from lmcompare.stimuli.markup import Cleaner, joined

Conditions = dict[
    str, dict[int, str]
]  # each condition's regions, in order of number; a region may be empty
_Route = tuple[str | int, ...]  # the keys and indexes that lead to a JSON value


class Suite(NamedTuple):
    name: str
    predictions: list[Formula]
    items: list[Conditions]


class _Meta(BaseModel):
    name: str | None = None
    metric: str | list[str] = "sum"


class _Prediction(BaseModel):
    type: Literal["formula"] = "formula"
    formula: str


class _Region(BaseModel):
    region_number: int
    content: str


class _Condition(BaseModel):
    condition_name: str
    regions: list[_Region]


class _Item(BaseModel):
    conditions: list[_Condition] = Field(min_length=1)


class _SuiteFile(BaseModel):
    meta: _Meta = _Meta()
    region_meta: dict[int, object] = {}
    predictions: list[_Prediction] = Field(min_length=1)
    items: list[_Item] = Field(min_length=1)


class _Fault(Exception):
    """What is wrong, and with which value of the file."""

    def __init__(self, route: _Route, message: str) -> None:
        super().__init__(message)
        self.route = route


def read_suites(source: str, encoding: str, cleaner: Cleaner) -> list[Suite]:
    """The suites of a file, folder or zip, in order of file name, each with its different items."""
    suites: list[Suite] = []
    files: dict[str, File] = {}
    for file in find_data_files(source, (".json",)):
        suite = _read_suite(file, encoding)
        if suite.name in files:
            raise InputError(
                f"{file}: the suite is named {suite.name!r}, as is the one in {files[suite.name]}"
            )
        files[suite.name] = file
        suites.append(_cleaned(suite, str(file), cleaner))
    return suites


def sentence_of(regions: Mapping[int, str]) -> str:
    return joined([region.split() for region in regions.values()])


def _cleaned(suite: Suite, file: str, cleaner: Cleaner) -> Suite:
    items: dict[str, Conditions] = {}
    for typed in suite.items:
        item = {name: _cleaned_regions(regions, file, cleaner) for name, regions in typed.items()}
        if not all(map(sentence_of, item.values())):
            raise InputError(f"{file}: a condition of item {len(items) + 1} has no text left")
        content = json.dumps(item, sort_keys=True)
        if content in items:
            example = sentence_of(next(iter(item.values())))
            cleaner.note("Left out the items that repeat an earlier one", example)
        items.setdefault(content, item)
    texts = [" · ".join(map(sentence_of, item.values())) for item in items.values()]
    cleaner.refuse_markup(texts, [file] * len(texts))
    return suite._replace(items=list(items.values()))


def _cleaned_regions(regions: Mapping[int, str], file: str, cleaner: Cleaner) -> dict[int, str]:
    return {
        number: " ".join(cleaner.words(text, file, judged=True)) for number, text in regions.items()
    }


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
            raise InputError(
                f"{file}:{error.lineno}: not JSON ({error.msg}, column {error.colno})"
            ) from error
        except ValidationError as error:
            problem = re.sub(r" or instance of _\w+", "", shortened(first_problem(error)))
            raise InputError(f"{file}: {problem}") from error
        except _Fault as fault:
            raise InputError(f"{file}: {'.'.join(map(str, fault.route))}: {fault}") from fault


def _suite(content: _SuiteFile, file_name: str) -> Suite:
    if content.meta.metric not in ("sum", ["sum"]):
        raise _Fault(
            ("meta", "metric"), f"the metric is {content.meta.metric!r}; only 'sum' is supported"
        )
    items = [
        _item(item, ("items", index), set(content.region_meta))
        for index, item in enumerate(content.items)
    ]
    predictions = [
        _prediction(entry.formula, index, items) for index, entry in enumerate(content.predictions)
    ]
    return Suite((content.meta.name or "").strip() or file_name, predictions, items)


def _item(entry: _Item, route: _Route, declared_regions: set[int]) -> Conditions:
    item: Conditions = {}
    for index, condition in enumerate(entry.conditions):
        name, here = condition.condition_name.strip(), (*route, "conditions", index)
        if name in item:
            raise _Fault(here, f"the item has the condition {name!r} twice")
        item[name] = _regions(condition, here, declared_regions)
        if not any(item[name].values()):
            raise _Fault(here, f"the condition {name!r} has no text")
    return item


def _regions(condition: _Condition, route: _Route, declared: set[int]) -> dict[int, str]:
    regions: dict[int, str] = {}
    for index, region in enumerate(condition.regions):
        number, here = region.region_number, (*route, "regions", index)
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
    here, name = ("predictions", index, "formula"), f"prediction {index + 1}"
    try:
        formula = Formula(text)
    except ValueError as error:
        raise _Fault(here, f"{name}: {error}") from error
    for number, condition in formula.regions:
        lacking = [i for i, item in enumerate(items) if condition not in item]
        needed = f"the condition {condition!r}"
        if lacking:
            needed += suggestion(
                condition, items[lacking[0]].keys() - {used.condition for used in formula.regions}
            )
        elif number is not None:
            lacking = [i for i, item in enumerate(items) if number not in item[condition]]
            needed = f"region {number} of {condition!r}"
        if len(lacking) == len(items):
            raise _Fault(here, f"{name} needs {needed}, which no item has")
        if lacking:
            raise _Fault(("items", lacking[0]), f"this item lacks {needed}, which {name} needs")
    return formula
