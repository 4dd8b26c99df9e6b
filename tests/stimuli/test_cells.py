"""The one rule for cells, and what contexts and line breaks do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lmcompare
from lmcompare.stimuli.cells import with_whole_words
from tests import tiny_models
from tests.spreadsheets import bits, refusal, save_unigrams
from tests.support import CORPORA, loaded, read_csv, tsv, write

BY_WORD = {"word_field": "word", "item_field": "item"}


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("it rained|,|so", "it rained,||so"),
        ("it rained|, so we|left", "it rained,|so we|left"),
        ("it rained|,so", "it rained,|so"),
        ("did|n't|go", "didn't||go"),
        ("Ann|’s.", "Ann’s.|"),
        ("a|(|big|)|.", "a||(big).||"),
        ("a (|big", "a|(big"),
        ('he said|"|go|."', 'he said|"|go."|'),
        ("„|ja|”", "|„ja”|"),
        ("sagte|„|nein|“|und", "sagte||„nein“||und"),
        ("rief|»|halt|«|und", "rief||»halt«||und"),
        ("dit|«|non|»|et", "dit||«non»||et"),
        ("said|“|no|”|and", "said||“no”||and"),
        ("5-|to|10-year-olds", "5-|to|10-year-olds"),
        ("well-|to-|do|man", "well-to-do|||man"),
        ("pre-|and|post-war", "pre-|and|post-war"),
        ("Ein-|und|Ausgang", "Ein-|und|Ausgang"),
        ("in-|en|uitgang", "in-|en|uitgang"),
        ("about|.5|or|.com", "about|.5|or|.com"),
        ("yet|’tis|'so'", "yet|’tis|'so'"),
        ("rain||,", "rain,||"),
        (",|so", ",|so"),
    ],
)
def test_a_word_is_what_a_reader_sees_between_white_space(typed, read):
    assert with_whole_words(typed.split("|")) == read.split("|")


@pytest.mark.parametrize("setting", [{"as_typed": True}, {"raw": False}])
def test_cells_stay_apart_on_request(harbour, setting):
    table = pd.DataFrame({"item": 1, "word": ["The", "ferry", ",", "then"]})
    model = harbour("kn3")
    assert model.score(table, **BY_WORD).surprisal.isna().tolist() == [False, False, True, False]
    assert model.score(table, **BY_WORD, **setting).surprisal.notna().all()


def test_a_region_of_marks_is_merged_in_name_too(cli, tmp_path):
    model = save_unigrams(tmp_path / "uni.arpa")
    rows = ["item,mark,start,comma,end"]
    for item in (1, 2):
        rows += [f'{item},with,w{item},",",w3', f"{item},without,w{item},,w3"]
    write(Path("s.csv"), rows)
    regions = "--regions", "start", "comma", "end"
    scored = tsv(cli("score", model, "s.csv", *regions))
    assert [row["region"] for row in scored[:4]] == ["start+comma", "end"] * 2
    assert float(scored[0]["surprisal"]) == pytest.approx(bits(1, 4), abs=1e-5)
    assert cli("effects", "s.csv", "--models", model, "--factors", "mark", *regions).status == 0
    effects = {
        row["region"]: float(row["value"]) for row in read_csv(Path("reports/s/effects.csv"))
    }
    assert effects == pytest.approx({"start+comma": -bits(4), "end": 0}, abs=1e-4)


def test_an_opening_bracket_is_merged_with_the_region_after_it(harbour):
    table = pd.DataFrame({"a": ["The ferry"], "b": "(", "c": "old)"})
    assert harbour("kn3").score(table, regions=["a", "b", "c"]).region.tolist() == ["a", "b+c"]


def test_a_cell_that_loses_its_text_is_empty_and_a_blank_one_is_zero(harbour):
    table = pd.DataFrame({"a": "The ferry", "b": [",", "", "comes"], "c": "in."})
    scored = harbour("kn3").score(table, regions=["a", "b", "c"])
    emptied, blank, filled = scored.surprisal[scored.region == "b"]
    assert (np.isnan(emptied), blank, filled > 0) == (True, 0, True)


def test_a_line_break_in_a_cell_is_read_and_a_files_wraps_are_spaces(tmp_path):
    model = lmcompare.load(tiny_models.tiny_gpt2(tmp_path / "tiny"))
    spaced, broken = (model.score(f"The cat{space}sat").surprisal for space in " \n")
    assert abs(broken[2] - spaced[2]) > 0.01
    (tmp_path / "a.csv").write_bytes(b'text\r\n"The cat \r\n sat"\r\n')
    assert model.score(tmp_path / "a.csv").surprisal.tolist() == pytest.approx(broken.tolist())
    wrapped = model.score(write(tmp_path / "a.txt", ["The cat", "sat"]), lines=False)
    assert wrapped.surprisal.tolist() == pytest.approx(spaced.tolist())


def test_our_models_read_on_from_a_context_of_several_columns(harbour):
    model = harbour("kn3")
    table = pd.DataFrame({"a": "We saw", "b": ["the ferry.", "the boat."], "text": "The dog ran."})
    scored = model.score(table, context_field=["a", "b"])
    whole = model.score((table.a + " " + table.b + " " + table.text).tolist(), one_sentence=True)
    assert scored.surprisal.tolist() == whole.surprisal[whole.word_id > 4].tolist()
    assert scored.surprisal[0] != model.score("The dog ran.").surprisal[0]
    assert set(scored.sentence_in_item) == {1}


def test_where_conditions_share_their_words_a_left_only_contrast_is_exactly_zero(harbour):
    """Noise as large as a deep network's rounding is added to the stored scores."""
    design = {"factors": ["grammar", "distractor"], "regions": ["subject", "modifier", "verb"]}
    task = loaded({"name": "effects", "path": CORPORA / "agreement.csv", **design})
    scores = task.score(harbour("kn3", pieces=300), "frozen")
    log_probs = scores.details["log_probs"]
    log_probs += np.random.RandomState(0).uniform(-0.003, 0.003, len(log_probs))
    effects = task.analysed(scores).findings.effects
    shared = [
        e for e in effects if e.region == "subject" or (e.region, e.term[0]) == ("modifier", "g")
    ]
    assert len(shared) == 5
    assert all(effect.value == 0 and np.isnan(effect.p) for effect in shared)
    assert all(effect.value != 0 for effect in effects if effect.region == "verb")


