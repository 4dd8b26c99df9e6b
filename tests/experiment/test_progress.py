import pytest

from lmcompare.experiment.jobs import Job
from lmcompare.experiment.scheduling import Progress


@pytest.mark.parametrize(("runs_alone", "left"), [(False, "10:00"), (True, "20:00")])
def test_the_time_left_adds_up_the_jobs_that_must_take_turns(runs_alone, left):
    jobs = [Job(1, [], seconds=600, bytes=0, runs_alone=runs_alone) for _ in range(2)]
    assert Progress(jobs, slots=2, title="", quiet=True)._status() == f"0/2 jobs, about {left} left"


def test_a_lone_job_is_left_to_say_how_long_it_will_take():
    job = Job(1, [], seconds=600, bytes=0, runs_alone=True)
    progress = Progress([job], slots=2, title="", quiet=True)
    progress.started(job)
    assert progress._status() == "0/1 jobs"
