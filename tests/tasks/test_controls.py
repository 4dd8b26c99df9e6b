"""What the task `human` controls for, and which values it takes for data."""

import numpy as np
import pandas as pd
import pytest

from lmcompare.errors import InputError
from lmcompare.stimuli.controls import zipf_frequencies
from tests.spreadsheets import table_of
from tests.support import CORPORA, figures, loaded, write


@pytest.fixture
def times():
    frame = pd.read_csv(CORPORA / "reading-times.csv").rename(columns={"made_up_rt": "rt"})
    return frame.assign(block=np.random.RandomState(0).randint(3, size=len(frame)))


@pytest.fixture
def task(tmp_path):
    def load(frame, settings="", **text):
        frame.to_csv(tmp_path / "a.csv", index=False)
        return loaded(
            f"human:path={tmp_path / 'a.csv'},word_field=word,item_field=item,"
            f"measures=rt{settings}",
            **text,
        )

    return load


def gain(task, model):
    return figures(task, model)["delta_log_likelihood", "rt"].value


def test_controls_add_to_the_defaults(task, times, harbour):
    model = harbour("kn2")
    frequencies = zipf_frequencies(times.word.tolist(), "en", "")
    spelt_out = times.assign(letters=times.word.str.len(), zipf=times.word.map(frequencies))
    expected = gain(
        task(spelt_out, ",only_controls=letters+position+zipf+punctuation+block"), model
    )
    assert gain(task(times, ",controls=block"), model) == pytest.approx(expected)
    assert gain(task(spelt_out, ",controls=block+Block+letters"), model) == pytest.approx(
        expected, abs=1e-5
    )
    assert gain(task(times, ",only_controls=block"), model) > 2 * expected


def test_the_formula_names_a_column_that_is_fitted_beside_our_control_of_that_name(task, times):
    formulas = task(times.assign(frequency=times.block), ",controls=frequency").items.listings[0]
    assert (
        formulas.rows[0][1] == "rt ~ length + position + frequency + punctuation + input_frequency"
    )


def test_times_of_zero_need_a_decision(task, times, harbour):
    skipped = times.index % 3 == 0
    with_zeros = times.assign(rt=times.rt.mask(skipped, 0))
    with pytest.raises(
        InputError, match=r"a\.csv:5: 'rt' looks like milliseconds.*zeros missing.*zeros keep"
    ):
        task(with_zeros)
    without = task(times.assign(rt=times.rt.mask(skipped))).items.fingerprint
    assert task(with_zeros, ",zeros=missing").items.fingerprint == without
    assert task(with_zeros, ",zeros=keep").items.fingerprint != without


@pytest.mark.parametrize("values", [[0, 0.25, 1], [0, 90, 100], [0, 1, 2], [-300, 0, 250]])
def test_cloze_counts_and_amplitudes_are_not_asked_about(task, times, values):
    summary = task(times.assign(rt=np.resize(values, len(times)))).items.summary
    assert summary == "177 words in 25 clusters"


@pytest.mark.parametrize(
    ("language", "word"),
    [("no", "ikke"), ("hr", "ali"), ("sr", "али"), ("bs", "ali"), ("tl", "ang")],
)
def test_languages_that_wordfreq_lists_under_other_codes(language, word):
    assert zipf_frequencies([word], language, "")[word] > 5


def test_a_two_sided_model_has_no_row_without_the_text_after_a_target(tmp_path, times, harbour):
    before = times.groupby("item").word.transform(lambda words: (words + " ").cumsum().shift())
    times.assign(before=before).to_csv(tmp_path / "a.csv")
    task = loaded(
        f"human:path={tmp_path / 'a.csv'},word_field=word,context_field=before,measures=rt"
    )
    assert "after_field=" in task.unable(harbour("kn2-both").scorer())
    assert task.unable(harbour("kn2").scorer()) is None


def test_spillover_has_a_limit(task, times):
    with pytest.raises(InputError, match=r"spillover: .*10"):
        task(times, ",spillover=11")


def numbers(tmp_path, delimiter, cells):
    path = write(
        tmp_path / "a.csv", [f"w{delimiter}rt", *(f"a{delimiter}{cell}" for cell in cells)]
    )
    return table_of(path, {"rt": ""}).numbers("rt")


def test_missing_values_as_other_programs_write_them(tmp_path):
    assert np.isnan(numbers(tmp_path, ",", ["NaN", "nan", "N/A", "#N/A", ".", "NA"])).all()


def test_decimal_commas_between_tabs(tmp_path):
    assert numbers(tmp_path, "\t", ["312,5", "1,234", "280"]).tolist() == [312.5, 1.234, 280]


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_a_comma_among_whole_numbers_may_mark_thousands(tmp_path, delimiter):
    with pytest.raises(
        InputError, match=r"a\.csv:3: .*'1,105', which may be a decimal or mark thousands"
    ):
        numbers(tmp_path, delimiter, ["312", "1,105", "280"])
