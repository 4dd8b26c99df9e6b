"""From readers' rows to coefficients, against literal pandas, statsmodels and R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from wordfreq import zipf_frequency

from lmcompare.errors import InputError
from lmcompare.text.word_scores import WordScores
from tests.support import CORPORA, loaded

SAMPLE = pd.read_csv(CORPORA / "reading-times.csv").rename(columns={"made_up_rt": "rt"})
BY_WORD = {"word_field": "word", "item_field": "item", "order_field": "position"}


def bits(word):
    """A made-up model's surprisal."""
    return sum(map(ord, word)) % 13 + 1.0


def human(table, language=None, **settings):
    task = {"name": "human", "path": table, "measures": "rt", **BY_WORD, **settings}
    return loaded(task, keep_repeats=True, **({"language": language} if language else {}))


def analysed(task):
    """Return the table of words, the coefficients, and each metric's statistics."""
    scores = []
    for item in task.words.items:
        own = np.array([bits(word) for word in item.text.split()])
        scores.append(WordScores(-own * np.log(2), own < 0))
    analysis = task.analyse(task.words.scored(scores))
    words = task.items.own_rows.assign(**analysis.columns).reset_index(drop=True)
    findings = analysis.findings
    terms = pd.DataFrame(findings.coefficients + findings.total_slopes).set_index("term")
    return words, terms, analysis.statistics


def readers(count=4):
    """The sample's items joined into stories of five sentences, as several people read them."""
    stories = SAMPLE[["item", "word", "rt"]].assign(
        item=(SAMPLE["item"] - 1) // 5, sentence=SAMPLE["item"]
    )
    stories["position"] = stories.groupby("item").cumcount() + 1
    table = pd.concat([stories.assign(reader=one) for one in range(count)], ignore_index=True)
    random = np.random.RandomState(0)
    table["rt"] = (table.rt * random.lognormal(0, 0.3, len(table))).round()
    return table.assign(email="someone@example.org", trial=random.randint(1, 50, len(table)))


def test_the_whole_analysis_is_that_of_literal_code():
    table = readers()
    settings = {"exclude": ["first", "last", "punctuation"], "range": [180, 450], "log": True}
    task = human(table, spillover=2, controls=["sentence_position", "trial"], **settings)
    words, terms, _ = analysed(task)

    keys = ["item", "position", "sentence", "word"]
    in_range = table[table.rt.between(180, 450)]
    means = in_range.assign(rt=np.log(in_range.rt)).groupby(keys)[["rt", "trial"]].mean()
    literal = table.groupby(keys).trial.mean().to_frame("of_all").join(means).reset_index()
    literal["length"] = literal.word.str.len()
    literal["frequency"] = [zipf_frequency(word, "en") for word in literal.word]
    literal["punctuation"] = 1 - literal.word.str.isalpha()
    literal["surprisal"] = literal.word.map(bits)
    literal["sentence_position"] = literal.groupby("sentence").cumcount() + 1
    predictors = ["length", "position", "frequency", "sentence_position", "trial", "surprisal"]
    for lag in (1, 2):
        for name in ("length", "frequency", "punctuation", "trial", "surprisal"):
            source = "of_all" if name == "trial" else name
            literal[f"{name}_lag{lag}"] = literal.groupby("item")[source].shift(lag)
            predictors.append(f"{name}_lag{lag}")
    is_inside = (literal.sentence_position > 1) & literal.sentence.duplicated(keep="last")
    is_used = is_inside & (literal.punctuation == 0) & (literal.position > 3) & literal.rt.notna()
    predictors = [name for name in predictors if literal[name][is_used].nunique() > 1]
    params = smf.ols(f"rt ~ {' + '.join(predictors)}", literal[is_used]).fit().params

    expected = params.rename({"Intercept": "(Intercept)"}).to_dict()
    expected["total_slope"] = params.filter(like="surprisal").sum()
    assert terms.value.to_dict() == pytest.approx(expected, rel=1e-6)
    assert "punctuation_lag2" in expected
    assert words.used_rt.tolist() == is_used.astype(int).tolist()
    ours = {"item", "cluster", "fold", "word", "rt", "used_rt", "unknown"}
    assert set(words) == ours | set(predictors)
    assert words.groupby(literal.sentence).cluster.nunique().eq(1).all()
    assert words.cluster.nunique() == 25


