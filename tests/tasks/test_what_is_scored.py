"""Which words and which scores each task uses, held to a model whose every score is known."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.evaluation.spelling import Speller
from lmcompare.files import public_data
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.specs import ModelSpec
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.word_scores import WordScores
from lmcompare.trained.model import TrainedModel
from tests.support import figures, loaded, write


class ByLength(Pretrained):
    """A word costs a nat for each letter. The correction for its end costs 5 more after an s."""

    context = "left"
    scores_first_word = False

    def fit(self, train, dev): ...

    def expectations(self, blanks, count):
        raise NotImplementedError

    def best_words(self, frame, top): ...

    def word_scores(self, items, uncorrected=False):
        scored = []
        for item in items:
            costs = [
                len(word) + (5 if word.endswith("s") and not uncorrected else 0)
                for word in item.text.split()
            ]
            scored.append(WordScores(-np.array([np.nan, *costs[1:]]), np.zeros(len(costs), bool)))
        return scored


MODEL = TrainedModel(ModelSpec.of(ByLength), ByLength(), None, Tokenizer())


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path))
    return tmp_path


def test_each_row_of_ucl_gets_its_own_words_score(data_folder, publish):
    random = np.random.RandomState(0)
    rows = []
    for _ in range(12):
        words = ["x" * length for length in random.randint(1, 12, 6)]
        for before in range(1, 6):
            noise = dict(zip(["Subtlex_log10", "length", "other"], random.rand(3), strict=True))
            place = {"sentence": " ".join(words), "context_length": before, "is_start_end": 0}
            rows.append({**place, **noise, "N400": len(words[before]) + random.rand() / 100})
    (data_folder / "ucl").mkdir()
    (name,) = public_data._checksums("ucl")
    pd.DataFrame(rows).to_csv(data_folder / "ucl" / name)
    publish()
    assert figures(loaded("ucl:measures=N400"), MODEL)["correlation", "N400"].value > 0.999
    added, spelt_out = (
        loaded(f"ucl:measures=N400,{controls}").items.fingerprint
        for controls in (
            "controls=other+length",
            "only_controls=Subtlex_log10+length+context_length+other",
        )
    )
    assert added == spelt_out


def test_a_two_sided_model_pays_for_the_spelling_of_an_unknown_word(harbour):
    model = harbour("kn3-both")
    spelling = Speller(set(model.vocabulary.words) - {"<unk>"}).log_prob("qzx") / np.log(2)
    nonsense, unknown = (
        model.score(f"The {word} comes in.").slot_surprisal[1] for word in ("qzx", "<unk>")
    )
    assert nonsense == pytest.approx(unknown - spelling, abs=1e-4)


def test_a_users_suite_is_corrected_for_a_words_end_and_syntaxgym_is_not(tmp_path, monkeypatch):
    pairs = write(tmp_path / "a.csv", ["good,bad", "it is,it were"])
    assert figures(loaded(f"pairs:path={pairs}"), MODEL)["accuracy", ""].value == 1
    regions = [
        {"region_number": number, "content": text} for number, text in enumerate(["it", "is"], 1)
    ]
    suite = {
        "predictions": [{"formula": f"(2;%a%) = {2 / np.log(2)}"}],
        "items": [{"conditions": [{"condition_name": "a", "regions": regions}]}],
    }
    path = write(tmp_path / "a.json", [json.dumps(suite)])
    assert figures(loaded(f"suites:path={path}"), MODEL)["accuracy", ""].value == 0
    monkeypatch.setattr("lmcompare.tasks.suites.fetch", lambda _: path)
    assert figures(loaded("syntaxgym"), MODEL)["accuracy", ""].value == 1


def test_an_item_with_nothing_scored_is_refused(tmp_path):
    task = loaded(f"pairs:path={write(tmp_path / 'a.csv', ['good,bad', '猫が寝る,猫を寝る'])}")
    with pytest.raises(InputError, match=r"a\.csv: mine scores no first word.*start=true"):
        task.unable(MODEL.scorer(name="mine"))


def test_a_first_word_with_no_score_is_not_counted(tmp_path):
    text = {
        "corpus": [],
        "train": write(tmp_path / "a", ["x"]),
        "test": write(tmp_path / "b", ["Here we row"]),
    }
    found = figures(loaded("left-to-right", **text), MODEL)
    assert found["word_perplexity", ""].value == pytest.approx(np.exp(5 / 2))
    assert found["bits_per_byte", ""].value == pytest.approx(5 / np.log(2) / len("we row"))


def test_blimp_is_prose_even_for_a_model_of_tokens(data_folder, publish):
    """Split at spaces alone, `nap.` is a known token, and the model likes `naps.` better."""
    lines = ["owls nap ."] * 9 + ["owls naps."] * 4 + ["owls nap.", "owls naps ."] * 2
    model = lmcompare.train("kn2", texts=["\n".join(lines)], tokenized=True)
    (data_folder / "blimp").mkdir()
    with zipfile.ZipFile(data_folder / "blimp/BLiMP.zip", "w") as archive:
        archive.writestr(
            "a.jsonl", json.dumps({"sentence_good": "Owls nap.", "sentence_bad": "Owls naps."})
        )
    publish()
    assert figures(loaded("blimp"), model)["accuracy", ""].value == 1
    assert figures(loaded("blimp:raw=false"), model)["accuracy", ""].value == 0
    assert "for all of them" in loaded("blimp:sample=1").items.footnote
