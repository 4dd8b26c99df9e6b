"""What a finished run prints."""

from collections.abc import Iterator

from lmcompare.report import effects, headlines, summary
from lmcompare.results.finished_run import Results


def paragraphs(results: Results) -> Iterator[str]:
    """Yield each task's tables and findings, and then what must be said beside them."""
    for label, task in results.record.tasks.items():
        for ranking in results.rankings:
            if ranking.label != label:
                continue
            if ranking.at_size():
                yield summary.caption(ranking)
                yield summary.main_table(ranking).text()
            yield headlines.finding(ranking)
        whole_task = results.of_task(label)
        if effects.has_effects(whole_task):
            yield effects.caption(whole_task)
            yield effects.effects_table(whole_task).text()
        below = [*summary.left_out(whole_task), task.footnote, task.credit]
        if any(below):
            yield "\n".join(filter(None, below))
