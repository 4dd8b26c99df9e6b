import zipfile

import numpy as np
import pytest

from lmcompare.models import registry
from lmcompare.models.ngram.kenlm_check import kenlm_is_installed
from tests.support import CORPORA, tsv, write


@pytest.fixture
def train(cli):
    def run(spec, *flags):
        assert (
            cli("train", spec, "--train", CORPORA / "island.txt", "--out", "model", *flags).status
            == 0
        )
        return "model"

    return run


def table(outcome):
    assert outcome.status == 0, outcome.err
    return [line.split() for line in outcome.out.splitlines()[1:]]


def test_a_model_file_holds_arrays_and_json_only(train, tmp_path):
    names = zipfile.ZipFile(tmp_path / train("mixture:members=kn2+sp")).namelist()
    arrays = np.load(tmp_path / "model", allow_pickle=False)
    assert all(arrays[name].dtype != object for name in names if name != "header.json")


def test_score_has_a_row_for_every_token_as_typed(cli, train, tmp_path):
    write(tmp_path / "items.txt", ["The Owl naps .", "", "ferry", 'It ISN’T "late". Go!'])
    rows = tsv(cli("score", train("kn2"), "items.txt", "--by", "token"))
    assert [tuple(row.values())[:4] for row in rows[:9]] == [
        *(("1", str(i), word, str(i)) for i, word in enumerate(["The", "Owl", "naps", "."], 1)),
        ("2", "1", "ferry", "1"),
        ("3", "1", "It", "1"),
        ("3", "2", "IS", "2"),
        ("3", "3", "N’T", "2"),
        ("3", "4", '"', "3"),
    ]
    assert list(rows[0])[:3] == ["sentence_id", "token_id", "token"]
    assert [row["unknown"] for row in rows[:5]] == list("01100")
    assert (rows[-1]["token"], rows[-1]["token_id"], rows[-1]["word_id"]) == ("!", "9", "4")


@pytest.mark.skipif(not kenlm_is_installed(), reason="KenLM cannot be installed here")
def test_surprisal_is_kenlms(cli, train, tmp_path):
    import kenlm

    rows = tsv(
        cli(
            "score",
            train("kn3", "--arpa", "m.arpa"),
            write(tmp_path / "a.txt", ["The pilot naps."]),
            "--by",
            "token",
        )
    )
    expected = [
        -score[0] / np.log10(2)
        for score in kenlm.Model("m.arpa").full_scores("the pilot naps .", eos=False)
    ]
    assert [float(row["surprisal"]) for row in rows] == pytest.approx(expected, abs=1e-4)


def test_stimuli_keep_their_columns_and_words(cli, train, tmp_path):
    stimuli = write(tmp_path / "s.csv", ["item,surprisal,text", "007,=A1,The zebra leaves."])
    rows = tsv(cli("score", train("kn3-both", "--vocab", stimuli), stimuli, "--by", "token"))
    assert "surprisal" not in rows[0]
    assert {(row["item"], row["input_surprisal"]) for row in rows} == {("007", "'=A1")}
    assert [row["token"] for row in rows if row["unknown"] == "1"] == [
        "zebra"
    ]  # a candidate, but never seen
    assert "--verbatim" in cli("score", "model", stimuli).err
    assert tsv(cli("score", "model", stimuli, "--verbatim"))[0]["input_surprisal"] == "=A1"


def test_prose_for_a_model_of_tokens_is_cut_or_pointed_out(cli, tmp_path):
    prose = write(tmp_path / "prose.csv", ["sep=,", "item,text", "1,The ferry leaves."])
    flags = "--corpus", CORPORA / "island.tokens.txt", "--tokenized", "--vocab", prose
    assert (
        "only smoothing gives them a probability: leaves."
        in cli("train", "kn2", *flags, "--out", "model").out
    )
    assert (
        "'naps.' was scored as one"
        in cli("score", "model", write(tmp_path / "a.txt", ["It naps."])).err
    )
    assert (
        "as one"
        not in cli(
            "score", "model", write(tmp_path / "tokens.txt", ["Mr. Owl leaves the U.S. ."])
        ).err
    )
    assert [row["token"] for row in tsv(cli("score", "model", prose, "--by", "token"))] == [
        "The",
        "ferry",
        "leaves",
        ".",
    ]


def test_fill_and_score_agree(cli, train, tmp_path):
    guesses = table(cli("fill", train("kn3-both"), "The ___ leaves the island.", "--top", 999))
    probabilities = np.array([float(row[1]) for row in guesses])
    assert (guesses[0][0], probabilities.sum() < 1) == ("ferry", True)
    scored = tsv(
        cli(
            "score",
            "model",
            write(tmp_path / "a.txt", ["The pilot leaves the island."]),
            "--by",
            "token",
        )
    )[1]
    (pilot,) = (row for row in guesses if row[0] == "pilot")
    assert float(scored["slot_surprisal"]) == pytest.approx(-np.log2(float(pilot[1])), abs=1e-3)
    choices = table(
        cli("fill", "model", "The ___ leaves the island.", "--choices", "Pilot", "ferry")
    )
    assert [row[0] for row in choices] == ["ferry", "Pilot"]
    assert sum(float(row[1]) for row in choices) == pytest.approx(1, abs=1e-3)


