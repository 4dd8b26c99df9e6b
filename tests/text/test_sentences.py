"""Where sentences end, what line breaks mean, and how words are cut for a model."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcompare
from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.repeats import spelt_sentences
from lmcompare.files.characters import clean
from lmcompare.text.tokenizer import Tokenizer
from tests.support import CORPORA, ROOT, write

SPEECH = ["Where is the boat", "I left it by the steps, Sam", "Well, it isn't there. Look", "Oh no"]


def split(text, **settings):
    return " | ".join(" ".join(words) for words in Tokenizer(**settings).sentences(text))


@pytest.mark.parametrize(
    "sentences",
    [
        "Tell 'em to wait. | The tide is out. | We were fishin' all day.",
        '"The tide is out. | We can walk," she said. | "Come on!" | He came.',
        "“Is it far?” he asked. | “No. | It is not.” | ‘Good.’",
        '"Is it far?" Mr. Lee asked. | "Stop!" I cried. | "Why?" | He did not know.',
        '"Oh! what a day. | Look."',
        "It sank (see p. 3) at noon. | (It was old. | Very old.) | Nobody minded.",
        "An open ( bracket. | It is never closed.",
        "I think I'll. | Then we went.",
        'is it far? | yes. | "why?" he asked.',
        "他说：“好。” | “不好。” | 他走了。",
    ],
)
def test_sentences_end_inside_quotations_and_at_no_apostrophe(sentences):
    gap = "" if "。" in sentences else " "
    assert split(sentences.replace(" | ", gap)) == sentences


def test_other_languages_quotation_marks():
    french = "« Il pleut. | Nous rentrons. » | Elle sortit."
    assert split(french.replace(" | ", " "), language="fr") == french
    german = "„Es regnet. | Kommst du?“ fragte er. | Sie ging."
    assert split(german.replace(" | ", " "), language="de") == german


def test_a_saved_model_keeps_its_own_sentences_and_italics():
    text = "Tell 'em to wait. The tide is _out_. We were fishin' all day."
    old = lmcompare.load(ROOT / "tests/stored/v2/kn3.model")
    assert set(old.score(text, as_typed=True).sentence_in_item) == {1}
    assert "_out_" in old.tokenizer.tokens(text)


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        ("It is _very_ far, _very far,_ _isn't_ it?", "it is very far , very far , is n't it ?"),
        ("a_b ___ _ __init__", "a_b ___ _ __init__"),
    ],
)
def test_italics_are_dropped(typed, tokens):
    assert Tokenizer().tokens(typed) == tokens.split()


@given(st.text(st.sampled_from("_ab'.,- \"?"), max_size=30))
def test_italics_lose_no_character_and_leave_no_empty_token(text):
    tokenizer = Tokenizer()
    tokens = [token for word in text.split() for token in tokenizer.split(word)]
    assert "".join(tokens) == "".join(text.split())
    assert all(map(tokenizer.spelling, tokens))


def read(path, **settings):
    reader = TextReader(Tokenizer(), **settings)
    return spelt_sentences(reader.files([path])), list(reader.line_breaks.values())


def test_a_file_of_lines_is_found_and_tokenised_as_prose(tmp_path):
    path = write(
        tmp_path / "talk.txt", [*SPEECH, "And then we all went down to the harbour to see it"]
    )
    sentences, chosen = read(path)
    assert (len(sentences), sentences[2]) == (5, "well , it is n't there . look")
    assert chosen == ["sentences"]
    assert read(path, lines=False) == (read(path, lines=False)[0], [])
    assert len(read(path, lines=False)[0]) == 2


def test_lines_of_one_length_with_no_punctuation(tmp_path):
    lines = [f"the cat saw dog {number}" for number in range(10, 40)]
    assert read(write(tmp_path / "a.txt", lines))[0] == lines


@pytest.mark.parametrize("width", [30, 50, 72, 110])
def test_wrapped_prose_is_never_taken_for_lines(tmp_path, width):
    paragraphs = (CORPORA / "harbour.txt").read_text(encoding="utf-8").split("\n\n")
    wrapped = [
        textwrap.fill(" ".join(text.split()), width, break_on_hyphens=False) for text in paragraphs
    ]
    path = write(tmp_path / "a.txt", ["\n\n".join(["A Title", *wrapped])])
    assert read(path) == (["a title", *read(CORPORA / "harbour.txt")[0]], ["wrapped"])
    assert len(read(path, lines=True)[0]) == sum(len(text.splitlines()) for text in wrapped) + 1


def test_headings_between_paragraphs_keep_their_sentences_apart(tmp_path):
    lines = ["Boats", "They float. Some sink. Most of them come home in the end."] * 3
    sentences, chosen = read(write(tmp_path / "a.txt", lines))
    assert (sentences[:3], chosen) == (["boats", "they float .", "some sink ."], ["paragraphs"])


def test_the_choice_is_said(cli, tmp_path):
    outcome = cli(
        "train", "kn2", "--corpus", write(tmp_path / "talk.txt", SPEECH * 3), "--out", "m"
    )
    assert "Read talk.txt as a sentence a line" in outcome.err
    assert "trained on 12 sentences" in outcome.out


def test_a_word_that_a_model_of_tokens_lacks_is_cut_as_prose():
    lines = ["we did n't go .", "they did n't stay , etc.", "we go ."] * 2
    model = lmcompare.train("kn2", texts=["\n".join(lines)], tokenized=True)
    as_prose = model.score("We didn’t stay, etc.", by="item")
    as_tokens = model.score("we did n't stay , etc.", by="item")
    assert (as_prose.surprisal[0], as_prose.unknown[0]) == (as_tokens.surprisal[0], 0)
    assert model.score("we didn't", raw=False).unknown.tolist() == [0, 1]
    assert model.score("we wouldn't", by="token").token.tolist() == ["we", "wouldn't"]


def test_a_word_that_a_file_has_whole_is_not_cut(tmp_path):
    model = lmcompare.train("kn2", texts=["we didn't go .\nwe go ."] * 2, tokenized=True)
    model.save_arpa(tmp_path / "a.arpa")
    scored = lmcompare.load(tmp_path / "a.arpa").score("We didn't go.", by="token")
    assert scored.token.tolist() == ["We", "didn't", "go", "."]


def test_training_on_the_first_sentences_of_a_folder(tmp_path):
    for name in "abcdefgh":
        write(tmp_path / f"{name}.txt", [f"{name} {name}"] * 5)
    model = lmcompare.train("kn1", corpus=tmp_path, tokenized=True, sentences=12)
    assert set(model.vocabulary.words) == {"a", "b", "c", "<unk>"}
    assert (model.train_sentences, len(model.unseen)) == (12, 1)


def test_stacked_marks_are_sorted_in_short_runs_and_none_is_lost():
    runs = clean("x" + "\u0301\u0316" * 100).split("\u034f")
    assert (max(map(len, runs)), sum(map(len, runs))) == (31, 201)
