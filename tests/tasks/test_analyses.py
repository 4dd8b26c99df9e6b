"""What each task makes of word scores that are known, and which inputs change its fingerprint."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from lmcompare.errors import ModelError
from lmcompare.files import public_data
from lmcompare.models.uniform import Uniform
from lmcompare.tasks import suites
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores
from tests.scorers import StandIn, pretrained_scorer
from tests.support import figures, loaded, text_of, trained_model, write

PAIRS = {"good": ["aa bb cc", "q dddd"], "bad": ["aa bbb", "e ff"]}


def analysis_of(task):
    """A word costs a bit for each letter, and only `q` is unknown."""
    frame = task.words.frame
    bits = frame.word.str.len().astype(float)
    return task.analyse(frame.assign(surprisal=bits, end=0.0, unknown=frame.word == "q"))


def columns_of(analysis):
    return {name: list(cells) for name, cells in analysis.columns.items()}


def on_table(name, columns, **settings):
    return loaded({"name": name, "path": pd.DataFrame(columns), **settings})


@pytest.mark.parametrize(
    ("per", "good", "bad", "right"),
    [("sentence", [6, 5], [5, 3], [0, 0]), ("word", [2, 2.5], [2.5, 1.5], [1, 0])],
)
def test_pairs_are_compared_by_totals_or_by_means(per, good, bad, right):
    task = on_table("pairs", PAIRS, per=per)
    expected = {"good_surprisal": good, "bad_surprisal": bad, "right": right}
    assert columns_of(analysis_of(task)) == expected
    assert ("means" in task.items.summary) == (per == "word")


def test_an_unknown_word_in_either_sentence_counts_for_its_pair():
    pairs = {"good": ["q a", "b a", "c a", "d a"], "bad": ["a a", "b q", "c b", "d b"]}
    assert analysis_of(on_table("pairs", pairs)).unknown_share == 0.5


def test_the_fingerprint_of_pairs_follows_the_sentences_and_the_comparison():
    fingerprints = set()
    for pairs in (PAIRS, PAIRS | {"bad": ["aa bbb", "e gg"]}):
        for per in ("sentence", "word"):
            fingerprints.add(on_table("pairs", pairs, per=per).items.fingerprint)
    assert len(fingerprints) == 4


def test_plain_pairs_keep_the_fingerprint_that_the_released_code_gave_them():
    assert on_table("pairs", PAIRS).items.fingerprint == "e03d97b991d74ae2f752"


def write_suite(path, texts):
    regions = [{"region_number": n, "content": text} for n, text in enumerate(texts, 1)]
    item = {"conditions": [{"condition_name": "a", "regions": regions}]}
    prediction = {"formula": "(1;%a%) > (2;%a%)"}
    write(path, [json.dumps({"predictions": [prediction], "items": [item]})])


def test_each_region_of_a_suite_gets_its_own_surprisal(tmp_path):
    write_suite(tmp_path / "first.json", ["aa bbb", "c"])
    write_suite(tmp_path / "second.json", ["q", "dd dd"])
    task = loaded(f"suites:path={tmp_path}")
    analysis = analysis_of(task)
    assert task.items.own_rows.text.tolist() == ["aa bbb", "c", "q", "dd dd"]
    assert columns_of(analysis) == {"surprisal": [5, 1, 1, 4], "right": [1, 1, 0, 0]}
    assert analysis.unknown_share == 0.5
    assert task.items.summary == "2 items in 2 suites"
    assert task.items.categories == ["first", "second"]


def test_syntaxgym_comes_with_its_published_figure(tmp_path, monkeypatch):
    write_suite(tmp_path / "a.json", ["aa bbb", "c"])
    monkeypatch.setattr(suites, "fetch", lambda name: tmp_path)
    items = loaded("syntaxgym").items
    assert items.published == [("GPT-2", "accuracy", 0.784)]
    assert items.credit == public_data.CREDITS["syntaxgym"]


def reading_times():
    """Ten sentences of four words. The 30 words that are not first all differ in length."""
    random = np.random.RandomState(0)
    lengths = np.ones((10, 4), int)
    lengths[:, 1:] = random.permutation(30).reshape(10, 3) + 1
    words = ["x" * length for length in lengths.ravel()]
    columns = {"item": np.arange(10).repeat(4), "word": words}
    return pd.DataFrame(columns | {"own": random.rand(40), "rt": 200 + 50 * random.rand(40)})


def human(table):
    shape = {"word_field": "word", "item_field": "item"}
    return on_table("human", table, measures="rt", only_controls="own", **shape)


def test_the_residuals_are_binned_by_surprisal():
    table = reading_times()
    fitted = table[table.index % 4 > 0]
    residuals = sm.OLS(fitted.rt, sm.add_constant(fitted.own)).fit().resid
    by_bin = residuals.groupby((fitted.word.str.len() - 1) // 10).mean()
    bins = analysis_of(human(table)).findings.residuals
    assert [one.surprisal for one in bins] == pytest.approx([5.5, 15.5, 25.5])
    assert [one.value for one in bins] == pytest.approx(by_bin.tolist())


@pytest.mark.parametrize("column", ["rt", "own"])
def test_one_changed_number_changes_the_fingerprint_of_reading_times(column):
    table = reading_times()
    before = human(table).items.fingerprint
    table.loc[5, column] += 1
    assert human(table).items.fingerprint != before


def test_the_summary_counts_sentences_and_missing_values():
    table = reading_times()
    table.loc[5, "rt"] = np.nan
    summary = human(table).items.summary
    assert summary == "29 words in 10 clusters; rows left out for a missing value: 1 for rt"


def test_texts_that_differ_only_as_typed_have_different_fingerprints(tmp_path):
    train = write(tmp_path / "train.txt", ["We row home."])
    fingerprints = set()
    for sentence in ("Home we row.", "HOME we row."):
        test = write(tmp_path / "test.txt", [sentence])
        fingerprints.add(
            loaded("left-to-right", corpus=[], train=train, test=test).items.fingerprint
        )
    assert len(fingerprints) == 2


class Even(Uniform):
    def next_log_probs(self, sentences):
        choices = len(sentences.vocabulary) + 1
        return np.full((len(sentences.with_ends()), choices), -np.log(choices))


def slot_figures(spec):
    train = text_of("a b c / c b a")
    task = Slots()
    task.items = text_items(text_of("a b / c z a", train.vocabulary))
    found = figures(task, trained_model(spec, train))
    return {metric: estimate.value for (metric, _), estimate in found.items()}


def test_the_slots_of_a_uniform_model_by_hand():
    """The candidates are a, b, c and <unk>. From left to right, the end is a fifth."""
    expected = {"perplexity": 4, "perplexity_no_oov": 4, "top1": 0.25, "top10": 1}
    assert slot_figures("uniform") == pytest.approx(expected)
    assert slot_figures(Even) == pytest.approx(expected | {"chain_perplexity": 5})


def test_a_second_word_with_no_score_is_refused():
    class Skipping(StandIn):
        def word_scores(self, texts, uncorrected):
            return [WordScores(np.array([-1, np.nan, -1]), np.zeros(3, bool))]

    with pytest.raises(ModelError, match="not all log-probabilities"):
        pretrained_scorer(Skipping()).word_scores([Item("We row home")], uncorrected=True)