def test_a_blank_after_a_mark_keeps_its_context(cli, train, tmp_path):
    guesses = table(cli("fill", train("kn3"), "the pilot buys a cake . ___", "--top", 1))
    assert guesses[0][0] == "the"
    scored = tsv(
        cli(
            "score",
            "model",
            write(tmp_path / "a.txt", ["the pilot buys a cake . the"]),
            "--by",
            "token",
        )
    )[-1]
    assert float(scored["surprisal"]) == pytest.approx(-np.log2(float(guesses[0][1])), abs=1e-3)
    assert (
        "only this was used: The ___ leaves."
        in cli("fill", "model", "It is late. The ___ leaves.").err
    )


def test_train_replaces_its_own_files(cli, train, tmp_path):
    for spec in ("kn2", "kn3"):
        train(spec, "--arpa", "m.arpa")
    assert "3-grams" in (tmp_path / "m.arpa").read_text(encoding="utf-8")
    assert cli("train", "kn4", "--train", CORPORA / "island.txt", "--arpa", "m.arpa").status == 0
    assert "4-grams" in (tmp_path / "m.arpa").read_text(encoding="utf-8")


def test_fill_shows_the_paradigmatic_layer(cli, train):
    layer = cli(
        "fill", train("sp:paradigmatic=3"), "___ ferry leaves.", "--paradigmatic"
    ).out.split("\n\n")[1]
    units = dict(line.split() for line in layer.splitlines()[1:])
    assert (next(iter(units)), sum(map(float, units.values()))) == (
        "the",
        pytest.approx(1, abs=1e-3),
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fill", "model", "no blank"], "exactly one ___"),
        (["fill", "model", "the ___s"], "part of a word"),
        (["score", "model", "items.xlsx"], "items.xlsx: damaged, or not a workbook"),
        (["score", "model", "table.txt"], "every line holds a tab"),
        (["fill", "model", "the ___", "--paradigmatic"], "no paradigmatic layer"),
        (["fill", CORPORA / "island.txt", "the ___"], "island.txt: damaged, or not"),
        (["score", "absent", "x"], "absent: cannot read"),
        (["paraphrase", "model", "the man"], "this is a kn2 model"),
        (["train", "gpt2", "--out", "x"], "as in openai-community/gpt2"),
        (["score", "gpt2", "notes.txt"], "as in openai-community/gpt2"),
        (["score", "kn2", "notes.txt"], "must be trained first"),
        (["score", "~nobody-at-all/m", "notes.txt"], "cannot read"),
        (["train", "kn2"], "give --out MODEL"),
        (["train", "sp", "--out", "x", "--arpa", "y"], "not an n-gram"),
        (["train", "kn2", "--out", "notes.txt"], "not a saved model"),
        (["train", "kn2", "--out", "data.npz"], "not a saved model"),
        (["train", "kn2", "--out", "x", "--arpa", "notes.txt"], "not an ARPA file"),
        (["train", "kn2", "--out", "x", "--arpa", "x"], "another name"),
        (["train", "kn2", "--out", "x", "--arpa", "x.arpa.gz"], "plain text"),
    ],
)
def test_bad_use(cli, train, tmp_path, arguments, cause):
    train("kn2")
    write(tmp_path / "notes.txt", ["keep"])
    write(tmp_path / "table.txt", ["item\tsentence", "1\tThe ferry leaves."])
    (tmp_path / "items.xlsx").write_bytes(b"PK\3\4\xff")
    np.savez(tmp_path / "data.npz", [1])
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_paraphrase(cli):
    spec = "clauses:lexicon_rate=0.1,end_input=true,clean_up=true"
    assert cli("train", spec, "--corpus", "clauses", "--out", "net").status == 0
    sentence = "The woman, who helped the girl, who the boy hit, blamed the man."
    outcome = cli("paraphrase", "net", sentence)
    assert table(outcome)[:3] == [
        ["woman", "blamed", "man"],
        ["woman", "helped", "girl"],
        ["boy", "hit", "girl"],
    ]
    assert (
        "Simple:   The woman blamed the man. The woman helped the girl. The boy hit the girl.\n"
        in outcome.out
    )
    assert f"Relative: {sentence}\n" in outcome.out
    after_woman = cli("paraphrase", "net", sentence, "--expectations").out.splitlines()[2]
    assert ("helped" in after_woman, "blamed" in after_woman, "hit" in after_woman) == (
        True,
        True,
        False,
    )
    for typed, cause in (
        ("The dog hit the man.", "'dog' is not in the lexicon"),
        (sentence[:-1] + ", who hit the boy", "4 acts"),
    ):
        outcome = cli("paraphrase", "net", typed)
        assert (outcome.status, cause in outcome.err) == (2, True)


def test_models_lists_names_settings_and_defaults(cli):
    listing = cli("models").out
    assert all(
        item in listing
        for item in [*registry.BUILT_IN, "paradigmatic=200", "decay=1 ", "path=(required)"]
    )
