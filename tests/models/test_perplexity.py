"""Whole documents, against literal code on a tiny model."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcompare
from lmcompare.models.pretrained import documents
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.models.pretrained.windows import SlidingWindow
from tests.models.literal_lms import LiteralCausal
from tests.support import CORPORA, read_csv, write
from tests.tiny_models import POSITIONS, as_items, sentencepiece, tiny_model

pytestmark = pytest.mark.usefixtures("one_thread")

HARBOUR = (CORPORA / "harbour.txt").read_text(encoding="utf-8")
AWKWARD = " = The café = \n\n\tA <b>cat</b> <unk> , e\u0301 <|endoftext|>  sat\u200b . 😀 \n"


def write_documents(path, texts):
    return write(path, [json.dumps({"text": text}) for text in texts])


def values(folder, model=None):
    rows = [row for row in read_csv(folder / "metrics.csv") if model in (None, row["model"])]
    return {row["metric"]: float(row["value"]) for row in rows}


def literal_log_probs(literal, text, stride, start=True):
    """Make one forward pass for each piece, over the context that the stride's rule gives it."""
    pieces = literal.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
    opening = [literal.tokenizer.bos_token_id] if start else []
    whole = opening + pieces
    log_probs = []
    for target in range(1, len(whole)):
        if stride == POSITIONS:
            window_stop = min(-(-target // POSITIONS) * POSITIONS, len(whole) - 1)
            context = whole[max(0, window_stop - POSITIONS) : target]
        else:
            earlier = whole[len(opening) : target]
            while len(opening + earlier) > POSITIONS:
                earlier = earlier[stride:]
            context = opening + earlier
        log_probs.append(np.log(literal.after_each(tuple(context))[-1, whole[target]]))
    return np.array(log_probs)


@pytest.mark.parametrize("start", [True, False])
@pytest.mark.parametrize("stride", [None, 7, POSITIONS - 1, POSITIONS])
def test_each_piece_has_the_context_that_the_stride_gives_it(tiny_gpt2, stride, start):
    texts = [HARBOUR[:200], AWKWARD, "a", "z" * POSITIONS, "z" * (POSITIONS + 1), "a"]
    literal = LiteralCausal(tiny_gpt2)
    scored = CausalLM(str(tiny_gpt2), stride=stride, start=start).document_scores(texts)
    for text, scores in zip(texts, scored, strict=True):
        expected = literal_log_probs(literal, text, stride or POSITIONS // 2, start)
        np.testing.assert_allclose(scores.log_probs, expected, atol=1e-3)


@pytest.mark.parametrize("stride", [7, POSITIONS])
def test_words_are_read_through_the_same_windows(tiny_gpt2, stride):
    text = " ".join(HARBOUR.split()[:40])
    model = CausalLM(str(tiny_gpt2), stride=stride, boundary=False)
    expected = literal_log_probs(LiteralCausal(tiny_gpt2), text, stride).sum()
    assert model.word_scores(as_items([text]))[0].total == pytest.approx(expected, abs=1e-2)


@given(st.integers(1, 40), st.integers(0, 3), st.integers(6, 12), st.data())
def test_windows_predict_each_place_once_from_the_pieces_before_it(length, starts, size, data):
    sliding = SlidingWindow(size, data.draw(st.integers(1, size)), (-1,) * starts)
    predicted = []
    for in_view, places in sliding.over(range(length), length):
        assert len(places) <= len(in_view) <= size
        assert in_view[-len(places) :] == tuple(place - 1 for place in places)
        predicted += places
    assert predicted == list(range(0 if starts else 1, length))


@pytest.mark.parametrize("tokenizer", ["bpe", "bpe-masked", "sentencepiece"])
def test_cutting_in_blocks_gives_the_pieces_of_the_whole(tmp_path, monkeypatch, tokenizer):
    monkeypatch.setattr(documents, "_BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(documents, "_MARGIN_CHARACTERS", 24)
    pieces = CausalLM(str(tiny_model(tmp_path, tokenizer, "gpt2")))._pieces
    for text in (HARBOUR[:1000], AWKWARD * 5, "a " * 50):
        assert documents.cut_document(pieces, text)[0].tolist() == pieces.cut(text)


def test_blocks_that_disagree_give_way_to_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(documents, "_MARGIN_CHARACTERS", 9)
    tokenizer = sentencepiece(["▁", "a", "aaaaaaa"])
    pieces = CausalLM(str(tiny_model(tmp_path, tokenizer, "gpt2")))._pieces
    assert documents.cut_document(pieces, "a" * 200)[0].tolist() == pieces.cut("a" * 200)


def test_the_command_gives_the_literal_values_with_intervals_and_methods(cli, tiny_gpt2, tmp_path):
    texts = [HARBOUR[:2600], AWKWARD]
    file = write_documents(tmp_path / "two.jsonl", texts)
    models = f"{tiny_gpt2}:label=half", f"{tiny_gpt2}:stride={POSITIONS},label=whole"
    outcome = cli("perplexity", file, "--models", *models, "--out", "r")
    assert outcome.status == 0, outcome.err
    literal = LiteralCausal(tiny_gpt2)
    log_probs = np.concatenate([literal_log_probs(literal, text, POSITIONS) for text in texts])
    loss = -log_probs.sum()
    expected = {
        "bits_per_byte": loss / np.log(2) / len("".join(texts).encode()),
        "word_perplexity": np.exp(loss / len(" ".join(texts).split())),
        "token_perplexity": np.exp(loss / len(log_probs)),
    }
    assert values(tmp_path / "r", "whole") == pytest.approx(expected, rel=1e-4)
    for row in read_csv(tmp_path / "r/metrics.csv"):
        assert float(row["low"]) < float(row["value"]) < float(row["high"])
    compared = {row["metric"] for row in read_csv(tmp_path / "r/differences.csv")}
    assert "bits_per_byte" in compared and "token_perplexity" not in compared
    assert "Window" in outcome.out and "Stride" in outcome.out
    methods = (tmp_path / "r/methods.md").read_text(encoding="utf-8")
    assert "windows of 40 pieces with a stride of 20" in methods
    assert "with a stride of 40" in methods

    assert cli("check", "r", "--against", "pins.json", "--update").status == 0
    assert cli("check", "r", "--against", "pins.json").status == 0
    write_documents(file, texts[:1])
    cli("perplexity", file, "--models", *models, "--out", "r")
    assert cli("check", "r", "--against", "pins.json").status != 0


def test_files_tables_and_frames_hold_the_same_documents(tiny_gpt2, tmp_path):
    texts = [HARBOUR[:300], AWKWARD]
    (tmp_path / "folder").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"folder/{number}.txt").write_bytes(text.encode())
    frame = pd.DataFrame({"text": texts})
    frame.to_csv(tmp_path / "two.csv", index=False)
    sources = write_documents(tmp_path / "two.jsonl", texts), tmp_path / "folder"
    found = []
    for source in (*sources, tmp_path / "two.csv", frame):
        task = {"name": "perplexity", "path": source}
        lmcompare.evaluate([str(tiny_gpt2)], tasks=[task], out=tmp_path / "r", quiet=True)
        found.append(values(tmp_path / "r"))
    assert found == [found[0]] * 4


def test_an_unscored_first_piece_is_not_counted(cli, tiny_gpt2, tmp_path):
    file = write_documents(tmp_path / "one.jsonl", ["The cat sat."])
    cli("perplexity", file, "--models", f"{tiny_gpt2}:start=false", "--out", "r")
    loss = -literal_log_probs(LiteralCausal(tiny_gpt2), "The cat sat.", 20, start=False).sum()
    found = values(tmp_path / "r")
    assert found["bits_per_byte"] == pytest.approx(loss / np.log(2) / len(" cat sat."), rel=1e-4)
    assert found["word_perplexity"] == pytest.approx(np.exp(loss / 2), rel=1e-3)


def test_a_stopped_document_resumes_where_it_stopped(tiny_gpt2, monkeypatch, tmp_path):
    monkeypatch.setattr(documents, "_PIECES_A_STEP", 100)
    model = CausalLM(str(tiny_gpt2))
    predict = CausalLM._predictions
    asked = []

    def counting(self, windows):
        if len(asked) == limit:
            raise KeyboardInterrupt
        asked.append(windows)
        return predict(self, windows)

    monkeypatch.setattr(CausalLM, "_predictions", counting)
    limit = None
    monkeypatch.setenv("LMCOMPARE_CACHE", str(tmp_path / "one"))
    (whole,) = model.document_scores([HARBOUR[:900]])
    steps = len(asked)
    asked.clear()
    limit = 4
    monkeypatch.setenv("LMCOMPARE_CACHE", str(tmp_path / "another"))
    with pytest.raises(KeyboardInterrupt):
        model.document_scores([HARBOUR[:900]])
    limit = None
    (resumed,) = model.document_scores([HARBOUR[:900]])
    assert len(asked) == steps > 4
    np.testing.assert_array_equal(resumed.log_probs, whole.log_probs)


def test_our_models_score_as_in_score_and_are_ranked_apart(cli, harbour, tiny_gpt2, tmp_path):
    model = harbour("kn2", keep_case=True)
    model.save(tmp_path / "kn2.model")
    paragraphs = ["The boat was late. We sat by the\nwall and waited for a zebu.", "Nobody came."]
    file = write_documents(tmp_path / "one.jsonl", ["\n\n".join(paragraphs)])
    outcome = cli("perplexity", file, "--models", "kn2.model", tiny_gpt2, "--out", "r")
    assert outcome.status == 0, outcome.err
    bits = model.score([text.replace("\n", " ") for text in paragraphs], "item").surprisal.sum()
    found = values(tmp_path / "r", "kn2")
    assert found["bits_per_byte"] == pytest.approx(bits / len("\n\n".join(paragraphs)), rel=1e-5)
    assert "pays for sentence ends" in outcome.out and "does not compare" in outcome.out
    differences = tmp_path / "r/differences.csv"
    assert not (differences.exists() and read_csv(differences))

    write_documents(file, ["The <unk> was late."])
    outcome = cli("perplexity", file, "--models", "kn2.model", tiny_gpt2, "--out", "r")
    assert "No row for kn2: the text holds a literal <unk>" in outcome.out + outcome.err


def test_left_to_right_ranks_pretrained_models_apart(cli, harbour, tiny_gpt2, tmp_path):
    harbour("kn2", keep_case=True).save(tmp_path / "kn2.model")
    flags = "--test", CORPORA / "island.txt", "--tasks", "left-to-right", "--out", "r"
    outcome = cli("run", "--models", "kn2.model", tiny_gpt2, *flags)
    for words in ("pays for sentence ends", "Each sentence is read alone", "`perplexity`"):
        assert words in outcome.out


def test_a_document_that_trained_the_model_is_refused(cli, harbour, tmp_path):
    harbour("kn2").save(tmp_path / "kn2.model")
    outcome = cli("perplexity", CORPORA / "harbour.txt", "--models", "kn2.model")
    assert (outcome.status, "would measure memory" in outcome.err) == (2, True)
    flags = "--models", "kn2.model", "--keep-repeats"
    assert cli("perplexity", CORPORA / "harbour.txt", *flags).status == 0


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        (["A cat.", " \n"], "", "bad.jsonl:2: the document is empty"),
        ([], "", "bad.jsonl: "),
        (["A cat."], ":stride=41", "give stride=40 or less"),
        (["A cat."], ":window=8,stride=9", "give stride=8 or less"),
        (["A cat."], ":stride=0", "stride"),
    ],
)
def test_bad_input_gets_one_line(cli, tiny_gpt2, tmp_path, texts, settings, message):
    file = write_documents(tmp_path / "bad.jsonl", texts)
    outcome = cli("perplexity", file, "--models", f"{tiny_gpt2}{settings}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err


def test_a_masked_model_is_refused(cli, tiny_bert):
    outcome = cli("perplexity", CORPORA / "island.txt", "--models", tiny_bert)
    assert (outcome.status, "sees both sides" in outcome.err) == (2, True)
