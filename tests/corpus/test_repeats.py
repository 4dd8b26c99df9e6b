"""What a model was trained on stays out of what it is tested on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcompare
from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.repeats import spelt_sentences
from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import InputError
from lmcompare.experiment.runner import Run
from lmcompare.experiment.settings import load_experiment
from lmcompare.text.hashes import hashes_of_strings, hashes_of_text
from lmcompare.text.tokenizer import Tokenizer
from tests.support import CORPORA, ROOT, loaded, text_of, write


def lines(count, seed, length=10, words=40):
    random = np.random.RandomState(seed)
    return [
        " ".join(f"w{word}" for word in random.randint(words, size=length)) for _ in range(count)
    ]


def prepared(**settings):
    return Run(load_experiment(None, {"models": ["kn2"], "tokenized": True, **settings}))


def sentences_tested(run):
    return run.dataset.test.as_typed().sentences.tolist()


def test_the_hash_is_the_polynomial_that_saved_models_hold():
    expected = 0
    for byte in "é''a".encode():
        expected = (expected * 0x9E3779B97F4A7C15 + byte) % 2**64
    assert hashes_of_strings(["É “A"]).tolist() == [expected]


@given(st.text(st.sampled_from("aAİıß .,'’\"“—…n_t"), min_size=1), st.sampled_from(["en", "tr"]))
def test_the_hash_is_the_same_however_a_sentence_is_cut(typed, language):
    text = TextReader(Tokenizer(language=language), lines=True).strings([f"a{typed}"])
    assert hashes_of_text(text).tolist() == hashes_of_strings([f"a{typed}"]).tolist()


@pytest.mark.parametrize("role", ["test", "dev", "further"])
def test_held_out_files_are_left_out_of_a_training_folder(tmp_path, role):
    (tmp_path / "data").mkdir()
    write(tmp_path / "data/train.txt", lines(30, 0))
    inside = write(tmp_path / "data/held.txt", lines(20, 1))
    settings = {"train": tmp_path / "data", "test": write(tmp_path / "test.txt", lines(9, 2))}
    settings |= {"tasks": f"slots:text={inside}"} if role == "further" else {role: inside}
    dataset = prepared(**settings).dataset
    assert len(dataset.train) == 30
    assert "Left held.txt out of training" in dataset.notes[0]


def test_nothing_may_be_left_to_train_on(tmp_path):
    path = write(tmp_path / "a.txt", lines(30, 0))
    with pytest.raises(InputError, match=r"a\.txt: .*nothing is left to train on"):
        prepared(train=path, test=path)


def test_long_repeats_are_left_out_and_short_ones_are_kept(tmp_path):
    long = lines(3, 0)
    short = lines(2, 1, length=9)
    fresh = lines(8, 2)
    files = {
        "train": write(tmp_path / "train.txt", [*lines(20, 3), *long, *short]),
        "dev": write(tmp_path / "dev.txt", [long[0], *lines(4, 4)]),
        "test": write(tmp_path / "test.txt", [*long, *short, *fresh]),
    }
    run = prepared(**files, vocab_size=3)  # sentences are compared before any word is <unk>
    assert (sentences_tested(run), len(run.dataset.dev)) == ([*short, *fresh], 4)
    assert "training text: 3, such as" in run.dataset.notes[0]
    whole = prepared(**files, keep_repeats=True)
    assert (len(whole.dataset.test), len(whole.dataset.dev)) == (13, 5)


def test_a_few_repeats_need_no_warning_unless_they_are_kept(tmp_path):
    repeat = lines(1, 0)
    files = {
        "train": write(tmp_path / "train.txt", [*lines(20, 3), *repeat]),
        "test": write(tmp_path / "test.txt", [*repeat, *lines(20, 2)]),
    }
    left_out = prepared(**files).dataset
    assert (left_out.notes, left_out.choices[-1].startswith("Left out")) == ((), True)
    assert prepared(**files, keep_repeats=True).dataset.notes[0].startswith("Kept")


def test_a_text_that_is_mostly_repeats_of_any_length_is_refused(tmp_path):
    short = lines(11, 0, length=4)
    train = write(tmp_path / "train.txt", short)
    assert prepared(train=train, test=write(tmp_path / "half.txt", [*short[:10], *lines(4, 1)]))
    with pytest.raises(InputError, match=r"most\.txt: 52% of the test text .*--keep-repeats"):
        prepared(train=train, test=write(tmp_path / "most.txt", [*short, *lines(4, 1)]))


def test_the_default_corpus_has_no_long_repeat_left():
    dataset = prepared(tokenized=False, vocab_size="all").dataset
    trained_on = set(spelt_sentences(dataset.train))
    repeats = [sentence for sentence in spelt_sentences(dataset.test) if sentence in trained_on]
    assert dataset.test_repeats[""] > 0
    assert 0 < max(len(sentence.split()) for sentence in repeats) < 10


def test_a_held_out_tail_has_no_long_repeats():
    first = lines(38, 0)
    _, tail = hold_out_tail(text_of([*first, first[0], "w1 w2"]))
    assert tail.words() == ["w1", "w2"]


def test_a_saved_model_remembers_every_sentence_and_no_other(tmp_path):
    many = lines(70_000, 0)
    lmcompare.train(
        "kn1",
        train=write(tmp_path / "a.txt", many),
        tokenized=True,
        sentences=69_000,
        out=tmp_path / "m",
    )
    fresh = [*many[-20:], *lines(10, 1)]
    test = write(tmp_path / "test.txt", [*many[:20], *fresh])
    run = prepared(models=[lmcompare.load(tmp_path / "m")], test=test)
    assert (sentences_tested(run), run.dataset.test_repeats) == (fresh, {"kn1": 20})


def test_a_model_of_the_second_release_is_held_to_what_it_remembers(tmp_path):
    model = lmcompare.load(ROOT / "tests/stored/v2/kn3.model")
    model.save(tmp_path / "again")
    for old in (model, lmcompare.load(tmp_path / "again")):
        with pytest.raises(InputError, match="training text of kn3"):
            prepared(models=[old], test=CORPORA / "harbour.txt", tokenized=False)


def test_check_names_the_model_that_changed_the_test_text(cli, tmp_path):
    test = lines(40, 0)
    files = {
        "train": write(tmp_path / "train.txt", lines(40, 1)),
        "test": write(tmp_path / "test.txt", test),
    }
    settings = {
        **files,
        "tokenized": True,
        "vocab_size": 40,
        "sizes": "all",
        "out": "r",
        "quiet": True,
    }
    lmcompare.evaluate(["kn1"], **settings)
    assert cli("check", "r", "--against", "pins.json", "--update").status == 0
    visitor = lmcompare.train("kn2", texts=["\n".join(test[:5] * 2)], tokenized=True)
    lmcompare.evaluate(
        ["kn1", {"name": visitor, "label": "visitor"}], **settings, tasks=["slots", "left-to-right"]
    )
    outcome = cli("check", "r", "--against", "pins.json")
    assert outcome.status == 2
    assert "5 items of slots that visitor was trained on" in outcome.err
    assert outcome.err.endswith("repeat the command with --update\n")


def test_pairs_in_the_training_text_are_left_out_whole(tmp_path):
    rows = [
        "good,bad",
        "Owls nap.,Owls naps.",
        "It isn’t far.,It aren't far.",
        "Ants dig.,Ants digs.",
    ]
    rows += ["Bees hum.,Bees hums.", "Cows moo.,Cows moos."]
    task = f"pairs:path={write(tmp_path / 'pairs.csv', rows)}"
    text = {"corpus": [], "tokenized": True, "test": write(tmp_path / "test.txt", ["a b"])}
    seen = ["it is n't far .", "ants digs ."]
    items = loaded(task, **text, train=write(tmp_path / "a.txt", seen)).items
    assert ([example[:4] for example in items.examples], items.repeats) == (
        ["Owls", "Bees", "Cows"],
        {"": 2},
    )
    assert (
        len(loaded(task, **text, train=tmp_path / "a.txt", keep_repeats=True).items.examples) == 5
    )
    with pytest.raises(InputError, match=r"pairs\.csv: .*--keep-repeats"):
        loaded(task, **text, train=write(tmp_path / "b.txt", [*seen, "owls nap ."]))


def test_the_items_of_suites_and_of_human_data_are_left_out_too(tmp_path):
    suite = f"suites:path={CORPORA / 'suite.json'}"
    columns = "word_field=word,item_field=item,measures=made_up_rt"
    human = f"human:path={CORPORA / 'reading-times.csv'},{columns}"
    for task in (suite, human):
        whole = loaded(task).items
        train = write(tmp_path / "a.txt", [whole.first[0].text])
        items = loaded(task, corpus=[], train=train, test=CORPORA / "island.txt").items
        assert items.layout.passages.max() == whole.layout.passages.max() - 1


def test_an_arpa_file_of_the_test_text_is_refused(tmp_path):
    files = {
        "train": write(tmp_path / "train.txt", lines(60, 0)),
        "test": write(tmp_path / "test.txt", lines(30, 1)),
    }
    for part, path in files.items():
        lmcompare.train("kn3", train=path, tokenized=True).save_arpa(tmp_path / f"{part}.arpa")
    assert prepared(**files, models=[f"arpa:path={tmp_path / 'train.arpa'}"])
    leaked = f"arpa:path={tmp_path / 'test.arpa'}"
    mixed = {"name": "mixture", "settings": {"members": ["kn2", leaked]}}
    refusal = r"test\.arpa, on slots: it holds 100% .*--keep-repeats"
    for model in (leaked, mixed, lmcompare.load(tmp_path / "test.arpa")):
        with pytest.raises(InputError, match=refusal):
            prepared(**files, models=[model])
    assert prepared(**files, models=[leaked], keep_repeats=True)


def test_an_arpa_file_may_hold_what_the_training_text_holds_too(tmp_path):
    files = {
        name: write(tmp_path / name, lines(300, seed, words=8))
        for seed, name in enumerate(["train", "test"])
    }
    lmcompare.train("kn2", train=files["train"], tokenized=True).save_arpa(tmp_path / "a.arpa")
    assert prepared(**files, models=[f"arpa:path={tmp_path / 'a.arpa'}"], vocab_size=2)
