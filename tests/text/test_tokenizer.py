import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    tokens = [token for words in tokenizer.sentences(paragraph) for word in words for token in tokenizer.split(word)]
    assert "".join(tokens) == "".join(paragraph.split())
