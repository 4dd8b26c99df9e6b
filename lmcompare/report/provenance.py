"""A run's warnings, data, settings and signature, by which a reader can trust and repeat it."""

from collections import defaultdict
from collections.abc import Iterable

from lmcompare.report import numbers
from lmcompare.report.page import Block, Note, Section
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import RunRecord, result_name

_SPLITS = {"train": "Training", "dev": "Development", "test": "Test"}
_SHOWN_SETTINGS = ("sizes", "vocab_size", "pieces", "seed", "test_sentences", "shuffle_test")


def failures(results: Results) -> list[str]:
    lines = []
    for failure in results.record.failures:
        line = f"{failure.model} failed"
        if failure.train_sentences:
            line += f" at {_listed(failure.train_sentences)} sentences"
        if failure.tasks:
            line += f" in {', '.join(failure.tasks)}"
        lines.append(f"{line}: {failure.reason}")
    return lines


def notices(results: Results) -> list[str]:
    """Return what must not be missed: failures, and warnings about the data or a model."""
    warnings = [f"{row.model}. {warning}" for row in results.rows for warning in row.warnings]
    for ranking in results.rankings:
        warnings += ranking.why_no_intervals()
    return [*failures(results), *results.record.notes, *dict.fromkeys(warnings)]


def _listed(sizes: Iterable[int]) -> str:
    return ", ".join(map(str, sizes))


def data_blocks(record: RunRecord) -> list[Block]:
    """Describe the run's text as far as it was used, and what was done to it as a routine."""
    data = record.data
    splits = record.splits_used()
    if not splits:
        return [Note(" ".join(data.choices))]
    rows = []
    for name, split in splits.items():
        counts = [f"{count:,}" for count in (split.documents, split.sentences, split.tokens)]
        unknown = f"{split.unk_rate:.1%}" if record.trained_any and split.unk_rate else ""
        rows.append([_SPLITS[name], *counts, unknown, record.signature[name]])
    table = Table(["Text", "Documents", "Sentences", "Tokens", "<unk> rate", "Hash"], rows)
    facts = list(data.choices)
    repeated = data.repeated_train_sentences
    if "train" in splits and "test" in splits and (repeated or data.test_sentences_in_train):
        facts.append(
            f"Of the test sentences that were scored, {data.test_sentences_in_train:,} also occur "
            f"in the training text, where {repeated:,} sentences "
            f"({repeated / splits['train'].sentences:.1%}) repeat an earlier one."
        )
    source = data.credit or f"The text is {data.name}."
    return [source, table.without_empty_columns(), Note(" ".join(facts))]


def provenance(results: Results) -> list[Block]:
    lines = ["Every model in the tables passed the checks on its probabilities, and the audit."]
    for name, label in results.labels.items():
        if name != label:
            lines.append(f"In the CSV files, {name} is {label}")
    lines += [*_model_notes(results), *_run_facts(results.record)]
    return [*data_blocks(results.record), Section("Settings, versions and signature", [lines])]


def _run_facts(record: RunRecord) -> list[str]:
    """Return a line each for the run's settings, its signature, its tasks and the versions."""
    names = _SHOWN_SETTINGS if record.splits_used() else ["seed"]
    settings = {name: record.experiment.get(name) for name in names}
    settings |= record.signature["preprocessing"]
    signature = {"vocabulary": record.signature["vocabulary"]}
    for row in record.results:
        signature[result_name(row.task, row.mode)] = row.signature

    facts = {"Run": settings, "Signature": signature}
    facts |= {label: task.settings for label, task in record.tasks.items() if task.settings}
    facts["Versions"] = record.versions
    return [f"{heading}: {numbers.settings(values, ' ')}" for heading, values in facts.items()]


def _model_notes(results: Results) -> list[str]:
    """Give each note once, with its models, and with their sizes unless it holds at them all."""
    rows = [row for row in results.rows if row.seed == results.record.experiment["seeds"][0]]
    subjects = defaultdict(list)
    for model in results.record.models:
        own = [row for row in rows if row.model == model]
        for note in dict.fromkeys(note for row in own for note in row.notes):
            sizes = {row.train_sentences for row in own if note in row.notes}
            is_at_all = sizes == {row.train_sentences for row in own}
            subjects[note].append(model if is_at_all else f"{model} (at {_listed(sorted(sizes))})")
    return [f"{', '.join(models)}: {note}" for note, models in subjects.items()]
