"""The task `effects`, on a model whose word scores are known."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lmcompare
from lmcompare.training.naming import ModelName
from tests.spreadsheets import bits, refusal, save_csv, save_unigrams, save_workbook
from tests.support import CORPORA, figures, loaded, read_csv

ONE = {"a": ["yes", "no"]}
TWO = ONE | {"b": ["mid", "low", "high"]}
THREE = ONE | {"b": ["x", "y"], "c": [10, 9]}
REGIONS = ["start", "verb"]
# From t.test in R, on contrasts worked out there: the mean, its interval, t and p.
FROM_R = {
    1: {
        "a: yes vs no": (-0.3317, -1.9893, 1.3259, -0.4896, 0.64177),
    },
    2: {
        "a: yes vs no": (0.3181, -0.6030, 1.2392, 0.8449, 0.43055),
        "b: low vs high": (0.1450, -0.6112, 0.9012, 0.4692, 0.65552),
        "b: mid vs high": (0.1780, -0.9845, 1.3405, 0.3746, 0.72084),
        "a: yes vs no x b: low vs high": (2.1414, -0.0452, 4.3280, 2.3963, 0.05356),
        "a: yes vs no x b: mid vs high": (1.4120, -0.1938, 3.0179, 2.1516, 0.07494),
    },
    3: {
        "a: yes vs no": (0.1766, -0.5083, 0.8615, 0.6309, 0.55139),
        "b: y vs x": (-0.4110, -0.9386, 0.1167, -1.9058, 0.10531),
        "c: 10 vs 9": (-0.4243, -1.3429, 0.4942, -1.1304, 0.30146),
        "a: yes vs no x b: y vs x": (-0.9394, -2.3351, 0.4564, -1.6468, 0.15070),
        "a: yes vs no x c: 10 vs 9": (0.1786, -1.3874, 1.7446, 0.2791, 0.78957),
        "b: y vs x x c: 10 vs 9": (0.4087, -1.1809, 1.9984, 0.6291, 0.55244),
        "a: yes vs no x b: y vs x x c: 10 vs 9": (-0.8308, -3.7579, 2.0963, -0.6945, 0.51335),
    },
}


def experiment(factors):
    rows = []
    for item in range(1, 8):
        for number, levels in enumerate(product(*factors.values()), 1):
            word = (item**2 * number + 3 * number**2 + item) % 11 + 1
            rows.append([item, *levels, f"w{item} w2", f"w{word}"])
    return pd.DataFrame(rows, columns=["item", *factors, *REGIONS])


def verb_bits(frame):
    return frame.verb.map(lambda word: bits(int(word[1:])))


@pytest.fixture(scope="module")
def unigrams(tmp_path_factory):
    return save_unigrams(tmp_path_factory.mktemp("model") / "uni.arpa")


@pytest.fixture(scope="module")
def model(unigrams):
    return lmcompare.load(unigrams)


def task_of(frame, **settings):
    return loaded({"name": "effects", "path": frame, "factors": ["a"], **settings})


def findings_of(model, frame, **settings):
    task = task_of(frame, **settings)
    return task.analysed(task.score(model, "frozen")).findings


@pytest.mark.parametrize("factors", [ONE, TWO, THREE])
def test_effects_equal_those_of_r(model, factors):
    shuffled = experiment(factors).sample(frac=1, random_state=0)
    findings = findings_of(model, shuffled, factors=list(factors), regions=REGIONS)
    found = {effect.term: effect for effect in findings.effects if effect.region == "verb"}
    assert list(found) == list(FROM_R[len(factors)])
    for term, expected in FROM_R[len(factors)].items():
        one = found[term]
        assert (one.value, one.low, one.high, one.t) == pytest.approx(expected[:4], abs=1e-4)
        assert (one.df, one.p) == pytest.approx((6, expected[4]), abs=1e-5)


def test_within_item_intervals_are_those_of_cousineau_and_morey(model):
    frame = experiment(TWO)
    findings = findings_of(model, frame, factors=["a", "b"], regions=REGIONS)
    scores = verb_bits(frame)
    normalised = scores - scores.groupby(frame["item"]).transform("mean") + scores.mean()
    means = [mean for mean in findings.region_means if mean.region == "verb"]
    assert len(means) == 6
    for mean in means:
        rows = frame.a + ", " + frame.b == mean.condition
        reach = stats.t.ppf(0.975, 6) * np.sqrt(normalised[rows].var() * 6 / 5 / 7)
        centre = scores[rows].mean()
        expected = centre, centre - reach, centre + reach
        assert (mean.value, mean.low, mean.high) == pytest.approx(expected, abs=1e-5)


def test_groups_are_analysed_apart_against_the_chosen_reference(model):
    first = experiment(ONE).assign(study="first")
    second = first.assign(study="second", a=first.a.map({"yes": "no", "no": "yes"}))
    frame = pd.concat([first, second])
    found = figures(task_of(frame, regions=REGIONS, group_field="study", reference=["yes"]), model)
    value, low, high, *_ = FROM_R[1]["a: yes vs no"]
    effect = "verb | a: no vs yes"
    assert found["effect", f"first | {effect}"] == pytest.approx((-value, -high, -low), abs=1e-4)
    assert found["effect", f"second | {effect}"] == pytest.approx((value, low, high), abs=1e-4)
    mean = verb_bits(first[first.a == "no"]).mean()
    assert found["surprisal", "first | verb | no"].value == pytest.approx(mean)


def test_an_item_that_lacks_a_condition_is_left_out_with_a_notice(model):
    frame = experiment(ONE)
    task = task_of(frame.drop(index=4), regions=REGIONS)
    assert "lack a condition: 1, such as '3'" in " ".join(task.items.notices)
    without_it = task_of(frame[frame["item"] != 3], regions=REGIONS)
    assert figures(task, model) == figures(without_it, model)


def test_an_item_that_lacks_a_word_is_left_out_of_that_region_alone(model):
    rows = [
        [1, "no", "w1 w2 w3", 2],
        [1, "yes", "w1 w4 w5", 2],
        [2, "no", "w1 w2 w3", 2],
        [2, "yes", "w7 w1 w8", 3],
    ]
    frame = pd.DataFrame(rows, columns=["item", "a", "text", "at"])
    effects = findings_of(model, frame, position_field="at").effects
    assert {effect.region: effect.df for effect in effects} == {
        "before1": 1,
        "target": 1,
        "after1": 0,
    }
    assert [effect.value for effect in effects] == pytest.approx([0, -1.5, bits(5) - bits(3)])


def test_every_shape_gives_the_same_effect(model):
    frame = experiment(ONE)
    frame = frame.assign(text=frame.start + " " + frame.verb, at=3)
    frame = frame.assign(marked=frame.start + "|" + frame.verb)
    by_word = frame.assign(word=frame.text.str.split(), region=[["s", "s", "v"]] * len(frame))
    by_word = by_word.explode(["word", "region"])
    shapes = {
        "2": task_of(frame, text_field="marked", region_mark="|"),
        "target": task_of(frame, position_field="at"),
        "verb": task_of(frame, context_field="start", regions=["verb"]),
        "v": task_of(by_word, word_field="word", region_field="region"),
    }
    for region, task in shapes.items():
        found = figures(task, model)["effect", f"{region} | a: yes vs no"]
        assert found == pytest.approx(FROM_R[1]["a: yes vs no"][:3], abs=1e-4)


def test_closing_punctuation_counts_with_the_word_before_and_an_empty_region_is_zero(model):
    rows = [[1, "no", "w1", ", w2", None], [1, "yes", "w1", ", w5", "w3"]]
    frame = pd.DataFrame(rows, columns=["item", "a", "x", "y", "z"])
    means = findings_of(model, frame, regions=["x", "y", "z"]).region_means
    expected = [bits(1, 4), bits(1, 4), bits(2), bits(5), 0, bits(3)]
    assert [mean.value for mean in means] == pytest.approx(expected)


GOOD = ["1,no,w1,w2,2", "1,yes,w1,w3,2", "2,no,w4,w5,2", "2,yes,w4,w6,2"]
BY_COLUMN = "--regions text end"


@pytest.mark.parametrize(
    ("rows", "flags", "cause", "remedy"),
    [
        (GOOD, "--regions text ending", "no column 'ending'", "--regions"),
        (GOOD, f"{BY_COLUMN} --reference maybe", "no level 'maybe'", "no, yes with --reference"),
        (GOOD, f"{BY_COLUMN} --reference no yes", "--reference", "one level for each factor"),
        (GOOD, f"{BY_COLUMN} --context-field text", "'text' is named as two", "name it once"),
        (GOOD, f"b c d {BY_COLUMN}", "one to three", "--group-field"),
        (GOOD, "--region-mark /", "s.csv:2: no sentence holds '/'", "--region-mark"),
        (GOOD, "--position-field at", "s.csv:2: the column 'at' holds '2'", "from 1 to 1"),
        ([*GOOD, "2,no,w7,w8,2"], BY_COLUMN, "s.csv:6: item '2'", "delete one row"),
        (GOOD[::3], BY_COLUMN, "s.csv:2: the factor 'a' never varies", "--group-field"),
        ([*GOOD, "3,yes,w1,w2,2", "3,filler,w1,w2,2"], BY_COLUMN, "s.csv:7: 3 of 3", "a=filler"),
        ([*GOOD, "3,no,w1,#NAME?,2"], BY_COLUMN, "s.csv:6: a spreadsheet", "type the text again"),
        (["1,no,a/b,,", "1,yes,a/b/c,,"], "--region-mark /", "s.csv:3: this", "two '/' in a row"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_opened(
    cli, monkeypatch, unigrams, rows, flags, cause, remedy
):
    monkeypatch.setattr(ModelName, "opened", lambda _: pytest.fail("a model was opened"))
    save_csv(Path("s.csv"), [row.split(",") for row in ["item,a,text,end,at", *rows]])
    line = refusal(cli("effects", "s.csv", "--models", unigrams, "--factors", "a", *flags.split()))
    assert cause in line
    assert remedy in line


def test_a_workbook_goes_to_its_figure_tables_and_check(cli, unigrams):
    frame = experiment(ONE).rename(columns={"verb": "verb+1"}).assign(note="=1+1")
    frame["a"] = frame.a.map({"yes": "-wh", "no": "+wh"})
    save_workbook(Path("study.xlsx"), {"items": [list(frame), *frame.to_numpy().tolist()]})
    flags = ["--factors", "a", "--regions", "start", "verb+1", "--reference", "+wh", "--jobs", 1]
    outcome = cli("effects", "study.xlsx", "--models", unigrams, *flags)
    assert outcome.status == 0, outcome.err
    folder = Path("reports/study")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Cousineau" in page
    assert "Log frequency" in page
    assert "sotu" not in outcome.out + outcome.err
    assert (folder / "regions-1.png").exists()

    effect = read_csv(folder / "effects.csv")[1]
    assert (effect["model"], effect["region"], effect["df"]) == ("uni", "verb+1", "6")
    numbers = [float(effect[column]) for column in ("value", "low", "high", "t", "p")]
    assert numbers == pytest.approx(FROM_R[1]["a: yes vs no"], abs=1e-4)

    items = folder / "items" / "effects.csv"
    rows = read_csv(items)
    scores = [float(row["surprisal_verb+1_uni"]) for row in rows]
    assert scores == pytest.approx(verb_bits(experiment(ONE)).tolist(), abs=1e-5)
    assert (rows[0]["note"], rows[1]["a"]) == ("'=1+1", "+wh")
    items.write_text("mine", encoding="utf-8")
    assert cli("report", folder).status == 0
    assert (folder / "earlier/1/items/effects.csv").read_text(encoding="utf-8") == "mine"
    assert read_csv(items) == rows

    assert cli("check", folder, "--against", "pins.json", "--update").status == 0
    pins = Path("pins.json").read_text(encoding="utf-8")
    pinned = effect["value"][:6]
    assert pinned in pins
    for shift, status in [(0.005, 0), (-0.005, 0), (0.02, 1), (-0.02, 1)]:
        Path("pins.json").write_text(
            pins.replace(pinned, f"{float(pinned) + shift:.3f}"), encoding="utf-8"
        )
        assert cli("check", folder, "--against", "pins.json").status == status


def test_a_dataframe_runs_beside_other_tasks_and_a_model_of_the_whole_corpus(harbour, unigrams):
    effects = {"name": "effects", "path": experiment(ONE), "factors": ["a"], "regions": REGIONS}
    metrics = lmcompare.evaluate(
        ["kn2", harbour("kn3", pieces=300), unigrams],
        pieces=300,
        tasks=[effects, {"name": "pairs", "path": CORPORA / "pairs.csv"}],
        corpus=CORPORA / "harbour.txt",
        sizes="all",
        jobs=1,
        quiet=True,
    )
    assert metrics.groupby("task").model.nunique().to_dict() == {"effects": 3, "pairs": 3}
    row = metrics.set_index(["model", "group"]).sort_index().loc["uni", "verb | a: yes vs no"]
    found = np.ravel(row[["value", "low", "high"]]).tolist()
    assert found == pytest.approx(FROM_R[1]["a: yes vs no"][:3], abs=1e-4)
