import hashlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.corpus import clause_language
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.corpus.splits import sample_passages
from lmcompare.errors import InputError
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS
from lmcompare.text.vocabulary import Vocabulary
from tests.support import text_of, write


def numbered(tmp_path, documents, sentences, **settings):
    lines = [
        line for d in range(documents) for line in [*(f"d{d} s{s}" for s in range(sentences)), ""]
    ]
    return load_dataset(
        DataSettings(corpus=write(tmp_path / "a.txt", lines), tokenized=True, **settings)
    )


def test_vocabulary_breaks_ties_by_code_point_and_ranks_unk_by_its_count():
    counts = {"b": 2, "a": 2, "Z": 2, "c": 5, "<unk>": 1}
    assert Vocabulary.from_counts(counts, 3).words == ("c", "<unk>", "Z", "a")
    assert Vocabulary.from_counts(counts, 99, ["new"]).words == ("c", "Z", "a", "b", "<unk>", "new")


def test_whole_documents_are_held_out(tmp_path):
    required = write(tmp_path / "words.txt", [f"d{d}" for d in range(40)])
    dataset = numbered(tmp_path, 40, 3, vocab=required)
    assert set(dataset.test.words()[::2]) == {"d10", "d30"}
    assert set(dataset.dev.words()[::2]) == {"d5", "d25"}
    assert len(dataset.train) == 36 * 3


def test_the_vocabulary_comes_from_training_text_alone(tmp_path):
    assert set(numbered(tmp_path, 40, 3).test.words()[::2]) == {"<unk>"}


def test_documents_are_shuffled_by_the_seed_with_their_sentences_in_order(tmp_path):
    dataset = numbered(tmp_path, 20, 3)
    first, again, other = (dataset.ordered(seed).words() for seed in (0, 0, 1))
    assert first == again != other
    assert first[1::2] == ["s0", "s1", "s2"] * 18
    assert sorted(first) == sorted(dataset.train.words())


def test_one_long_document_is_cut_into_contiguous_passages(tmp_path):
    dataset = numbered(
        tmp_path, 1, 100, vocab=write(tmp_path / "words.txt", [f"s{s}" for s in range(100)])
    )
    assert dataset.test.words()[1::2] == [f"s{s}" for s in range(50, 55)]
    assert "passages" in dataset.notes[0]


def test_given_training_text_keeps_its_order_and_its_duplicates(tmp_path):
    train, test = (
        write(tmp_path / "a", ["b x", "", "a y", "", "b x", "a y"]),
        write(tmp_path / "b", ["a y", "a z"]),
    )
    dataset = load_dataset(DataSettings(train=train, test=test, tokenized=True, vocab_size=2))
    assert dataset.ordered(0).words()[::2] == ["b", "a", "b", "a"]
    # "a z" and "a y" both become "a <unk>", but only one of them is a repeat.
    assert dataset.test_sentences_in_train == 1


def test_the_test_text_cannot_also_be_the_development_text(tmp_path):
    path = write(tmp_path / "a", ["a b"])
    with pytest.raises(InputError, match="both --dev and --test"):
        load_dataset(DataSettings(train=path, dev=path, test=path))


def test_a_huge_line_is_cut_and_loses_no_slot(tmp_path):
    path = write(tmp_path / "a", ["x y", "a b " * 50_000])
    dataset = load_dataset(
        DataSettings(train=write(tmp_path / "b", ["c"]), test=path, tokenized=True)
    )
    assert len(dataset.test.tokens) == 100_002
    assert dataset.test.lengths.max() == MAX_SENTENCE_TOKENS
    assert "100,000" in dataset.notes[0]


@given(st.integers(1, 500), st.integers(0, 9))
def test_a_sample_is_whole_passages_in_order(wanted, seed):
    sample = sample_passages(text_of([str(i) for i in range(501)]), wanted, seed)
    numbers = np.array(sample.words(), int)
    assert len(numbers) == wanted
    assert (np.diff(numbers) > 0).all()
    assert all(
        (np.diff(passage) == 1).all() for passage in np.split(numbers, sample.documents[1:-1])
    )


def test_sotu_has_the_designed_split():
    dataset = load_dataset(DataSettings())
    assert [len(text.documents) - 1 for text in (dataset.train, dataset.dev, dataset.test)] == [
        224,
        13,
        12,
    ]
    assert len(dataset.train.vocabulary) == 1001


def test_the_clause_language_is_the_papers():
    sentences = clause_language.sentences()
    lines = "".join(sorted(" ".join(sentence.words) + "\n" for sentence in sentences))
    digest = "e037630f0d8831e8d02872c1aebc9a656c5d47d2c41fe2df7ac056e290c99a64"
    assert hashlib.sha256(lines.encode()).hexdigest() == digest
    assert len({sentence.acts for sentence in sentences}) == 388
    counts = [12, 20, 20, 24, 24, 28, 24, 24, 28, 20, 24, 24, 24, 28, 20, 24, 20]
    assert list(Counter(sentence.template for sentence in sentences).values()) == counts


def test_the_clause_language_is_split_within_templates():
    dataset = load_dataset(DataSettings(corpus="clauses"))
    parts = dataset.train, dataset.dev, dataset.test
    assert [len(part) / 388 for part in parts] == pytest.approx([0.7, 0.1, 0.2], abs=0.02)
    assert all(set(part.labels["template"]) == set(range(1, 18)) for part in parts)
    assert dataset.test_sentences_in_train == 0


def test_development_text_can_take_the_test_texts_place(tmp_path):
    names = write(tmp_path / "words.txt", ["d5 d10"])
    tuning = numbered(tmp_path, 20, 2, evaluate_on="dev", vocab=names)
    assert tuning.test.words() == ["d5", "s0", "d5", "s1"]
    assert tuning.dev is None


@pytest.mark.parametrize("copied", ["train", "test"])
def test_development_text_may_not_be_a_copy(tmp_path, copied):
    lines = {"train": "a b", "test": "b a", "dev": {"train": "a b", "test": "b a"}[copied]}
    with pytest.raises(InputError, match=f"--dev is .*{copied}"):
        load_dataset(
            DataSettings(**{part: write(tmp_path / part, [line]) for part, line in lines.items()})
        )


def test_further_seeds_reorder_one_long_document(tmp_path):
    path = write(tmp_path / "a.txt", [f"s{number}" for number in range(50)])
    dataset = load_dataset(
        DataSettings(train=path, test=write(tmp_path / "b", ["c"]), tokenized=True)
    )
    first, second = (dataset.ordered(seed).words() for seed in (0, 1))
    assert first == path.read_text(encoding="utf-8").split() != second
    assert sorted(first) == sorted(second)
