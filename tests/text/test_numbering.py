import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.corpus import reading
from lmcompare.corpus.builder import for_scoring
from lmcompare.corpus.segments import Segment
from lmcompare.text import encoded
from lmcompare.text.items import FileToken
from lmcompare.text.numbering import Numbering
from lmcompare.text.tokenizer import Tokenizer
from tests.support import markov_lines, text_of, write

sentences = st.lists(st.text("aAb'é中.\ud800 \t\x0c\xa0", max_size=12), max_size=6)


@given(st.lists(sentences, max_size=3), st.booleans())
def test_batches_equal_tokenising_each_sentence(batches, tokenized):
    tokenizer, numbering, ids = Tokenizer(tokenized), Numbering(), {}
    for batch in batches:
        expected = [
            [ids.setdefault(token, len(ids)) for token in tokenizer.tokens(sentence)]
            for sentence in batch
        ]
        tokens, stops = numbering.encode(batch, tokenizer)
        assert [part.tolist() for part in np.split(tokens, stops)] == [*expected, []]
    assert numbering.ids == ids


def test_words_that_share_a_bucket_or_a_beginning_stay_apart():
    words = [f"{number:x}" for number in range(60_000, 0, -1)]
    tokens, _ = Numbering().encode([" ".join(words)] * 2, Tokenizer(tokenized=True))
    assert tokens.tolist() == 2 * list(range(len(words)))


@pytest.mark.parametrize("characters", [0, 40, 10**6])
def test_batches_leave_no_trace(characters, monkeypatch):
    monkeypatch.setattr("lmcompare.corpus.builder._BATCH_CHARACTERS", characters)
    builder = reading.TextBuilder(Tokenizer(), keep_typed=True)
    builder.add_document("prose", [Segment("It isn't  far. We   go.", 1)], "wrapped")
    tokens = [
        tuple(FileToken(word, word) for word in line.split()) for line in ("It isn't", "far.")
    ]
    builder.add_document(
        "tokens",
        [Segment(" ".join(form for form, _ in own), 1, tokens=own) for own in tokens],
        "wrapped",
    )
    text = for_scoring(builder.text(), Tokenizer())
    assert text.words() == ["it", "is", "n't", "far", ".", "we", "go", ".", "it", "isn't", "far."]
    assert (text.offsets.tolist(), text.documents.tolist()) == ([0, 5, 8, 10, 11], [0, 2, 4])
    assert text.typed.sentences.tolist() == ["It isn't far.", "We go.", "It isn't", "far."]


def test_sentences_are_taken_in_pieces(monkeypatch):
    monkeypatch.setattr(encoded, "_RUNS_AT_ONCE", 7)
    text, order = text_of(markov_lines(30, 1)), np.random.RandomState(0).permutation(30)
    assert [taken.tolist() for taken in text.take(order, text.documents)] == [
        text[int(i)].tolist() for i in order
    ]


def test_the_cache_keeps_what_was_typed(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_CACHE_FROM_BYTES", 0)
    path = write(tmp_path / "a.txt", ["Café  isn’t open. Ünter it", "goes."])
    for _ in ("read", "from the cache"):
        text = reading.TextReader(Tokenizer()).files([path], keep_typed=True)
        last_first = for_scoring(text[::-1], Tokenizer())
        assert last_first.typed.sentences.tolist() == ["Ünter it goes.", "Café isn’t open."]
        assert not last_first.labels
        monkeypatch.setattr(reading, "TextBuilder", None)
