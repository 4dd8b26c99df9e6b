"""`score` with several models, further columns, regions and files to write."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from scipy import stats
from wordfreq import zipf_frequency

import lmcompare
from tests import tiny_models
from tests.spreadsheets import bits, refusal, save_csv, save_unigrams
from tests.support import read_csv, text_of, tsv, write


@pytest.fixture
def unigrams(tmp_path):
    return save_unigrams(tmp_path / "uni.arpa")


def numbers(rows, column):
    return [float(row[column]) if row[column] else None for row in rows]


def likeliest(cell):
    return {word: float(chance) for word, chance in re.findall(r"(\S+) \((\S+)\)", cell)}


def test_several_models_have_their_columns_by_label(cli, harbour, unigrams):
    harbour("kn2").save("two.model")
    write(Path("s.txt"), ["the w3 boat"])
    rows = tsv(cli("score", "two.model", unigrams, f"{unigrams}:label=again", "s.txt"))
    alone = tsv(cli("score", "two.model", "s.txt"))
    assert numbers(rows, "surprisal_two") == numbers(alone, "surprisal")
    assert numbers(rows, "surprisal_uni")[1] == pytest.approx(bits(3), abs=1e-5)
    assert numbers(rows, "surprisal_again") == numbers(rows, "surprisal_uni")
    assert "label=" in refusal(cli("score", unigrams, unigrams, "s.txt"))


def test_out_writes_each_kind_of_file_and_text_stays_text(cli, unigrams):
    notes = ["=SUM(A1:A2)", "007", "http://example.org", "<r>a & b</r>"]
    given = [[f"w{number}", note, number] for number, note in enumerate(notes, 1)]
    save_csv(Path("s.csv"), [["text", "note", "item"], *given])
    for name in ("o.tsv", "o.csv", "o.xlsx"):
        outcome = cli("score", unigrams, "s.csv", "--out", name)
        assert (outcome.status, outcome.out) == (0, "")
    assert Path("o.tsv").read_text(encoding="utf-8") == cli("score", unigrams, "s.csv").out
    assert [row["note"] for row in read_csv(Path("o.csv"))] == [f"'{notes[0]}", *notes[1:]]
    headings, *rows = CalamineWorkbook.from_path("o.xlsx").get_sheet_by_index(0).to_python()
    book = pd.DataFrame(rows, columns=headings)
    assert book.note.tolist() == notes
    assert book["item"].tolist() == [1, 2, 3, 4]
    assert book.surprisal.tolist() == pytest.approx([bits(k) for k in (1, 2, 3, 4)], abs=1e-5)
    assert ".xlsx" in refusal(cli("score", unigrams, "s.csv", "--out", "o.ods"))
    assert "this is an input" in refusal(cli("score", unigrams, "s.csv", "--out", "s.csv"))


def test_regions_get_a_row_each(cli, unigrams):
    save_csv(Path("s.csv"), [["a", "b", "c", "text"], ["w1 w2", ", w3", "", "w1 w2/, w3 /"]])
    by_column = tsv(cli("score", unigrams, "s.csv", "--regions", "a", "b", "c"))
    by_mark = tsv(cli("score", unigrams, "s.csv", "--region-mark", "/"))
    assert [row["region"] for row in by_column + by_mark] == list("abc123")
    for rows in (by_column, by_mark):
        assert [row["text"] for row in rows] == ["w1 w2,", "w3", ""]
        assert numbers(rows, "surprisal") == pytest.approx([bits(1, 2, 4), bits(3), 0], abs=1e-5)


def test_a_position_counts_from_the_end_of_the_context(harbour):
    model = harbour("kn3")
    whole = model.score("The keeper climbs the steps.").surprisal
    frame = pd.DataFrame(
        {
            "before": ["The keeper", "The", None],
            "text": ["climbs the steps.", "keeper climbs the steps.", "The keeper climbs"],
            "at": [1, 4, 2],
        }
    )
    scored = model.score(frame, context_field="before", position_field="at", columns=["controls"])
    assert scored.word.tolist() == ["climbs", "steps.", "keeper"]
    assert scored.position.tolist() == [1, 4, 2]
    assert scored.surprisal.tolist() == pytest.approx(whole[[2, 4, 1]].tolist())


def test_controls_and_lags_stay_within_an_item(cli, unigrams):
    write(Path("s.txt"), ["The boat, w2", "w3 w4"])
    rows = tsv(cli("score", unigrams, "s.txt", "--columns", "controls", "top", "--spillover", 2))
    assert numbers(rows, "length") == [3, 5, 2, 2, 2]
    assert numbers(rows, "position") == [1, 2, 3, 1, 2]
    expected = [zipf_frequency(word, "en") for word in ("the", "boat")]
    assert numbers(rows, "frequency")[:2] == pytest.approx(expected)
    for column in ("surprisal", "length", "frequency", "position"):
        own = numbers(rows, column)
        assert numbers(rows, f"{column}_lag1") == [None, own[0], own[1], None, own[3]]
        assert numbers(rows, f"{column}_lag2") == [None, None, own[0], None, None]
    assert "top_lag1" not in rows[0]


@pytest.mark.parametrize("spec", ["kn3", "kn3-both"])
def test_entropy_and_top_of_our_models_are_those_of_the_blank(harbour, spec):
    model = harbour(spec)
    row = model.score("The keeper climbs the steps.", columns=["entropy", "top"]).iloc[4]
    text = text_of(["the keeper climbs the steps ."], model.vocabulary)
    chances = np.exp(model.model.log_probs(text)[4].astype(float))
    assert row.entropy == pytest.approx(stats.entropy(chances, base=2), abs=1e-3)
    by_word = dict(zip(model.vocabulary.words, chances, strict=True))
    best = sorted((word for word in by_word if word != "<unk>"), key=by_word.get, reverse=True)
    assert likeliest(row.top) == pytest.approx({word: by_word[word] for word in best[:3]}, rel=1e-3)


@pytest.mark.parametrize("is_masked", [False, True])
def test_entropy_and_top_of_pretrained_models_equal_brute_force(tmp_path, is_masked):
    transformers = pytest.importorskip("transformers")
    folder = (tiny_models.tiny_bert if is_masked else tiny_models.tiny_gpt2)(tmp_path / "tiny")
    row = lmcompare.load(folder).score("The cat sat, the dog", columns=["entropy", "top"]).iloc[2]

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    kind = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    text = "The cat [MASK], the dog" if is_masked else "<|endoftext|>The cat"
    logits = kind.from_pretrained(folder)(**tokenizer(text, return_tensors="pt")).logits
    chances = logits[0, 3 if is_masked else -1].softmax(-1).detach().numpy()
    assert row.entropy == pytest.approx(stats.entropy(chances, base=2), abs=1e-4)
    words = {}
    for piece, chance in enumerate(chances):
        spelt = tokenizer.decode([piece], skip_special_tokens=True)
        is_whole = "##" not in spelt if is_masked else re.fullmatch(r" \S+|[^\w\s]+", spelt)
        if spelt and is_whole and "\ufffd" not in spelt:
            words[spelt.strip()] = words.get(spelt.strip(), 0) + chance
    best = np.array(list(words))[np.argsort(list(words.values()))[-3:]]
    assert likeliest(row.top) == pytest.approx({word: words[word] for word in best}, rel=1e-3)
