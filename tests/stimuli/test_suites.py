import math
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.errors import InputError
from lmcompare.stimuli.formulas import Formula
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.shapes import FileSettings
from lmcompare.stimuli.suites import read_suites
from tests.support import CORPORA, write

BITS = {(1, "a"): 1.0, (2, "a"): 2.0, (1, "no-b"): 4.0, (2, "no-b"): 8.0}
SUITE = """{
"meta": {"name": "tiny", "metric": "sum"},
"region_meta": {"1": "subject", "2": "verb"},
"predictions": [{"type": "formula", "formula": "(2;%match%) < (2;%clash%)"}],
"items": [
 {"conditions": [
  {"condition_name": "match", "regions": [
   {"region_number": 2, "content": " nap "}, {"region_number": 1, "content": "Old  owls"}]},
  {"condition_name": "clash", "regions": [\
{"region_number": 1, "content": ""}, {"region_number": 2, "content": "x"}]}]},
 {"conditions": [
  {"condition_name": "clash", "regions": [{"region_number": 2, "content": "runs"}]},
  {"regions": [{"content": "run", "region_number": 2}], "condition_name": "match"}]}
]}"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(1;%a%) < (2;%a%)", True),
        ("(1;%a%) < (1;%a%)", False),
        ("(1;%a%) > (1;%a%)", False),
        ("(2;%no-b%) - (1;%no-b%) - (2;%a%) = 2", True),
        ("(2;%no-b%) - [(1;%no-b%) - (2;%a%)] = 6", True),
        ("((1;%a%)+(2;%a%))-4=-1", True),
        ("(*;%no-b%) = 12", True),
        ("(1;%a%) = 1.0009", True),
        ("(1;%a%) = 1.0011", False),
        ("1 < 2 & 2 < 1", False),
        ("2 < 1 | 1 < 2", True),
        ("1 < 2 | 1 < 2 & 2 < 1", False),  # from the left, as in SyntaxGym
        ("1 < 2 | [1 < 2 & 2 < 1]", True),
    ],
)
def test_formulas_by_hand(text, expected):
    assert Formula(text).holds(BITS) is expected


@given(st.floats(0, 500) | st.just(math.inf), st.floats(-0.01, 0.01) | st.just(math.inf))
def test_equality_has_syntaxgyms_tolerances(left, gap):
    holds = Formula("(1;%a%) = (1;%b%)").holds({(1, "a"): left, (1, "b"): left + gap})
    right = left + gap
    is_close = math.isfinite(right) and abs(left - right) <= 1e-3 + 1e-5 * abs(right)
    assert holds == (left == right or is_close)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a number or a region"),
        ("(1;%a%) + 1", "compares nothing"),
        ("1 < 2 < 3", "< needs a surprisal or number on each side"),
        ("1 & 2 < 3", "& needs a comparison"),
        ("[1 < 2)", "expected ']'"),
        ("2 * (1;%a%) < 3", "expected an operator before '*"),
        ("abs(1) < 2", "before 'abs"),
        ("[" * 2000, "more than 50 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_formulas(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Formula(text)


def test_regions_are_stripped_and_ordered(tmp_path):
    (suite,) = read_suites(str(write(tmp_path / "a.json", [SUITE])), FileSettings(), Notices())
    assert (suite.name, suite.predictions[0].text) == ("tiny", "(2;%match%) < (2;%clash%)")
    assert list(suite.items[0]["match"].items()) == [(1, "Old owls"), (2, "nap")]
    assert suite.items[0]["clash"] == {1: "", 2: "x"}


def test_folders_and_zips(tmp_path):
    (folder := tmp_path / "suites").mkdir()
    shutil.copy(CORPORA / "suite.json", folder)
    write(folder / "tiny.json", [SUITE])
    suites = read_suites(str(folder), FileSettings(), Notices())
    assert [(suite.name, len(suite.items)) for suite in suites] == [("agreement", 12), ("tiny", 2)]
    assert (
        read_suites(shutil.make_archive(tmp_path / "all", "zip", folder), FileSettings(), Notices())
        == suites
    )
    write(folder / "twin.json", [SUITE])
    with pytest.raises(
        InputError, match=r"twin.json: the suite is named 'tiny', as is .*tiny.json"
    ):
        read_suites(str(folder), FileSettings(), Notices())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sum"', '"mean"', ": meta.metric: the metric is 'mean'"),
        (
            "%clash%",
            "%clsh%",
            ": predictions.0.formula: prediction 1 needs the condition 'clsh' "
            "(did you mean 'clash'?)",
        ),
        (
            "(2;%clash",
            "(3;%clash",
            ": predictions.0.formula: prediction 1 needs region 3 of 'clash', which no item has",
        ),
        ("(2;%clash", "(1;%clash", ": items.1: this item lacks region 1 of 'clash'"),
        ('"match"}', '"other"}', ": items.1: this item lacks the condition 'match'"),
        (
            '"match"}',
            '"clash"}',
            ": items.1.conditions.1: the item has the condition 'clash' twice",
        ),
        (" < ", " <= ", ": predictions.0.formula: prediction 1: expected a number"),
        (
            '1, "content": "Old',
            '2, "content": "Old',
            ": items.0.conditions.0.regions.1: the condition has region 2 twice",
        ),
        (
            '1, "content": "Old',
            '7, "content": "Old',
            ": items.0.conditions.0.regions.1: region 7 is not in region_meta",
        ),
        (
            '"content": "runs"',
            '"text": "runs"',
            ": items.1.conditions.0.regions.0.content: field required",
        ),
        ('"runs"', '" "', ": items.1.conditions.0: the condition 'clash' has no text"),
        ('"runs"', "runs", ":11: not JSON"),
        (
            '"runs"',
            "[" * 200_000,
            ": not a SyntaxGym suite in JSON (its brackets are nested too deeply)",
        ),
        (SUITE, "[]", ": not a SyntaxGym suite"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named_with_their_place(tmp_path, old, new, message):
    with pytest.raises(InputError, match=re.escape(f"a.json{message}")):
        read_suites(
            str(write(tmp_path / "a.json", [SUITE.replace(old, new)])), FileSettings(), Notices()
        )
