"""A reader needs a run's data, settings, notes and signature in order to trust and repeat it."""

from collections import defaultdict
from collections.abc import Iterator

from lmcompare.report import numbers
from lmcompare.report.page import Block
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import RunRecord

_SPLITS = {"train": "Training", "dev": "Development", "test": "Test"}
_SHOWN_SETTINGS = ("sizes", "vocab_size", "pieces", "seed", "test_sentences", "shuffle_test")


def failures(results: Results) -> list[str]:
    """Say of each failure which model it befell, where, and why."""
    lines = []
    for failure in results.record.failures:
        line = f"{failure.model} failed"
        if failure.train_sentences:
            line += f" at {numbers.listed(failure.train_sentences)} sentences"
        if failure.tasks:
            line += f" in {', '.join(failure.tasks)}"
        lines.append(f"{line}: {failure.reason}")
    return lines


def notices(results: Results) -> list[str]:
    """Return what must not be missed: failures, and warnings about the data or a model."""
    warnings = []
    for row in results.rows:
        warnings += [f"{row.model}. {warning}" for warning in row.warnings]
    warnings += _not_at_the_largest_size(results)
    for ranking in results.rankings:
        warnings += ranking.why_no_intervals()
    return [*failures(results), *results.record.notes, *dict.fromkeys(warnings)]


def _not_at_the_largest_size(results: Results) -> Iterator[str]:
    for ranking in results.rankings:
        shown = {row.model for row in ranking.at_size()}
        absent = dict.fromkeys(row.model for row in ranking.rows if row.model not in shown)
        if absent:
            yield (
                f"The main table and the paired differences are at {ranking.largest_size:,} "
                f"training sentences, so they leave out {', '.join(absent)}. The learning curves "
                "and metrics.csv have every size."
            )


def data_blocks(results: Results) -> list[Block]:
    """Describe the run's text, as far as it was used."""
    record = results.record
    blocks: list[Block] = []
    if record.splits_used():
        blocks.append(record.data.credit or f"Text: {record.data.name}.")
        blocks.append(_split_table(record))
    facts = " ".join(_data_facts(record))
    if facts:
        blocks.append(facts)
    return blocks


def _split_table(record: RunRecord) -> Table:
    rows = []
    for name, split in record.splits_used().items():
        counts = [f"{count:,}" for count in (split.documents, split.sentences, split.tokens)]
        rows.append([_SPLITS[name], *counts, f"{split.unk_rate:.1%}", record.signature[name]])
    return Table(["Text", "Documents", "Sentences", "Tokens", "<unk> rate", "Hash"], rows)


def _data_facts(record: RunRecord) -> Iterator[str]:
    data = record.data
    yield from data.choices
    splits = record.splits_used()
    if splits:
        yield f"The run's vocabulary has {data.candidates:,} candidates, <unk> included."
    train = splits.get("train")
    test = splits.get("test")
    if train and test:
        repeated = data.repeated_train_sentences
        yield (
            f"{data.test_sentences_in_train:,} of the {test.sentences:,} test sentences also occur "
            f"in the training text, where {repeated:,} sentences "
            f"({repeated / train.sentences:.1%}) repeat an earlier one."
        )


def provenance(results: Results) -> list[Block]:
    """Describe the run's data, its models' settings and notes, and its signature."""
    blocks = data_blocks(results)
    rows = []
    for label, model in results.record.models.items():
        if model.settings or results.labels[label] != model.name:
            rows.append([label, results.labels[label], numbers.settings(model.settings)])
    if rows:
        blocks.append(
            Table(["Model", "Its label in the CSV files", "Settings"], rows, text_columns=3)
        )
    checked = "Every model in the tables passed the checks on its probabilities, and the audit."
    blocks.append([checked, *_model_notes(results), *_run_facts(results.record)])
    return blocks


def _run_facts(record: RunRecord) -> list[str]:
    """Return a line each for the run's settings, its signature, its tasks and the versions."""
    settings = {}
    for name in _SHOWN_SETTINGS if record.splits_used() else ["seed"]:
        settings[name] = record.experiment.get(name)
    settings |= record.signature["preprocessing"]
    signature = {"vocabulary": record.signature["vocabulary"]}
    for row in record.results:
        signature[f"{row.task} {row.mode}"] = row.signature

    facts = {"Run": settings, "Signature": signature}
    for label, task in record.tasks.items():
        if task.settings:
            facts[label] = task.settings
    facts["Versions"] = record.versions
    return [f"{heading}: {numbers.settings(values, ' ')}" for heading, values in facts.items()]


def _model_notes(results: Results) -> list[str]:
    """Give each note once, with its models, and with their sizes unless it holds at them all."""
    first_seed = results.record.experiment["seeds"][0]
    all_sizes = defaultdict(set)
    noted_sizes: dict[str, dict[str, set[int]]] = {}
    for row in results.rows:
        if row.seed != first_seed:
            continue
        all_sizes[row.model].add(row.train_sentences)
        for note in row.notes:
            by_model = noted_sizes.setdefault(note, defaultdict(set))
            by_model[row.model].add(row.train_sentences)

    lines = []
    for note, by_model in noted_sizes.items():
        subjects = []
        for model, sizes in by_model.items():
            where = "" if sizes == all_sizes[model] else f" (at {numbers.listed(sorted(sizes))})"
            subjects.append(model + where)
        lines.append(f"{', '.join(subjects)}: {note}")
    return lines
