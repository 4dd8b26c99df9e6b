"""The search for whole words in a pretrained model, against brute force with transformers alone."""

from itertools import product

import numpy as np
import pytest

import lmcompare
from lmcompare.models.pretrained import completion
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.text import word_search
from tests import tiny_models

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

LONG_WORD = "babbaab"
LONGEST = 9  # letters, in the brute force
WORDS = ["".join(word) for size in range(1, LONGEST + 1) for word in product("ab", repeat=size)]


def two_letters(bytes_of_marks="Â¶"):
    """BPE over `a` and `b`, in which most words can be spelt in several ways."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    merges = [("Ġ", "a"), ("a", "b"), ("b", "b"), ("Ġa", "b"), (".", '"')]
    names = ["<eos>", *'abĠ.,"(', *bytes_of_marks, *("".join(pair) for pair in merges)]
    backend = Tokenizer(models.BPE({name: piece for piece, name in enumerate(names)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return tiny_models.wrapped(backend, bos_token="<eos>", eos_token="<eos>")


class BruteForce:
    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(folder).eval()
        self.texts = [self.tokenizer.decode([piece]) for piece in range(len(self.tokenizer))]

    def cut(self, text):
        return [0, *self.tokenizer(text, add_special_tokens=False).input_ids]

    @torch.no_grad()
    def best(self, before, mark, top):
        skipped = len(self.cut(before.rstrip(" ")))
        in_bytes = mark == "”"
        sequences = [self.cut(before + word + mark * in_bytes) for word in WORDS]
        width = max(map(len, sequences))
        padded = torch.tensor([pieces + [0] * (width - len(pieces)) for pieces in sequences])
        chances = self.network(padded).logits.double().softmax(-1).numpy()
        if mark:
            ends = [text.startswith(mark) for text in self.texts]
        else:
            ends = [text[0] not in "ab\ufffd" for text in self.texts]
        by_word = {}
        for word, pieces, rows in zip(WORDS, sequences, chances, strict=True):
            own = [rows[place - 1, pieces[place]] for place in range(skipped, len(pieces))]
            by_word[word] = np.prod(own) * (1 if in_bytes else rows[len(pieces) - 1, ends].sum())
        return dict(sorted(by_word.items(), key=lambda pair: -pair[1])[:top])


def assert_best(folder, before, mark, top=12, settings=""):
    table = lmcompare.load(f"causal-lm:name={folder}{settings}").fill(f"{before}___{mark}", top)
    expected = BruteForce(folder).best(before, mark, top)
    assert table.word.tolist() == list(expected)
    assert table.probability.tolist() == pytest.approx(list(expected.values()), rel=1e-3)
    return table


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    return tiny_models.tiny_model(tmp_path_factory.mktemp("ab"), two_letters(), "gpt2")


@pytest.mark.parametrize(
    ("before", "mark"), [("ab ba ", ""), ("ab ba ", "."), ("", ","), ("a (", "")]
)
def test_the_search_equals_brute_force(untrained, before, mark, caplog):
    assert_best(untrained, before, mark)
    assert "cap" not in caplog.text


def test_a_closing_mark_that_is_spelt_in_bytes(tmp_path):
    folder = tiny_models.tiny_model(tmp_path, two_letters("Â¶âĢĿ"), "gpt2")
    assert_best(folder, "bb ", "”", top=2)


def test_a_long_word_beats_every_short_one(untrained, tmp_path):
    brute = BruteForce(untrained)
    sentence = torch.tensor([brute.cut(f"ab {LONG_WORD}.")])
    optimiser = torch.optim.Adam(brute.network.parameters(), 0.02)
    for _ in range(25):
        optimiser.zero_grad()
        brute.network(sentence, labels=sentence).loss.backward()
        optimiser.step()
    brute.network.save_pretrained(tmp_path)
    brute.tokenizer.save_pretrained(tmp_path)
    assert len(brute.cut(f" {LONG_WORD}")) > 5
    assert assert_best(tmp_path, "ab ", ".", top=3).word[0] == LONG_WORD


@pytest.mark.parametrize(
    ("architecture", "settings", "keeps_keys"),
    [
        ("gpt2", {}, True),
        ("gpt_neox", {}, True),
        ("llama", {"num_key_value_heads": 1}, True),
        ("mistral", {"num_key_value_heads": 1, "sliding_window": 4}, False),
        ("bloom", {}, False),
    ],
)
def test_keys_and_values_are_kept_only_where_that_is_right(
    tmp_path, monkeypatch, architecture, settings, keeps_keys
):
    verdicts = []
    probe = completion._probe
    monkeypatch.setattr(
        completion, "_probe", lambda *given: verdicts.append(probe(*given)) or verdicts[-1]
    )
    folder = tiny_models.tiny_model(tmp_path, two_letters(), architecture, **settings)
    assert_best(folder, "ab ba, bb a ", ".", top=5)
    assert verdicts == [keeps_keys]


@pytest.mark.parametrize("name", ["openai-community/gpt2", "EleutherAI/pythia-70m"])
def test_a_real_models_rounding_does_not_turn_the_quick_paths_off(name, one_thread):
    network = CausalLM(tiny_models.downloaded(name))._network
    assert completion.supports_cache(network, 10, 1024)
    assert network.supports_trees


@pytest.mark.parametrize("words", [18, 19, 30])
def test_a_word_at_the_edge_of_the_window_is_scored_as_in_a_sentence(untrained, words):
    model = lmcompare.load(f"causal-lm:name={untrained},boundary=false")
    before = "a b " * (words * 2 // 3) + "a " * (words % 3)
    for word, probability in model.fill(f"{before}___,", 6)[["word", "probability"]].to_numpy():
        bits = model.score(f"{before}{word},").surprisal.iloc[-1]
        assert probability == pytest.approx(2**-bits, rel=1e-3)


@pytest.mark.parametrize(("cap", "value"), [("MOST_PREFIXES", 2), ("MOST_PIECES", 1)])
def test_reaching_a_cap_is_reported(untrained, monkeypatch, cli, cap, value):
    monkeypatch.setattr(word_search, cap, value)
    outcome = cli("fill", untrained, "ab ___.")
    assert outcome.status == 0
    assert "reached its cap" in outcome.err and "ab ___." in outcome.err


@pytest.mark.parametrize("before", ["", "the cat "])
def test_a_tokeniser_that_spaces_first_words(tmp_path, before):
    folder = tiny_models.tiny_model(tmp_path, "sentencepiece", "gpt2")
    model = lmcompare.load(f"causal-lm:name={folder},boundary=false")
    table = model.fill(f"{before}___,", 30)
    assert len(table) == 30 and table.word.str.isalnum().all()
    scored = model.score([f"{before}{word}," for word in table.word])
    bits = scored.groupby("sentence_id").surprisal.last().to_numpy()
    np.testing.assert_allclose(table.probability, 2**-bits, rtol=1e-3)


def test_a_masked_model_offers_words_of_one_piece(tiny_bert):
    table = lmcompare.load(tiny_bert).fill("the ___ sat.", 999)
    assert {"cat", "w1", "a"} <= set(table.word)
    assert table.word.str.isalnum().all() and "w12" not in set(table.word)


def test_text_with_no_spaces_is_offered_pieces(tmp_path):
    tokenizer = tiny_models.byte_level_bpe(text=["猫が", "犬が", "猫", "犬"] * 9)
    folder = tiny_models.tiny_model(tmp_path, tokenizer, "gpt2")
    chances = lmcompare.load(folder).fill("犬が___。", 999).set_index("word").probability
    brute = BruteForce(folder)
    row = brute.network(torch.tensor([brute.cut("犬が")])).logits[0, -1].softmax(0)
    assert chances["猫"] == pytest.approx(row[brute.cut("猫")[1]].item(), rel=1e-3)


def test_a_last_choice_pays_for_its_end(untrained):
    """Otherwise `ab` `a` could never beat `ab`."""
    model = lmcompare.load(untrained)
    words = model.fill("bb ___", 8).set_index("word").probability
    shares = model.fill("bb ___", choices=list(words.index)).set_index("word").probability
    assert shares.to_dict() == pytest.approx((words / words.sum()).to_dict(), rel=1e-3)


def test_a_first_choice_needs_a_start_token(untrained, cli):
    outcome = cli(
        "fill", f"causal-lm:name={untrained},start=false", "___ ab", "--choices", "a", "b"
    )
    assert outcome.status == 2 and "leave out start=false" in outcome.err
    assert cli("fill", untrained, "___ ab", "--choices", "a", "b").status == 0


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (
            "The tallest animal in the zoo was the ___.",
            {"giraffe": 0.00261, "elephant": 0.00229, "lion": 0.00136},
        ),
        ("The children went outside to ___.", {"play": 0.01754, "eat": 0.00341, "sleep": 0.00239}),
        ("The children went outside to ___", {"play": 0.10426, "see": 0.10113, "find": 0.07683}),
    ],
)
def test_gpt2_gives_the_words_of_an_independent_search(frame, expected):
    table = lmcompare.load(tiny_models.downloaded("openai-community/gpt2")).fill(frame, 3)
    assert table.word.tolist() == list(expected)
    assert table.probability.tolist() == pytest.approx(list(expected.values()), abs=1.5e-5)
