import gzip

import numpy as np
import pytest
from scipy.special import log_softmax

import lmcompare
from lmcompare.errors import InputError
from lmcompare.models.ngram import imported
from lmcompare.models.ngram.arpa_reader import read_arpa
from lmcompare.models.ngram.arpa_writer import write_arpa
from tests.support import markov_texts, text_of, trained, write

# "a b c" is listed without its suffix "b c", as pruning can leave it.
ARPA = """\\data\\
ngram 1=6
ngram 2=2
ngram 3=1

\\1-grams:
-99\t<s>\t-0.2
-1\t</s>
-0.5\ta\t-0.3
-0.7\tb\t0.05
-0.9\tc
-1.2\t<unk>

\\2-grams:
-0.3\t<s> a
-0.2\ta b\t-0.6

\\3-grams:
-0.1\ta b c

\\end\\
"""
TEXT = text_of("a b c / b c a")


def load(tmp_path, content, name="m.arpa", text=TEXT):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return trained(f"arpa:path={tmp_path / name}", text)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.arpa", ARPA),
        ("m.arpa", "\ufeff" + ARPA.replace("\n", "\r\n")),
        ("m.arpa", ARPA.replace("\t", "  ")),
        ("m.arpa", "Made by hand.\n\n" + ARPA.replace("-99", "-inf")),
        ("m.ARPA.gz", gzip.compress(ARPA.encode(), mtime=0)),
    ],
)
def test_back_off_by_hand_however_the_file_is_saved(tmp_path, name, content):
    expected = [-0.3, -0.2, -0.1, -1, -0.2 - 0.7, 0.05 - 0.9, -0.5, -0.3 - 1]
    np.testing.assert_allclose(
        load(tmp_path, content, name).chain_log_probs(TEXT) / np.log(10), expected, atol=1e-5
    )


def test_vocabularies_that_differ(tmp_path):
    """The file's <unk> is split between d and our <unk>, which also takes c."""
    text = text_of("d a b")
    model, unk = load(tmp_path, ARPA, text=text), 10**-1.2
    expected = {"a": 10**-0.5, "b": 10**-0.7, "d": unk / 2, "<unk>": unk / 2 + 10**-0.9}
    after_d = log_softmax(np.log([expected[word] for word in text.vocabulary.words]))
    np.testing.assert_allclose(model.log_probs(text)[1], after_d, atol=1e-5)
    assert "lacks 1 of our words (33.3%" in model.slot_notes(text)[0]


def test_a_missing_unk_is_as_likely_as_the_rarest_word(tmp_path):
    model = load(tmp_path, ARPA.replace("-1.2\t<unk>\n", "").replace("1=6", "1=5"))
    assert model.chain_log_probs(text_of("c zebra", TEXT.vocabulary))[1] == pytest.approx(
        -np.log(10)
    )
    assert "no <unk>" in model.warnings()[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARPA[: ARPA.index("-0.2\ta b")], r":15: the file is cut short"),
        (ARPA.replace("\\end\\\n", ""), r":20: expected \\end\\, but the file is cut short"),
        (ARPA.replace("-0.7", "0.7"), r":10: the log-probability 0.7 is positive"),
        (ARPA.replace("-0.7", "nan"), r":10: .*not a finite number"),
        (ARPA.replace("<s> a", "<s> z"), r":15: the word 'z' is not among"),
        (ARPA.replace("2=2", "2=3"), r":18: the section ends after 2"),
        (
            b"mmap lm http://kheafield.com/code format version 5\n\0\0",
            ": this is a KenLM binary; give the ARPA file",
        ),
        ("iARPA\n\n" + ARPA, ":1: this is IRSTLM's iARPA .*compile-lm --text=yes"),
        ("qARPA 3 256 256 256\n" + ARPA, ":1: this is IRSTLM's qARPA .*compile-lm --text=yes"),
        (
            ARPA.replace("-0.7", "-0,7"),
            ":10: the log-probability '-0,7' is not a number; .*decimal points",
        ),
        (ARPA.replace("0.05", "b"), ":10: the back-off weight 'b' is not a number$"),
        pytest.param(ARPA.replace("2=2", "2=" + "2" * 5000), ":3: expected", id="huge count"),
        ("plain words", ": not an ARPA file"),
    ],
)
def test_bad_files(tmp_path, content, message):
    with pytest.raises(InputError, match=r"m\.arpa" + message):
        load(tmp_path, content)


