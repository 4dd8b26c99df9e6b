import pytest
from threadpoolctl import threadpool_info

from lmcompare.numerics import threads
from tests.support import CORPORA


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)


@pytest.mark.parametrize(
    ("variable", "expected"), [("1", 1), (" 3", 3), ("4,2", 4), ("64", 8), ("", 8), ("0", 8)]
)
def test_omp_num_threads_is_obeyed(monkeypatch, variable, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.thread_count() == expected


def test_jobs_overrules_the_variable_and_reaches_blas(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with threads.using_threads(None):
        assert threads.thread_count() == 3
    with threads.using_threads(1):
        assert threads.thread_count() == 1
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert threads.thread_count() == 3


@pytest.mark.parametrize(("flags", "expected"), [([], 3), (["--jobs", 2], 2)])
def test_train_uses_the_threads_that_were_asked_for(cli, monkeypatch, flags, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    seen = []
    monkeypatch.setattr(
        "lmcompare.models.uniform.Uniform.fit", lambda *_: seen.append(threads.thread_count())
    )
    outcome = cli("train", "uniform", "--corpus", CORPORA / "harbour.txt", "--out", "m", *flags)
    assert outcome.status == 0
    assert seen == [expected]