def test_the_coefficients_and_their_errors_are_those_of_r():
    """R 4.2.2, sandwich 3.0-2: vcovCL(fit, cluster = ~cluster, type = "HC3", cadjust = FALSE)."""
    _, terms, _ = analysed(human(SAMPLE, spillover=1))
    from_r = {
        "(Intercept)": (335.5570134, 23.22179963),
        "length": (8.060907266, 1.796314966),
        "position": (0.1582150886, 1.338180454),
        "frequency": (-10.71314252, 1.877071199),
        "punctuation": (-8.902905211, 7.278762899),
        "length_lag1": (-0.3840538, 1.711935801),
        "frequency_lag1": (-3.329415108, 1.768735811),
        "surprisal": (0.2248363065, 0.51848012),
        "surprisal_lag1": (0.4274987817, 0.5742104293),
        "total_slope": (0.6523350882, 0.8091205728),
    }
    assert terms.index.tolist() == list(from_r)
    assert terms[["value", "se"]].to_numpy() == pytest.approx(
        np.array(list(from_r.values())), rel=1e-7
    )


def test_the_order_of_rows_changes_nothing():
    table = readers()
    tasks = [human(rows, spillover=1) for rows in (table, table.sample(frac=1, random_state=0))]
    first, second = (analysed(task)[2] for task in tasks)
    for name, values in first.items():
        assert second[name] == pytest.approx(values)
    assert tasks[0].items.fingerprint == tasks[1].items.fingerprint


def test_identical_rows_are_readers_and_each_counts():
    table = pd.concat([SAMPLE, SAMPLE, SAMPLE.assign(rt=SAMPLE.rt + 30)])
    words, _, _ = analysed(human(table))
    assert words.rt.to_numpy() == pytest.approx(SAMPLE.rt.to_numpy() + 10, nan_ok=True)


def two_conditions():
    other = SAMPLE.assign(condition="b", word=SAMPLE.word.mask(SAMPLE.position == 3, "never"))
    return pd.concat([SAMPLE.assign(condition="a"), other], ignore_index=True)


@pytest.mark.parametrize("columns", [["item", "condition"], ["reader", "item", "condition"]])
def test_the_conditions_of_an_item_share_a_cluster(columns):
    table = pd.concat([two_conditions().assign(reader=name) for name in ("ann", "bo")])
    words, _, _ = analysed(human(table, item_field=columns))
    assert set(words["item"]) == {f"{item} | {one}" for item in range(1, 26) for one in "ab"}
    assert words.groupby("cluster")["item"].nunique().tolist() == [2] * 25
    assert words.groupby(words["item"].str[:-4]).cluster.nunique().eq(1).all()


def test_item_columns_in_the_wrong_order_are_refused_with_the_right_one():
    with pytest.raises(InputError, match=r"'condition' comes first.*--item-field item condition$"):
        human(two_conditions(), item_field=["condition", "item"])
    assert human(two_conditions(), item_field=["item", "condition"]).items.layout.independent == 25


def test_targets_with_nothing_after_them_share_their_sentences_cluster():
    before = SAMPLE.groupby("item").word.transform(lambda own: (own + " ").cumsum().shift())
    table = SAMPLE.assign(before=before).dropna(subset="before")
    shape = {"item_field": None, "order_field": None, "context_field": "before"}
    words, _, _ = analysed(human(table, exclude="last", **shape))
    assert words.cluster.nunique() == 25
    assert (
        words.used_rt.tolist()
        == (table["item"].duplicated(keep="last") & table.rt.notna()).tolist()
    )


def test_whole_sentences_are_given_the_surprisal_that_was_fitted():
    by_version = two_conditions().groupby(["item", "condition"], as_index=False)
    table = by_version.agg(text=("word", " ".join), rt=("rt", "sum"))
    words, terms, _ = analysed(human(table, word_field=None, order_field=None))
    assert words.word.tolist() == table.text.tolist()
    assert words.surprisal.tolist() == [sum(map(bits, text.split()[1:])) for text in table.text]
    assert words.cluster.nunique() == 25
    refitted = smf.ols("rt ~ length + frequency + surprisal", words).fit().params
    assert terms.value[:-1].tolist() == pytest.approx(refitted.tolist())


