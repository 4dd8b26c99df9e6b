"""A pretrained model scores an item once, and a stale score is never used."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import lmcompare
from lmcompare import score_store
from lmcompare.models.pretrained import identity, loading
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.text.items import Item
from tests import tiny_models
from tests.scorers import pretrained_scorer
from tests.support import write

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

ITEMS = [Item("the cat sat"), Item("a cat ran home"), Item("the dog sat down")]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tiny_models.tiny_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


@pytest.fixture
def asked(monkeypatch):
    """Lists the items that reach the network."""
    items = []
    word_scores = CausalLM.word_scores

    def listing(self, given, uncorrected=False):
        items.extend(given)
        return word_scores(self, given, uncorrected)

    monkeypatch.setattr(CausalLM, "word_scores", listing)
    return items


def scores(folder, items=ITEMS, uncorrected=False, **settings):
    return pretrained_scorer(CausalLM(str(folder), **settings)).word_scores(items, uncorrected)


def change_weights(folder):
    """Write other weights into the same file, with its old size and time."""
    file = folder / "model.safetensors"
    status = file.stat()
    weights = safetensors.load(file.read_bytes())
    doubled = {name: 2 * values for name, values in weights.items()}
    file.write_bytes(safetensors.save(doubled, {"format": "pt"}))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size


def test_only_an_edited_item_is_scored_again(folder, asked):
    first = scores(folder)
    asked.clear()
    edited = Item("a dog ran home")
    again = scores(folder, [ITEMS[0], edited, ITEMS[2]])
    assert asked == [edited]
    np.testing.assert_equal([again[0], again[2]], [first[0], first[2]])


def test_an_interrupted_run_keeps_its_finished_chunks(folder, asked, monkeypatch):
    monkeypatch.setattr("lmcompare.trained.pretrained_scorer._SECONDS_A_CHUNK", 1e-12)
    listing = CausalLM.word_scores

    def interrupted(self, given, uncorrected=False):
        if ITEMS[2] in given:
            raise KeyboardInterrupt
        return listing(self, given, uncorrected)

    monkeypatch.setattr(CausalLM, "word_scores", interrupted)
    with pytest.raises(KeyboardInterrupt):
        scores(folder)
    monkeypatch.setattr(CausalLM, "word_scores", listing)
    scores(folder)
    assert asked == ITEMS


@pytest.mark.parametrize(
    "change",
    [
        {"uncorrected": True},
        {"boundary": False},
        {"start": False},
        {"window": 2},
        # One item, since in half precision a batch's rounding may fail the audit.
        {"dtype": "bfloat16", "items": 2 * [ITEMS[1]]},
        {"items": [item._replace(open_ended=True) for item in ITEMS]},
        {"items": [Item(item.text.replace(" ", "\n")) for item in ITEMS]},
    ],
)
def test_whatever_decides_a_score_is_in_its_key(folder, change):
    usual = scores(folder)
    beside_the_usual = scores(folder, **change)
    shutil.rmtree(score_store.folder())
    np.testing.assert_equal(beside_the_usual, scores(folder, **change))
    assert not np.array_equal(usual[1].log_probs, beside_the_usual[1].log_probs)


def test_the_device_is_in_the_key(folder):
    assert CausalLM(str(folder)).score_key() != CausalLM(str(folder), device="cuda").score_key()


def test_new_weights_with_the_old_size_and_time_are_noticed(folder, monkeypatch):
    monkeypatch.setattr(identity, "_SETTLED_NANOSECONDS", 0)  # so that files' hashes are kept
    before = scores(folder)
    change_weights(folder)
    after = scores(folder)
    assert not np.allclose(before[0].log_probs, after[0].log_probs)
    shutil.rmtree(score_store.folder())
    np.testing.assert_equal(after, scores(folder))


def test_weights_that_change_while_scoring_are_not_stored_as_the_old(original, folder, monkeypatch):
    word_scores = CausalLM.word_scores

    def saved_meanwhile(self, given, uncorrected=False):
        change_weights(folder)
        return word_scores(self, given, uncorrected)

    with monkeypatch.context() as patched:
        patched.setattr(CausalLM, "word_scores", saved_meanwhile)
        (of_new_weights,) = scores(folder, ITEMS[:1])
    (of_old_weights,) = scores(original, ITEMS[:1])
    assert not np.allclose(of_old_weights.log_probs, of_new_weights.log_probs)


@pytest.mark.parametrize("part", ["_version", "source_digest"])
def test_other_libraries_or_code_score_again(folder, asked, monkeypatch, part):
    scores(folder, ITEMS[:1])
    monkeypatch.setattr(identity, part, lambda _: "another")
    monkeypatch.setattr(loading, "software_digest", identity.software_digest.__wrapped__)
    scores(folder, ITEMS[:1])
    assert asked == 2 * ITEMS[:1]


def test_a_branch_that_has_moved_is_another_model(monkeypatch):
    keys = set()
    for commit in ("a" * 40, "b" * 40):
        monkeypatch.setattr(identity, "_commit", lambda *_, commit=commit: commit)
        keys.add(CausalLM("some/model").score_key())
        loading.cached_checkpoint.cache_clear()  # as in a new process
    assert len(keys - {None}) == 2


def test_nothing_is_kept_in_lowered_precision_or_for_a_users_subclass(folder):
    class Mine(CausalLM):
        pass

    assert Mine(str(folder)).score_key() is None
    with torch.autocast("cpu"):
        assert CausalLM(str(folder)).score_key() is None


def test_the_store_holds_no_words_of_the_items(folder):
    lmcompare.load(folder).score(["confidential stimulus"])
    (file,) = score_store.folder().iterdir()
    assert b"log_probs" in file.read_bytes()
    assert b"confidential" not in file.read_bytes()


@pytest.mark.parametrize("command", ["score", "pairs"])
def test_stored_scores_need_neither_pytorch_nor_transformers(cli, folder, tmp_path, command):
    if command == "score":
        arguments = ["score", folder, write(tmp_path / "items.txt", ["the cat sat", "a cat ran"])]
    else:
        rows = ["sentence_good,sentence_bad", "the cat sat,cat the sat", "a cat ran,ran a cat"]
        arguments = ["pairs", write(tmp_path / "pairs.csv", rows), "--models", folder, "--out", "r"]
    first = cli(*arguments)
    assert first.status == 0
    shutil.rmtree("r", ignore_errors=True)
    # Workers inherit the path, so none of them can import these either.
    blocked = tmp_path / "blocked"
    blocked.mkdir()
    for library in ("torch", "transformers"):
        write(blocked / f"{library}.py", ["raise SystemExit('imported')"])
    path = os.pathsep.join([str(blocked), *sys.path])
    again = subprocess.run(
        [sys.executable, "-m", "lmcompare", *arguments],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert again.returncode == 0, again.stderr
    assert again.stdout == first.out