def test_a_two_sided_model_on_pieces_gives_no_scores_for_words(cli, harbour):
    harbour("kn3-both", pieces=300).save("both")
    stimuli = CORPORA / "stimuli.csv"
    assert "--by token" in refusal(cli("score", "both", stimuli))
    assert tsv(cli("score", "both", stimuli, "--by", "token"))
    design = "--factors", "grammar", "distractor", "--regions", "subject", "verb"
    line = refusal(cli("effects", CORPORA / "agreement.csv", "--models", "both", *design))
    assert "no scores for words" in line
    tasks = f"pairs:path={CORPORA / 'pairs.csv'}", f"suites:path={CORPORA / 'suite.json'}"
    harbour("kn3").save("left")
    outcome = cli("run", "--models", "both", "left", "--tasks", *tasks, "--out", "r")
    rows = read_csv(Path("r/metrics.csv"))
    assert {row["task"][:5] for row in rows if row["model"] == "both"} == {"pairs"}
    assert "no scores for words" in outcome.out + outcome.err


def test_a_german_closing_quotation_mark_may_end_an_item(harbour):
    rows = pd.DataFrame({"item": 1, "word": ["Er", "sagte", "„", "nein", "“"]})
    scored = harbour("kn2").score(rows, **BY_WORD)
    assert scored["surprisal"].notna().tolist() == [True, True, False, True, False]


def test_entities_are_read_as_their_characters(harbour):
    model = harbour("kn2")
    typed = model.score(["It&#39;s the&nbsp;boat &amp; the R&D; unit"])
    clean = model.score(["It's the boat & the R&D; unit"])
    assert typed[["word", "surprisal"]].equals(clean[["word", "surprisal"]])
