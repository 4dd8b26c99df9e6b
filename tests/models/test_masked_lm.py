import subprocess
import sys

import numpy as np
import pytest

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.pretrained.alignment import align
from lmcompare.models.pretrained.masked import MaskedLM
from lmcompare.models.specs import ModelSpec
from lmcompare.stored_formats import MODEL
from tests.models.literal_lms import TOLERANCE, LiteralMasked
from tests.support import text_of, trained
from tests.tiny_models import (
    AWKWARD_ITEMS,
    as_items,
    byte_level_bpe,
    downloaded,
    tiny_model,
    typed_text,
)

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

ARCHITECTURES = {
    "wordpiece": "bert",
    "wordpiece-cased": "electra",
    "bpe-masked": "roberta",
    "sentencepiece": "xlm-roberta",
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return {
        tokenizer: str(tiny_model(tmp_path_factory.mktemp(tokenizer), tokenizer, architecture))
        for tokenizer, architecture in ARCHITECTURES.items()
    }


def slot_bits(name, sentence, words):
    """For each token, with the given words as candidates."""
    train = text_of([words])
    text = typed_text([sentence], train.vocabulary)
    log_probs = trained(f"masked-lm:name={name}", train).log_probs(text)
    return -log_probs[np.arange(len(text.tokens)), text.tokens] / np.log(2)


@pytest.mark.parametrize("tokenizer", ARCHITECTURES)
@pytest.mark.parametrize(("window", "in_effect"), [(3, 3), (128, 17)])
def test_words_match_the_literal_version_in_any_batch(tiny, tokenizer, window, in_effect):
    # Transformers itself takes <mask> for a special piece in a unigram model, so the literal
    # version cannot read it.
    items = [item for item in AWKWARD_ITEMS if tokenizer != "sentencepiece" or "<mask>" not in item]
    model, literal = MaskedLM(tiny[tokenizer], window), LiteralMasked(tiny[tokenizer])
    for item, scores in zip(items, model.word_scores(as_items(items)), strict=True):
        np.testing.assert_allclose(
            scores.log_probs, literal.words(item, in_effect), atol=TOLERANCE, err_msg=item
        )
    np.testing.assert_allclose(
        model.word_scores(as_items(items[-1:]))[0].log_probs, scores.log_probs, atol=TOLERANCE
    )


def test_only_the_rest_of_the_tokenisers_word_is_hidden(tiny_bert):
    literal = LiteralMasked(tiny_bert)
    steps = [
        ("", "w1", "[MASK] - cat ."),
        ("w1", "##2", "- cat ."),
        ("w1 ##2", "-", "cat ."),
        ("w1 ##2 -", "cat", "."),
        ("w1 ##2 - cat", ".", ""),
    ]
    expected = 0
    for left, piece, right in steps:
        row = literal.at_mask(literal.ids(left), literal.ids(right))
        expected += np.log(row[literal.ids(piece)])
    (scores,) = MaskedLM(str(tiny_bert)).word_scores(as_items(["w12-cat."]))
    np.testing.assert_allclose(scores.log_probs, expected, atol=TOLERANCE)


def test_a_clitic_after_a_blank_stays_one_piece(tmp_path):
    tiny_model(tmp_path, byte_level_bpe(masked=True, text=["a cat's"]), "roberta")
    literal = LiteralMasked(tmp_path)
    row = literal.at_mask(literal.ids("a"), literal.ids("'s"))
    words = MaskedLM(str(tmp_path)).blank_log_probs("a", "'s")
    assert words["cat"] == pytest.approx(np.log(row[literal.ids("Ġcat")].sum()), abs=1e-4)


def test_modernbert_matches_the_literal_version(tmp_path):
    settings = {"cls_token_id": 2, "sep_token_id": 3, "local_attention": 4}
    tiny_model(tmp_path, "wordpiece", "modernbert", **settings)
    item = "The cat didn't know the dog, w12 w3."
    (scores,) = MaskedLM(str(tmp_path)).word_scores(as_items([item]))
    expected = LiteralMasked(tmp_path).words(item, 17)
    np.testing.assert_allclose(scores.log_probs, expected, atol=TOLERANCE)


@pytest.mark.parametrize("tokenizer", ARCHITECTURES)
def test_the_names_of_special_pieces_are_text(tiny, tokenizer):
    pieces = MaskedLM(tiny[tokenizer])._pieces
    cut = align(pieces, "[MASK] [SEP] <mask> a</s> <s><pad>").pieces
    assert len(cut) > 15 and not set(cut) & (pieces.special - {pieces.unknown})


def test_unknown_words_are_marked_and_an_empty_item_has_none(tiny_bert):
    scores = MaskedLM(str(tiny_bert)).word_scores(as_items(["the 😀 cat, (😀)", "", "[UNK]"]))
    assert [item.unknown.tolist() for item in scores] == [[False, True, False, True], [], [False]]


def test_a_word_that_the_tokeniser_drops_is_an_error_that_names_it(tiny_bert):
    with pytest.raises(InputError, match=r"cannot score the word '\\u200d' in 'the \\u200d cat'"):
        MaskedLM(str(tiny_bert)).word_scores(as_items(["the \u200d cat"]))


def test_probabilities_follow_the_stated_rule(tiny_bert):
    train = text_of("w1 w2 w12 w12 w12 w34")
    model, test = (
        trained(f"masked-lm:name={tiny_bert}", train),
        text_of("w12 w34 w2 other", train.vocabulary),
    )
    fill = transformers.pipeline(
        "fill-mask", str(tiny_bert), top_k=len(LiteralMasked(tiny_bert).tokenizer)
    )
    pieces = {guess["token_str"]: guess["score"] for guess in fill("w12 [MASK] w2 [UNK]")}
    rest = 1 - pieces["w1"] - pieces["w2"]
    expected = {
        "w1": pieces["w1"],
        "w2": pieces["w2"],
        "w12": rest * 4 / 7,
        "w34": rest * 2 / 7,
        "<unk>": rest / 7,
    }
    ours = np.exp(model.log_probs(test)[1])
    np.testing.assert_allclose(ours, [expected[word] for word in train.vocabulary.words], rtol=1e-4)
    assert "2 candidates are not one word piece" in model.notes()[1]
    assert "50.0% of the test slots" in model.slot_notes(test)[0]


@pytest.mark.parametrize(
    ("tokenizer", "words", "left", "right", "spellings"),
    [
        ("wordpiece", "the", "the cat", ", don ' t", "the"),
        ("wordpiece-cased", "the", "The cat", ", don ' t", "the The"),
        ("wordpiece-cased", "the The", "The cat", ", don ' t", "the"),
        ("wordpiece-cased", "the Dog", "The cat", ", don ' t", "the"),
        ("sentencepiece", "the", "▁The ▁cat", ", ▁don ' t", "▁the ▁The the"),
    ],
)
def test_a_slot_reads_the_text_as_typed_and_sums_spellings(
    tiny, tokenizer, words, left, right, spellings
):
    literal = LiteralMasked(tiny[tokenizer])
    expected = literal.at_mask(literal.ids(left), literal.ids(right))[literal.ids(spellings)].sum()
    assert slot_bits(tiny[tokenizer], "The cat the, don't", words)[2] == pytest.approx(
        -np.log2(expected), abs=1e-3
    )


def test_candidates_with_the_same_piece_share_it_by_their_counts(tiny_bert):
    literal = LiteralMasked(tiny_bert)
    piece = literal.at_mask([], literal.ids("cat"))[literal.ids("the")].sum()
    assert slot_bits(tiny_bert, "The cat", "the the The")[0] == pytest.approx(
        -np.log2(piece * 2 / 5), abs=1e-3
    )


@pytest.mark.parametrize(
    ("after", "space"),
    [
        *[
            (after, "")
            for after in (".", ", the", "n't know", "’s hat", '" she', '".', ") a", "--the", "...")
        ],
        *[(after, " ") for after in ("cat", '"the', "(the", "-- the", ".5", "'sat'")],
    ],
)
def test_the_space_after_a_blank_depends_only_on_what_follows(tiny, after, space):
    model, literal = MaskedLM(tiny["bpe-masked"]), LiteralMasked(tiny["bpe-masked"])
    left, right = literal.tokenizer(["The", space + after], add_special_tokens=False).input_ids
    expected = np.log(literal.at_mask(left, right)[literal.ids("Ġcat")].sum())
    for gap in ("", " "):
        assert model.blank_log_probs("The" + gap, gap + after)["cat"] == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("tokenizer", ARCHITECTURES)
def test_a_slot_does_not_see_its_token_or_the_spaces_around_it(tiny, tokenizer):
    train = text_of("the cat do n't know .")
    model = trained(f"masked-lm:name={tiny[tokenizer]}", train)
    sentences = ["I don't know.", "I do zebras know.", "I do, know.", "I do (know."]
    rows = model.log_probs(typed_text(sentences, train.vocabulary))[2::5]
    np.testing.assert_allclose(rows, np.tile(rows[0], (4, 1)), atol=1e-5)


def test_a_sentence_longer_than_the_model_passes_the_audit(tiny_bert):
    text = text_of([" ".join(f"w{i * 37 % 150}" for i in range(90))])
    assert np.isfinite(
        score_slots(trained(f"masked-lm:name={tiny_bert}", text), text).log_prob
    ).all()


def test_a_blank_offers_whole_words(tiny_bert):
    words, literal = MaskedLM(str(tiny_bert)).blank_log_probs("", " sat."), LiteralMasked(tiny_bert)
    row = literal.at_mask([], literal.ids("sat ."))
    expected = {
        name: np.log(row[piece])
        for name, piece in literal.tokenizer.vocab.items()
        if "##" not in name
    }
    for special in literal.tokenizer.all_special_tokens:
        del expected[special]
    assert words == pytest.approx(expected, abs=1e-4)


def test_a_state_in_the_first_layout_scores_as_a_new_one(tiny_bert):
    train = text_of("w12 w12 w12 w1 w2 w34")
    assert train.vocabulary.words == ("w12", "w1", "w2", "w34", "<unk>")
    old = ModelSpec.of(
        {"name": "masked-lm", "settings": {"name": str(tiny_bert), "window": 128}}
    ).build()
    arrays = {
        "group_": np.array([0, 1, 2, 0, 0]),
        "log_share_": np.log([4 / 7, 1, 1, 2 / 7, 1 / 7]),
    }
    saved = {"spec": {"name": "masked-lm"}, "values": {"mask_": 4}, "members": []}
    MODEL.migrations[1]({"preprocessing": {}, "model": saved}, arrays)
    old.restore(saved["values"] | arrays)
    new = trained(f"masked-lm:name={tiny_bert}", train)
    np.testing.assert_allclose(old.log_probs(train), new.log_probs(train), atol=1e-6)
    assert old.notes() == new.notes()


def test_unusable_models_are_refused_in_one_line(tiny_bert, tiny_gpt2, tmp_path):
    headless = tmp_path / "headless"
    transformers.AutoModel.from_pretrained(tiny_bert).save_pretrained(headless)
    transformers.AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(headless)
    for folder, message in [
        (tmp_path, "cannot load"),
        (tiny_gpt2, "use causal-lm:name="),
        (headless, "missing weights"),
    ]:
        with pytest.raises(InputError, match=message) as early:
            MaskedLM(str(folder)).prepare(text_of("a b"))
        with pytest.raises(InputError) as late:
            MaskedLM(str(folder)).word_scores(as_items(["a b"]))
        assert str(late.value) == str(early.value) and "\n" not in str(early.value)


def test_cost_and_parameters_need_no_preparation(tiny_bert):
    model, text = MaskedLM(str(tiny_bert)), text_of("a b")
    assert model.parameters() == LiteralMasked(tiny_bert).network.num_parameters()
    assert model.cost(text, text).bytes > 4 * model.parameters()


def test_the_extra_is_imported_only_on_use():
    code = (
        "import sys, lmcompare.models.specs as specs;"
        "[specs.ModelSpec.of(f'{kind}-lm:name=x').build() for kind in ('causal', 'masked')];"
        "sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_distilbert_reads_contractions_and_rare_words(one_thread):
    name = downloaded("distilbert/distilbert-base-uncased")
    assert slot_bits(name, "I don't know.", "i do n't know .")[3] == pytest.approx(1.35, abs=0.01)
    items = [f"She bought a {word}." for word in ("hat", "zeugma", "trombonist")]
    scores = MaskedLM(name).word_scores(as_items(items))
    hat, zeugma, trombonist = (-item.log_probs[-1] / np.log(2) for item in scores)
    assert min(zeugma, trombonist) > hat + 5 and abs(zeugma - trombonist) > 1
    np.testing.assert_allclose(
        scores[1].log_probs, LiteralMasked(name).words(items[1], 128), atol=TOLERANCE
    )


def test_distilbert_sees_past_a_hyphen_and_a_chinese_character(one_thread):
    model = MaskedLM(downloaded("distilbert/distilbert-base-uncased"))
    scores = model.word_scores(as_items(["我的大学生。", "It was a well-known fact."]))
    bits = [-item.log_probs.sum() / np.log(2) for item in scores]
    assert bits == pytest.approx([30.91, 25.37], abs=0.01)


def test_roberta_expects_punctuation_with_no_space_before_it(one_thread):
    name = downloaded("FacebookAI/roberta-base")
    bits = slot_bits(name, "However, we must act now.", "however , we must act now .")
    assert bits[[1, 6]].max() < 1
    (scores,) = MaskedLM(name).word_scores(as_items(["Zoë's 😀 中文"]))
    np.testing.assert_allclose(
        scores.log_probs, LiteralMasked(name).words("Zoë's 😀 中文", 128), atol=TOLERANCE
    )
