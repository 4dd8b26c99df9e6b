import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.text import sentence_ends
from lmcompare.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        ("Isn’t it “Bob’s”?", "is n't it \" bob 's \" ?"),
        ("We can't, we'll not.", "we ca n't , we 'll not ."),
        ("Mr. O'Neil left the U.S. with $1,000.50", "mr. o'neil left the u.s. with $ 1,000.50"),
        ("well-known—or not… ``so''", 'well-known -- or not ... " so "'),
        ("the <unk>, the <UNK>", "the <unk> , the <unk>"),
        ("我很好。", "我 很 好 。"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("Привет, мир", "привет , мир"),
    ],
)
def test_tokens(typed, tokens):
    assert Tokenizer().tokens(typed) == tokens.split()


def test_tokenized_text_splits_on_any_white_space_and_nothing_else():
    assert Tokenizer(tokenized=True, keep_case=True).tokens("Isn't\u00a0a,b\u3000“c”\td") == [
        "Isn't",
        "a,b",
        "“c”",
        "d",
    ]


def test_language_decides_where_sentences_end():
    german = "Sie kam am 3. Mai bzw. Juni. Dann ging sie."
    assert len(Tokenizer(language="de").sentences(german)) == 2
    assert len(Tokenizer(language="en").sentences(german)) > 2


def test_an_opening_quotation_mark_stays_with_its_sentence():
    assert Tokenizer().sentences("It's fine. 'Tis so.") == [["It's", "fine."], ["'Tis", "so."]]


@given(st.text(st.sampled_from("aB1é好 .,'’\"“-<>!?\n(n't"), max_size=60) | st.text(max_size=30))
def test_no_character_is_lost_or_changed(paragraph):
    tokenizer = Tokenizer()
    tokens = [
        token
        for words in tokenizer.sentences(paragraph)
        for word in words
        for token in tokenizer.split(word)
    ]
    assert "".join(tokens) == "".join(paragraph.split())


GERMAN = "Sie kam am 3. Mai bzw. Juni. Dann ging sie."


@pytest.mark.parametrize(
    ("long", "short", "text"), [("deu", "de", GERMAN), ("ell", "el", "Τι κάνεις; Καλά είμαι.")]
)
def test_three_letter_codes(long, short, text):
    assert len(Tokenizer(language=long).sentences(text)) == 2 != len(Tokenizer().sentences(text))
    assert Tokenizer(language=long).signature() == Tokenizer(language=short).signature()
    assert Tokenizer(language=long).note() is None


def test_a_language_without_rules_is_said_to_have_none():
    assert "'sv' has no rules of its own" in Tokenizer(language="sv").note()
    assert Tokenizer(tokenized=True, language="sv").note() is None


@pytest.mark.parametrize("language", ["tr", "tur", "az"])
@pytest.mark.parametrize("tokenized", [False, True])
def test_turkish_case(language, tokenized):
    assert Tokenizer(tokenized, False, language).tokens("Ilık İyi I\u0307yi <UNK>") == [
        "ılık",
        "iyi",
        "iyi",
        "<unk>",
    ]
    assert Tokenizer(tokenized, True, language).tokens("Ilık İyi") == ["Ilık", "İyi"]
    assert Tokenizer(tokenized).tokens("Ill") == ["ill"]


def first_version(language, tokenized=False, keep_case=False):
    return {"tokenized": tokenized, "keep_case": keep_case, "language": language}


def test_stored_models_tokenise_as_they_did():
    turkish = Tokenizer.from_saved(first_version("tr") | {"version": 1})
    assert (
        turkish.tokens("Ilık İyi")
        == turkish.for_tokens().tokens("Ilık İyi")
        == ["ilık", "i\u0307yi"]
    )
    assert Tokenizer.from_saved(first_version("deu") | {"version": 1}).sentences(
        GERMAN
    ) == Tokenizer().sentences(GERMAN)
    assert Tokenizer.from_saved(first_version("de") | {"version": 1}) == Tokenizer(
        language="de", version=1
    )
    for tokenizer in (turkish, Tokenizer(language="tr"), Tokenizer(True, True, "deu")):
        assert Tokenizer.from_saved(json.loads(json.dumps(tokenizer.saved()))) == tokenizer
    with pytest.raises(ValueError, match="version 4; upgrade"):
        Tokenizer.from_saved({**first_version("en"), "version": 4})


@pytest.mark.parametrize(
    ("settings", "is_unchanged"),
    [
        *((first_version(language), True) for language in ["en", "eng", "de", "swe", "gsw", "tl"]),
        *((first_version(language), False) for language in ["deu", "ces", "tr", "tur"]),
        (first_version("deu", tokenized=True), True),
        (first_version("tur", keep_case=True), True),
        (first_version("tr", tokenized=True), False),
    ],
)
def test_the_signature_changes_only_with_the_behaviour(settings, is_unchanged):
    assert (Tokenizer(**settings).signature() == settings) is is_unchanged
    assert Tokenizer.from_saved(settings | {"version": 1}).signature() == settings


def test_the_splitter_sees_a_long_run_in_windows_and_finds_the_same_sentences(monkeypatch):
    segment, seen = sentence_ends.sentencex.segment, []

    def watched(language, text):
        seen.append(len(text))
        return segment(language, text)

    monkeypatch.setattr(sentence_ends.sentencex, "segment", watched)
    sentences = [f"今天的天气很好{'啊' * (number % 30)}。" for number in range(900)]
    assert Tokenizer(language="zh").sentences("".join(sentences)) == [
        [sentence] for sentence in sentences
    ]
    assert Tokenizer().sentences("a" * 20_000) == [["a" * 20_000]]
    assert max(seen) == 3000


def test_long_runs():
    split = Tokenizer().split
    assert split("🇩🇪" * 2000 + "🇫") == ("🇩🇪",) * 2000 + ("🇫",)
    assert split("a." * 500 + "b") == ("a", ".") * 500 + ("b",)
    assert [len(token) for token in split("an" * 2_500_000 + "'t")] == [4_999_999, 3]
