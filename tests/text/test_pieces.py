"""Pieces must spell every token, and a text in pieces must stay in step with what was typed."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.text.items import items_of
from lmcompare.text.pieces import PieceCutter
from lmcompare.text.vocabulary import Vocabulary
from tests.support import CORPORA, write

HARBOUR = (CORPORA / "harbour.txt").read_text(encoding="utf-8")
AWKWARD = ["a▁b", "▁", "▁▁", "<0x41>", "x<unk>", "n't", "▅", "日本", "ﬁn", "größer", "a\0b"]
COUNTS = Counter(HARBOUR.lower().split()) + Counter(AWKWARD * 50)
VOCABULARY = Vocabulary.of_pieces(COUNTS, 600)

tokens = st.text(st.characters(exclude_categories=()), min_size=1, max_size=12).filter(
    lambda token: token.split() == [token]
)


def spelt(pieces):
    """Join a token's pieces, with no help from SentencePiece."""
    letters = b""
    for piece in pieces:
        byte = re.fullmatch("<0x(..)>", piece)
        letters += bytes.fromhex(byte[1]) if byte else piece.removesuffix("▁").encode()
    return letters.decode(errors="surrogatepass")


@settings(max_examples=300)
@given(tokens | st.lists(st.sampled_from([*AWKWARD, "the"]), min_size=1).map("".join))
@example("\ud800")
@example("\ufffd")
def test_any_tokens_pieces_spell_it_again_and_only_the_last_ends_it(token):
    pieces = VOCABULARY.cutter.cut(token)
    assert spelt(pieces) == token
    ids = VOCABULARY.encode(pieces)
    assert VOCABULARY.unk not in ids
    assert VOCABULARY.ends_token[ids].tolist() == [False] * (len(ids) - 1) + [True]


@given(st.dictionaries(tokens, st.integers(1, 9), max_size=30))
def test_pieces_can_be_learned_from_any_text(counts):
    cutter = PieceCutter.learn(counts, 300)
    assert len(set(cutter.spellings)) == len(cutter.spellings) <= 300
    for token in counts:
        assert spelt(cutter.cut(token)) == token


def test_frequent_tokens_and_a_literal_unk_are_one_piece():
    cut = VOCABULARY.cutter.cut
    assert [cut("the"), cut("n't"), cut("<unk>")] == [["the▁"], ["n't▁"], ["<unk>"]]
    assert len(VOCABULARY) == 600


def test_a_script_with_more_characters_than_pieces_spells_the_rarest_in_bytes():
    counts = {chr(0x4E00 + number): 2000 - number for number in range(1000)}
    cut = PieceCutter.learn(counts, 300).cut
    assert cut("一") == ["一▁"]
    assert len(cut(chr(0x4E00 + 999))) == 4


def test_the_order_of_the_counts_changes_nothing():
    assert Vocabulary.of_pieces(dict(reversed(COUNTS.items())), 600) == VOCABULARY


def dataset(tmp_path, test_lines, **vocabulary):
    test = write(tmp_path / "test.txt", test_lines)
    return load_dataset(DataSettings(train=CORPORA / "harbour.txt", test=test, **vocabulary))


def test_the_test_text_has_no_say_in_the_pieces(tmp_path):
    one = dataset(tmp_path, ["Zebras zigzag."] * 200, pieces=500)
    other = dataset(tmp_path, ["Quokkas quarrel."] * 200, pieces=500)
    assert one.train.vocabulary == other.train.vocabulary
    assert one.train.fingerprint == other.train.fingerprint


def test_a_text_in_pieces_keeps_its_tokens_and_what_was_typed(tmp_path):
    lines = ["“Überzeugung…” isn’t _their_ 日本 word.", "İt rained."]
    whole = dataset(tmp_path, lines, vocab_size="all")
    cut = dataset(tmp_path, lines, pieces=400)
    assert cut.train.token_count == len(whole.train.tokens) < len(cut.train.tokens)
    assert items_of(cut.test, own_tokens=True) == items_of(whole.test, own_tokens=True)
    expected = [
        piece for word in whole.train.words() for piece in cut.train.vocabulary.cutter.cut(word)
    ]
    assert cut.train.words() == expected
    assert cut.train.counts().tolist() == list(cut.train.vocabulary.counts)

    first = cut.test[:1].typed
    assert all(one[1] <= following[0] for one, following in pairwise(first.spans))
    shown = "".join(first.sentences[0][start:stop] for start, stop in first.spans)
    assert shown == first.sentences[0].replace(" ", "")


@pytest.mark.parametrize("letters", [682, 683, 1000])
def test_a_sentence_that_is_too_long_in_pieces_is_cut_and_loses_none(tmp_path, letters):
    line = "ก" * letters + "é"  # each letter is three bytes, and the last is two
    train = write(tmp_path / "train.txt", ["a b", line, "b a"])
    test = write(tmp_path / "test.txt", [line.replace("ก", "ข")])
    data = load_dataset(DataSettings(train=train, test=test, tokenized=True, pieces=300))
    assert data.test.lengths.tolist() == [2048, 3 * letters + 3 - 2048]
    assert all(item.text for item in items_of(data.test, own_tokens=True))
    assert len(data.hashes) == len(data.train)
    assert any("more than 2,048 pieces" in note for note in data.notes)
    assert any("too small for 300 pieces" in note for note in data.notes)
    assert np.all(data.train.lengths <= 2048)
