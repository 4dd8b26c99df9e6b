import json
import zipfile

import pytest

import lmcompare
from lmcompare.text.items import Item
from tests.support import CORPORA, figures, loaded, read_csv, write


def test_uniform_ties_on_every_pair_of_equal_length(harbour, tmp_path):
    rows = ["good,bad", "The ferry leaves.,Ferry the leaves.", "The boat is old.,The boat are old."]
    found = figures(loaded(f"pairs:path={write(tmp_path / 'p.csv', rows)}"), harbour("uniform"))
    assert (found["accuracy", ""].value, found["ties", ""].value) == (0.5, 1)


@pytest.mark.parametrize(("spec", "column"), [("kn3", "surprisal"), ("kn3-both", "slot_surprisal")])
def test_accuracy_is_the_mean_over_paradigms_of_whole_sentence_scores(harbour, spec, column):
    model, shares = harbour(spec), {}
    for row in read_csv(CORPORA / "pairs.csv"):
        good, bad = model.score([row["good"], row["bad"]], by="item", one_sentence=True)[column]
        seen = {model.scorer().as_seen(Item(row[side], True)) for side in ("good", "bad")}
        is_tie = abs(good - bad) < 1e-4 or len(seen) == 1
        shares.setdefault(row["group"], []).append(0.5 if is_tie else float(good < bad))
    found = figures(loaded(f"pairs:path={CORPORA / 'pairs.csv'},sample=7"), model)
    expected = {group: sum(rights[:7]) / 7 for group, rights in shares.items()}
    assert {group: found["accuracy", group].value for group in expected} == pytest.approx(expected)
    assert found["accuracy", ""].value == pytest.approx(sum(expected.values()) / len(expected))


def test_blimp_by_name_has_categories_and_its_page_shows_them(cli, tmp_path, monkeypatch, publish):
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path))
    (tmp_path / "blimp").mkdir()
    with zipfile.ZipFile(tmp_path / "blimp/BLiMP.zip", "w") as archive:
        for number, row in enumerate(read_csv(CORPORA / "pairs.csv")):
            fields = {"sentence_good": row["good"], "sentence_bad": row["bad"], "UID": row["group"]}
            archive.writestr(
                f"{number}.jsonl", json.dumps(fields | {"linguistics_term": f"kind{number // 20}"})
            )
    publish()
    flags = (
        "--corpus",
        CORPORA / "harbour.txt",
        "--sizes",
        "all",
        "--models",
        "kn3",
        "kn1",
        "--out",
        "r",
    )
    assert cli("run", *flags, "--tasks", "blimp").status == 0
    rows = [
        row
        for row in read_csv(tmp_path / "r/metrics.csv")
        if (row["model"], row["metric"]) == ("kn3", "accuracy")
    ]
    assert [(row["group"], row["items"]) for row in rows[:3]] == [
        ("", "40"),
        ("kind0", "20"),
        ("kind1", "20"),
    ]
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert all(
        text in page for text in ("Warstadt", "88.6%", "Only kn3 is right on", "With unknown words")
    )
    assert (tmp_path / "r/categories-1.png").exists()


def suite(tmp_path, name, formulas, items):
    def condition(label, regions):
        return {
            "condition_name": label,
            "regions": [{"region_number": n, "content": c} for n, c in enumerate(regions, 1)],
        }

    content = {
        "meta": {"name": name, "metric": "sum"},
        "predictions": [{"type": "formula", "formula": formula} for formula in formulas],
        "items": [{"conditions": [condition("a", a), condition("b", b)]} for a, b in items],
    }
    (tmp_path / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")


def test_suites_by_hand(tmp_path):
    """Under a unigram model x is likelier than y, and nothing else matters."""
    model = lmcompare.train("kn1", texts=["x x x x y"], tokenized=True)
    right, wrong = (["y ", "x", ""], ["x", " y", "x"]), (["", "x y", "x"], ["x", "x", ""])
    tied = ["y", "x y", "x"], ["x", "y x", "y"]
    suite(
        tmp_path,
        "first",
        ["(2;%a%) < (2;%b%)", "(3;%a%) = 0"],
        [right, wrong, tied, (["x", "x", ""], right[1])],
    )
    suite(tmp_path, "second", ["[(1;%a%) - (1;%b%)] > 0"], [right])
    found = figures(loaded(f"suites:path={tmp_path}"), model)
    expected = {"": 0.75, "first": 0.5, "first (prediction 2)": 0.5, "second": 1}
    assert {group: estimate.value for (_, group), estimate in found.items()} == expected
    assert figures(loaded(f"suites:path={tmp_path},sample=1"), model)["accuracy", ""].value == 1
