"""Models on pieces, as users meet them."""

import numpy as np
import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.text.tokenizer import Tokenizer
from tests.support import CORPORA, read_csv, tsv, write

HARBOUR = CORPORA / "harbour.txt"
SENTENCE = "The zebra isn't here."


def test_a_words_surprisal_is_that_of_its_pieces_and_none_is_unknown(harbour):
    trained = harbour("kn1", pieces=500)
    log_probs = trained.model.next_log_probs(
        lmcompare.Text.from_words([["a"]], trained.vocabulary)
    )[0]
    tokens_by_word = [["the"], ["zebra"], ["is", "n't"], ["here", "."]]
    cut = trained.vocabulary.cutter.cut
    by_word = [[piece for token in tokens for piece in cut(token)] for tokens in tokens_by_word]
    expected = [-log_probs[trained.vocabulary.encode(own)].sum() / np.log(2) for own in by_word]

    words = trained.score(SENTENCE, by="word")
    assert words.surprisal.tolist() == pytest.approx(expected, abs=1e-4)
    assert not words.unknown.any()
    rows = trained.score(SENTENCE, by="token")
    assert rows.groupby("word_id").token.apply(list).tolist() == by_word
    assert len(by_word[1]) > 1


def test_a_saved_model_carries_its_pieces(cli, harbour, tmp_path):
    assert cli("train", "kn3", "--corpus", HARBOUR, "--pieces", 500, "--out", "m").status == 0
    rows = tsv(cli("score", "m", write(tmp_path / "items.txt", [SENTENCE])))
    expected = harbour("kn3", pieces=500).score(SENTENCE).surprisal.tolist()
    assert [float(row["surprisal"]) for row in rows] == pytest.approx(expected)
    saved = lmcompare.load(tmp_path / "m")
    assert saved.fill("The ___ left.", top=500).equals(
        harbour("kn3", pieces=500).fill("The ___ left.", top=500)
    )


def test_fill_offers_whole_words_and_ranks_longer_choices_by_their_sentences(harbour):
    trained = harbour("kn3-both", pieces=500)
    offered = trained.fill("The zebra saw ___ boat.", top=500)
    rows = trained.score("The zebra saw the boat.", by="token")
    bits = rows.slot_surprisal[rows.word_id == 4].item()
    assert offered.probability[offered.word == "the"].item() == pytest.approx(2**-bits, rel=1e-4)
    seen = Tokenizer().tokens(HARBOUR.read_text(encoding="utf-8"))
    assert set(offered.word) <= set(seen)
    assert "ed▁" in trained.vocabulary.ids
    ranked = trained.fill("The zebra saw ___ boat.", choices=["xylophone", "the"])
    assert ranked.word.tolist() == ["the", "xylophone"]
    assert list(ranked) == ["word", "probability", "rank", "surprisal"]


def test_the_likeliest_words_are_whole(harbour):
    table = harbour("kn3", pieces=500).score(SENTENCE, columns=["top"])
    assert "▁" not in table.to_csv()


def test_a_model_of_tokenized_text_parts_a_word_from_its_full_stop(tmp_path):
    text = write(tmp_path / "text.txt", ["the owl naps .", "a lark sings ."] * 5)
    trained = lmcompare.train("kn2", train=text, tokenized=True, pieces=300, quiet=True)
    assert trained.score("the owl naps.", by="token").token.tolist()[-2:] == ["naps▁", ".▁"]


def test_a_run_counts_tokens_and_words_as_any_other_and_says_per_piece(cli, tmp_path, tiny_gpt2):
    assert cli("train", "kn2", "--corpus", CORPORA / "stimuli.csv", "--arpa", "a.arpa").status == 0
    common = ["run", "--corpus", HARBOUR, "--sizes", 50, "--tasks", "slots", "left-to-right"]
    common += ["--jobs", 1, "--models", "kn2", "a.arpa"]
    outcome = cli(*common, "sp", f"{tiny_gpt2}:label=gpt", "--pieces", 500, "--out", "pieces")
    assert outcome.status == 0, outcome.err
    assert cli(*common, "--out", "words").status == 0
    assert "Slot perplexity per piece" in outcome.out
    assert "Left-to-right perplexity per piece" in outcome.out

    def rows(folder, task, metric):
        table = read_csv(tmp_path / folder / "metrics.csv")
        return {
            row["model"]: row for row in table if (row["task"], row["metric"]) == (task, metric)
        }

    assert set(rows("pieces", "slots", "perplexity")) == {"kn2", "sp"}
    in_pieces = rows("pieces", "left-to-right", "word_perplexity")
    in_words = rows("words", "left-to-right", "word_perplexity")
    assert set(in_pieces) == {"kn2", "a", "gpt"}
    for column in ("train_sentences", "train_tokens", "items"):
        assert in_pieces["kn2"][column] == in_words["kn2"][column]
    assert in_pieces["a"]["value"] == in_words["a"]["value"]


def test_perplexity_per_word_and_per_piece_share_one_loss_also_for_a_saved_model(harbour, tmp_path):
    test = write(tmp_path / "test.txt", ["Zebras don’t sail.", "Über-boats sank… twice."])
    models = [{"name": harbour("kn3", pieces=500), "label": "saved"}, "kn3"]
    table = lmcompare.evaluate(
        models, train=HARBOUR, test=test, sizes="all", tasks="left-to-right", jobs=1, quiet=True
    )
    perplexities = table[table.metric.isin(["perplexity", "word_perplexity"])]
    losses = np.log(perplexities.value) * perplexities["items"]
    assert losses.tolist() == pytest.approx([losses.iloc[0]] * 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "kn2", "--out", "m", "--vocab-size", 50], "takes the place of --vocab-size"),
        (["run", "--vocab", HARBOUR], "takes the place of --vocab-size and --vocab"),
        (["train", "kn2", "--arpa", "m.arpa"], "an ARPA file cannot say how to cut words"),
    ],
)
def test_what_does_not_go_with_pieces_is_refused(cli, tmp_path, arguments, cause):
    outcome = cli(*arguments, "--corpus", HARBOUR, "--pieces", 500)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_python_refuses_an_arpa_file_and_a_pretrained_member(harbour, tmp_path, tiny_gpt2):
    with pytest.raises(InputError, match="cannot say how to cut words"):
        harbour("kn3", pieces=500).save_arpa(tmp_path / "m.arpa")
    mixture = {"name": "mixture", "settings": {"members": ["kn2", f"causal-lm:name={tiny_gpt2}"]}}
    with pytest.raises(InputError, match="cannot choose among pieces"):
        lmcompare.train(mixture, corpus=HARBOUR, pieces=500)