@pytest.mark.parametrize("name", ["kn1", "gt3", "kn4-both", "gt6-both"])
def test_an_exported_model_comes_back_the_same(name, tmp_path, monkeypatch):
    monkeypatch.setattr(imported, "_SCORES_AT_ONCE", 1)  # so that sentences are scored in pieces
    train, test = markov_texts(longest=40)
    model = trained(name, train)
    with (tmp_path / "m.arpa").open("wb") as stream:
        write_arpa(model.table, model.words_, stream)
    back = trained(f"arpa:path={tmp_path / 'm.arpa'},two_sided={name.endswith('both')}", train)
    np.testing.assert_allclose(back.log_probs(test), model.log_probs(test), atol=2e-5)
    np.testing.assert_allclose(
        back.checked_chain_log_probs(test)[0], model.chain_log_probs(test), atol=2e-5
    )


def read(tmp_path, content):
    (tmp_path / "m.arpa").write_text(content, encoding="utf-8")
    return read_arpa(tmp_path / "m.arpa")


def test_back_off_weights_on_the_longest_ngrams_give_a_warning(tmp_path):
    assert (
        read(tmp_path, ARPA).warnings
        == read(tmp_path, ARPA.replace("a b c", "a b c\t0")).warnings
        == []
    )
    (warning,) = read(tmp_path, ARPA.replace("a b c", "a b c\t-0.3")).warnings
    assert "looks cut down" in warning
    assert "1 of its 3-grams" in warning


@pytest.mark.parametrize(
    ("unigram", "bigram"), [("<UNK>", "<UNK>"), ("<UNK>", "<unk>"), ("<unk>", "<UNK>")]
)
def test_either_spelling_of_unk(tmp_path, unigram, bigram):
    model = load(tmp_path, ARPA.replace("<unk>", unigram).replace("<s> a", f"<s> {bigram}"))
    assert model.chain_log_probs(text_of("zebra", TEXT.vocabulary))[0] == pytest.approx(
        -0.3 * np.log(10)
    )


def test_both_spellings_of_unk(tmp_path):
    content = ARPA.replace("1=6", "1=7").replace("-1.2\t<unk>", "-3\t<UNK>\n-1.2\t<unk>")
    assert "both <unk> and <UNK>" in read(tmp_path, content).warnings[0]
    unknown = load(tmp_path, content).chain_log_probs(text_of("c zebra", TEXT.vocabulary))[1]
    assert unknown == pytest.approx(-1.2 * np.log(10))


def test_probabilities_that_sum_to_more_than_one_are_refused(tmp_path):
    """After `a`: 10^-0.2 for b, and 10^0.1 times the rest of the unigrams, which sum to 0.605."""
    with pytest.raises(InputError, match=r"m\.arpa: .*sum to as much as 1\.39, not 1"):
        read(tmp_path, ARPA.replace("a\t-0.3", "a\t0.1"))
    with pytest.raises(InputError, match="sum to as much as"):
        read(tmp_path, ARPA.replace("-0.9\tc", "-0.1\tc"))


def test_the_words_that_a_run_lacks_are_summed_without_rounding(tmp_path):
    """Many small probabilities, added one by one to a large one in float32, lose their share."""
    rare = 30_000
    entries = ["-99\t<s>", "-1\t</s>", "-0.69897\tboat", "-0.69897\tbig"]
    entries += [f"{np.log10(0.5 / rare):.7f}\tw{number}" for number in range(rare)]
    lines = ["\\data\\", f"ngram 1={len(entries)}", "", "\\1-grams:", *entries, "", "\\end\\"]
    spec = f"arpa:path={write(tmp_path / 'wide.arpa', lines)}"
    small = lmcompare.train(spec, texts=["boat boat boat boat"], vocab_size=1)
    text = lmcompare.Text.from_words([["boat"] * 4], small.vocabulary)
    totals = np.exp(small.model.log_probs(text).astype(float)).sum(axis=1)
    np.testing.assert_allclose(totals, 1, atol=1e-5)