def test_a_control_that_differs_between_readers_follows_each_measures_rows():
    table = readers().assign(gaze=lambda rows: rows.rt.where(rows.reader < 2))
    words, both, _ = analysed(human(table, measures=["rt", "gaze"], controls="trial"))
    _, alone, _ = analysed(human(table, measures="gaze", controls="trial"))
    assert both[both.measure == "gaze"].value.tolist() == pytest.approx(alone.value.tolist())
    assert {"trial_rt", "trial_gaze"} < set(words)


def test_columns_with_names_of_ours_are_renamed():
    table = SAMPLE.assign(cluster=SAMPLE.rt, surprisal=SAMPLE.made_up_cloze)
    words, terms, _ = analysed(human(table, measures="cluster", controls="surprisal"))
    assert {"input_cluster", "used_input_cluster", "input_surprisal"} < set(words)
    assert terms.index[-3:].tolist() == ["input_surprisal", "surprisal", "total_slope"]


def test_the_flag_for_zeros_holds_for_every_measure():
    table = SAMPLE.assign(rt=SAMPLE.rt.mask(SAMPLE.index % 5 == 2, 0))
    task = human(table.assign(seconds=table.rt / 1000), measures=["rt", "seconds"], zeros="missing")
    words, _, _ = analysed(task)
    assert words.used_seconds.tolist() == words.used_rt.tolist()
    assert words.seconds.min() > 0


def with_reading(value):
    table = readers()
    table.loc[9, "rt"] = value
    return table


@pytest.mark.parametrize(
    ("value", "settings", "message", "advice"),
    [
        (45_000, {}, r":9: .* 45000, holds \d+% .*--range LOW HIGH", {"range": [50, 3000]}),
        (0, {"log": True}, r":9: 'rt' is 0 .*no logarithm.*--zeros missing", {"zeros": "missing"}),
        (-4, {"log": True}, r":9: 'rt' is -4 .*--range LOW HIGH", {"range": [50, 3000]}),
        (0, {}, r":9: .*milliseconds.*--zeros missing", {"zeros": "missing"}),
        (0, {}, r":9: .*milliseconds", {"range": [50, 3000]}),
        (0, {"range": [0.1, 3]}, r"--range 0.1 3 leaves no .*from 0 to", {"range": [50, 3000]}),
        (0, {"range": [3000, 50]}, r"lowest .*then the highest", {"range": [50, 3000]}),
        (0, {"range": [50]}, r"lowest .*then the highest", {"range": [50, 3000]}),
    ],
)
def test_a_bad_reading_is_refused_and_the_advice_drops_it(value, settings, message, advice):
    with pytest.raises(InputError, match=message):
        human(with_reading(value), **settings)
    followed = human(with_reading(value), **settings | advice)
    without = human(with_reading(np.nan), log=settings.get("log", False))
    assert followed.items.fingerprint == without.items.fingerprint


def test_a_pause_on_a_word_that_is_excluded_is_no_fault():
    table = readers()
    table.loc[table.word.str.endswith(".").idxmax(), "rt"] = 45_000
    expected = human(readers(), exclude="last").items.fingerprint
    assert human(table, exclude="last").items.fingerprint == expected


def test_too_few_clusters_are_refused():
    with pytest.raises(InputError, match=r"'rt' and every term make 4 clusters.*need 5"):
        human(SAMPLE[SAMPLE["item"] < 5])
    assert human(SAMPLE[SAMPLE["item"] < 6]).items.layout.independent == 5


def test_french_is_refused_until_it_is_named_and_then_gets_its_own_frequencies():
    subjects = ["Le boulanger", "Ma voisine", "Notre facteur", "Cette femme", "Son cousin"]
    endings = ["traverse la place chaque matin.", "attend toujours devant la gare."]
    texts = [f"{subject} {ending}" for subject in subjects for ending in endings]
    table = pd.Series(texts).str.split().explode().rename_axis("item").reset_index(name="word")
    table["rt"] = np.random.RandomState(0).randint(200, 400, len(table))
    with pytest.raises(InputError, match=r"do not look like English.*--language fr$"):
        human(table, order_field=None)
    words, _, _ = analysed(human(table, language="fr", order_field=None))
    assert words.frequency.tolist() == [zipf_frequency(word, "fr") for word in table.word]
