import hashlib
import os
import shutil
import signal
from functools import cache
from typing import NamedTuple

import pytest
from hypothesis import settings

import lmcompare
from lmcompare import score_store
from lmcompare.cli import main
from lmcompare.files import public_data
from lmcompare.report import plot_style
from tests.support import CORPORA, markov_lines, write

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Tests run side by side, and PyTorch's idle threads would otherwise spin on each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_MANUAL_SECONDS = 3600  # these train and download real models


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def pytest_configure():
    """A script's `command &` ignores Ctrl-C, which the programs that tests start would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("manual"):
            item.add_marker(pytest.mark.timeout(_MANUAL_SECONDS))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["LMCOMPARE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["LMCOMPARE_DATA"] = str(tmp_path_factory.mktemp("public"))
    public_data._HOST = "offline:"  # not an address, so that no test can download anything
    public_data._PAUSES = (0, 0, 0)


@pytest.fixture(autouse=True)
def no_stored_scores(private_cache):
    """No test may be answered by the scores or verdicts that another has stored."""
    shutil.rmtree(score_store.folder(), ignore_errors=True)


@pytest.fixture(autouse=True)
def quick_pictures(request, monkeypatch):
    """Only the tests of the report need each picture in every format, at full size."""
    if request.path.parent.name != "report":
        monkeypatch.setattr(plot_style, "_METADATA", {"png": None})
        monkeypatch.setattr(plot_style, "_PNG_DOTS_AN_INCH", 50)


@pytest.fixture
def publish(monkeypatch, tmp_path_factory):
    """Makes the stand-ins that are now in the data folder count as the published files."""

    def record_checksums():
        folder = public_data.data_folder()
        lines = []
        for file in folder.glob("*/**/*.*"):
            checksum = hashlib.sha256(file.read_bytes()).hexdigest()
            lines.append(f"{checksum}  {file.relative_to(folder).as_posix()}")
        listing = write(tmp_path_factory.mktemp("published") / "checksums", lines)
        monkeypatch.setattr(public_data, "_CHECKSUMS", listing)

    return record_checksums


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Flags for a small training and test text."""
    folder = tmp_path_factory.mktemp("data")
    train, test = (
        write(folder / "train.txt", markov_lines(300, 1)),
        write(folder / "test.txt", markov_lines(80, 2)),
    )
    return ["--train", train, "--test", test, "--tokenized", "--vocab-size", "22"]


@pytest.fixture(scope="session")
def harbour():
    """Trains a SPEC on the sample of prose, once."""
    return cache(
        lambda spec, **settings: lmcompare.train(spec, corpus=CORPORA / "harbour.txt", **settings)
    )
