"""The corpus `novels`, with short stand-ins for its books."""

import pytest

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.experiment.settings import load_experiment
from lmcompare.files import public_data
from lmcompare.studies.sp import study
from tests.support import write

HELD_OUT = ["ChiLit/secret", "19C/basker", "ChiLit/railway", "ArTs/timemachine"]
TRAINING = ["19C/emma", "AAW/sport", "DNov/OT"]


def write_book(folder, book):
    path = folder / f"{book}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    return write(path, [f"Book {path.stem} has line {number}." for number in range(260)])


@pytest.fixture
def books(tmp_path, monkeypatch, publish):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path / "data"))
    for book in HELD_OUT + TRAINING:
        write_book(tmp_path / "data/novels", book)
    publish()
    write_book(tmp_path / "data/novels", "19C/stray")


def names_in(text):
    return [sentence.split()[1].lower() for sentence in text.as_typed().sentences]


def test_the_published_list_has_every_book():
    names = public_data.file_names("novels")
    assert len(names) == 154
    assert {f"{book}.txt" for book in HELD_OUT + TRAINING} <= set(names)


def test_four_books_are_held_out_and_the_rest_are_mixed_in_passages(books):
    data = load_dataset(DataSettings(corpus="novels", vocab_size="all"))
    assert set(names_in(data.test)) == {"secret", "basker"}
    assert set(names_in(data.dev)) == {"railway", "timemachine"}
    train = data.ordered(0)
    assert len(train) == 3 * 260
    assert set(names_in(train[:250])) == set(names_in(train)) == {"emma", "sport", "ot"}
    passages = [train.take_documents([number]) for number in range(len(train.documents) - 1)]
    assert {len(passage) for passage in passages} == {25, 10}
    assert all(len(set(names_in(passage))) == 1 for passage in passages)
    assert (data.settings.name, data.notes) == ("novels", ())


def test_a_folder_of_that_name_wins(books, tmp_path):
    write_book(tmp_path / "novels", "own")
    data = load_dataset(DataSettings(corpus="novels", vocab_size="all"))
    assert set(names_in(data.train)) == {"own"}


def test_only_the_default_line_up_is_held_to_a_small_size():
    named = load_experiment(None, {"corpus": "novels", "models": ["kn5"]})
    assert named.sizes_within(800_000) == [800_000]
    assert load_experiment(None, {"corpus": "novels"}).sizes_within(800_000)[-1] == 8000


def test_with_no_network_one_line_says_what_to_put_where(cli):
    outcome = cli("run", "--corpus", "novels", "--models", "kn2")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "mahlberg-lab/corpora/64b4590" in outcome.err
    assert "153 more from the folders 19C, AAW, ArTs, ChiLit, DNov" in outcome.err


def test_many_paths_are_named_by_their_count_and_folder(tmp_path):
    paths = [write_book(tmp_path / "shelf", book) for book in HELD_OUT]
    assert DataSettings(train=paths).name == "4 files in shelf"
    assert DataSettings(train=paths[:2]).name == "secret.txt, basker.txt"


def test_the_sp_study_takes_the_papers_sizes_where_the_text_allows(books, monkeypatch):
    paper = study.PAPER._replace(train=500, usual=100, sweeps=100, test=50)
    monkeypatch.setattr(study, "PAPER", paper)
    runs = study.experiments({"corpus": "novels"}, study.FULL)
    sizes = {entry.name: entry.sizes for entry in runs["main"].experiment.models}
    assert set(sizes["sp"]) == {100, 500, 780}
    assert sizes["sp:lesion=right"] == [100]
    assert runs["main"].experiment.sizes == [100, 500]
    assert runs["features"].experiment.models[-1].tune.size == 100
    assert len(runs["sweeps"].dataset.test) == 50
