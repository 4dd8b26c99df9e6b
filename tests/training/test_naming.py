"""One rule names a model, wherever one is asked for."""

from pathlib import Path

import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.experiment.settings import load_experiment
from lmcompare.training.naming import ModelName, parse_name
from tests import tiny_models
from tests.spreadsheets import refusal, save_unigrams
from tests.support import CORPORA, write


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("kn3", ("kn3", None)),
        ("kn3:label=mine", ("kn3", "mine")),
        ("sp:label=mine,epochs=2", ("sp:epochs=2", "mine")),
        ("causal-lm:name=org/model", ("causal-lm:name=org/model", None)),
        (r"arpa:path=C:\models\a.arpa,label=a", (r"arpa:path=C:\models\a.arpa", "a")),
        ("my.module:Class", ("my.module:Class", None)),
        ("org/gpt-1.5b", (ModelName("pretrained", "org/gpt-1.5b", "gpt-1.5b"), None)),
        (
            "org/model:start=false,label=mine",
            (ModelName("pretrained", "org/model", "model", {"start": "false"}), "mine"),
        ),
    ],
)
def test_specs_and_ids(typed, expected):
    assert parse_name(typed) == expected


@pytest.mark.parametrize("name", [r"C:\my models\uni.arpa", "C:/models/uni.arpa", "lr=1/uni.arpa"])
def test_a_path_may_hold_a_drive_or_an_equals_sign(tmp_path, name):
    with pytest.raises(InputError, match="no such model file"):
        parse_name(f"{name}:label=mine", Path("absent"))
    if Path(name).drive:
        pytest.skip("here the name is on a real drive")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    save_unigrams(tmp_path / name)
    model, label = parse_name(f"{name}:label=mine", tmp_path)
    assert (model.kind, model.source, label) == ("arpa", str(tmp_path / name), "mine")


def test_a_folder_is_causal_or_masked_by_its_configuration(tmp_path):
    causal = tiny_models.tiny_gpt2(tmp_path / "one")
    masked = tiny_models.tiny_bert(tmp_path / "other")
    entries = load_experiment(None, {"models": [f"{causal}:start=false", masked]}).models
    found = [(entry.label, entry.opened().spec.name) for entry in entries]
    assert found == [("one", "causal-lm"), ("other", "masked-lm")]
    assert lmcompare.load(f"{causal}:start=false").score("The cat").surprisal.isna()[0]


def test_an_experiment_files_models_are_found_beside_it(tmp_path, harbour):
    harbour("kn2").save(tmp_path / "two.model")
    save_unigrams(tmp_path / "uni.arpa")
    models = '"two.model", "uni.arpa:label=one", {name = "two.model", label = "b"}, "kn3:label=c"'
    entries = load_experiment(write(tmp_path / "e.toml", [f"models = [{models}]"])).models
    found = [(entry.label, entry.opened().spec.name) for entry in entries]
    assert found == [("two", "kn2"), ("one", "arpa"), ("b", "kn2"), ("c", "kn3")]


def test_fill_takes_the_same_names(cli, harbour):
    save_unigrams(Path("uni.arpa"))
    assert "w11" in cli("fill", "uni.arpa:label=x", "w1 ___", "--top", 1).out
    assert "must be trained first" in refusal(cli("fill", "kn2", "the ___"))
    harbour("kn2").save("kn2")
    assert cli("fill", "kn2", "the ___").status == 0
    assert "no setting but label=" in refusal(cli("fill", "./kn2:order=3", "the ___"))


def test_score_refuses_an_untrained_model_before_it_opens_any_other(cli):
    Path("damaged.model").write_bytes(b"")
    outcome = cli("score", "damaged.model", "kn2", CORPORA / "stimuli.csv")
    assert "kn2 must be trained first" in refusal(outcome)
