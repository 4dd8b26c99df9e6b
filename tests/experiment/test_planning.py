from dataclasses import dataclass

import pytest

import lmcompare
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.errors import InputError
from lmcompare.experiment.grid import Grid, JobData
from lmcompare.experiment.jobs import make_jobs
from lmcompare.experiment.scheduling import Scheduler
from lmcompare.experiment.settings import Entry
from lmcompare.experiment.workers import LocalWorkers
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots
from lmcompare.text.tokenizer import Tokenizer
from tests.plugins import Unigram
from tests.support import CORPORA, markov_texts


def jobs_for(models, sizes, memory=8e9, texts=None):
    train, test = texts or markov_texts()
    slots = Slots()
    slots.items = text_items(test)
    data = JobData(train, None, {"slots": slots}, Tokenizer(), 0)
    grid = Grid(modes=["frozen"])
    for name in models:
        grid.add(Entry(name=name, label=str(name), sizes=sizes), {}, data)
    return make_jobs(grid.cells, memory)


def shapes(jobs):
    return sorted((job.size, *dict.fromkeys(cell.label for cell in job.cells)) for job in jobs)


def test_curves_take_one_pass_and_n_grams_go_together():
    jobs = jobs_for(["sp", "kn3-both", "gt2", "kn3", "sp:passes=2"], [10, 20])
    ngrams = "gt2", "kn3", "kn3-both"
    assert shapes(jobs) == [
        (10, *ngrams),
        (10, "sp:passes=2"),
        (20, *ngrams),
        (20, "sp"),
        (20, "sp:passes=2"),
    ]


def test_members_are_trained_with_their_mixture():
    mixture = "mixture:members=sp+kn2"
    assert shapes(jobs_for([mixture, "sp", "kn2", "uniform"], [20])) == [
        (20, "kn2", "sp", mixture),
        (20, "uniform"),
    ]


def test_a_mixture_leaves_its_members_own_results_alone():
    def cells(models):
        return [
            cell.key
            for job in jobs_for(models, [10, 20])
            for cell in job.cells
            if cell.label == "logreg-sgd"
        ]

    assert cells(["logreg-sgd", "mixture:members=logreg-sgd"]) == cells(["logreg-sgd"]) != []


def test_a_mixture_with_nothing_to_tune_on_is_refused():
    with pytest.raises(InputError, match="give --dev or larger --sizes"):
        jobs_for(["mixture"], [1, 20])


def test_logreg_at_the_papers_size_is_refused_with_the_figure_and_the_remedy():
    dataset = load_dataset(DataSettings(vocab_size=5006))
    figure = r"logreg needs about \d\d\.\d GB .* 8\.0 GB is available"
    remedy = "--vocab-size 500, or else use logreg-sgd"
    with pytest.raises(InputError, match=f"{figure}; .*{remedy}"):
        jobs_for(["logreg"], [len(dataset.train)], texts=(dataset.train, dataset.test))


def test_jobs_that_do_not_fit_together_run_in_turn():
    large, other, small = jobs_for(
        [f"tests.plugins:Gated:gigabytes={size}" for size in (5, 4, 1)], [10]
    )
    scheduler = Scheduler(LocalWorkers(2, 8e9, None, True), None, True)
    assert scheduler._next([other], [large]) is None
    assert scheduler._next([other, small], [large]) is small
    assert scheduler._next([other], []) is other


def test_a_model_that_uses_all_cores_goes_first_and_alone():
    class Greedy(Unigram):
        def cost(self, train, test):
            return super().cost(train, test)._replace(runs_alone=True)

    greedy, other = jobs_for(["kn3", Greedy], [10])
    scheduler = Scheduler(LocalWorkers(2, 8e9, None, True), None, True)
    assert greedy.runs_alone
    assert scheduler._next([other], [greedy]) is scheduler._next([greedy], [other]) is None


@pytest.mark.parametrize(
    ("models", "cores", "here"),
    [
        (["kn2", "kn3"], 2, [True]),
        (["kn2", "sp"], 1, [True, True]),
        (["kn2", "sp"], 2, [False, False]),
        ([Unigram], 1, [False]),
        (["mixture:members=kn2+tests.plugins:Unigram"], 1, [False]),
    ],
)
def test_only_a_users_class_or_parallel_training_gets_workers(models, cores, here):
    placed = LocalWorkers(cores, 8e9, None, True).placed(jobs_for(models, [10]))
    assert [job.in_this_process for job in placed] == here


def test_trained_models_are_scored_without_a_worker(harbour, monkeypatch):
    monkeypatch.delattr("lmcompare.experiment.workers._Worker")
    models = [harbour("kn2"), harbour("gt2"), "kn3"]
    task = f"pairs:path={CORPORA / 'pairs.csv'}"
    table = lmcompare.evaluate(models, tasks=task, corpus=CORPORA / "harbour.txt", sizes="all")
    assert set(table.model) == {"kn2", "gt2", "kn3"}


def test_a_job_on_a_gpu_runs_alone():
    @dataclass
    class Placed(Unigram):
        device: str = "cpu"

    for device in ("cpu", "cuda:1"):
        (job,) = jobs_for([Placed(device=device)], [10])
        assert job.runs_alone == (device != "cpu")
