"""What a reader needs in order to trust and repeat a run: data, settings, notes and signature."""

from collections import defaultdict
from collections.abc import Iterator

from lmcompare.evaluation.methods import METHODS
from lmcompare.models.settings import setting_text
from lmcompare.report.page import Block
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results

_SPLITS = {"train": "Training", "dev": "Development", "test": "Test"}


def failures(results: Results) -> list[str]:
    return [
        f"{failure.model} failed"
        + (
            f" at {', '.join(map(str, failure.train_sentences))} sentences"
            if failure.train_sentences
            else ""
        )
        + (f" in {', '.join(failure.tasks)}" if failure.tasks else "")
        + f": {failure.reason}"
        for failure in results.record.failures
    ]


def notices(results: Results) -> list[str]:
    """What must not be missed: failures, and warnings about the data or a model."""
    warnings = (f"{row.model}. {warning}" for row in results.rows for warning in row.warnings)
    bare = [reason for ranking in results.rankings for reason in ranking.why_no_intervals()]
    others = dict.fromkeys([*warnings, *_too_small(results), *bare])
    return [*failures(results), *results.record.notes, *others]


def _too_small(results: Results) -> Iterator[str]:
    for ranking in results.rankings:
        shown = {row.model for row in ranking.at_size()}
        if absent := ", ".join(
            dict.fromkeys(row.model for row in ranking.rows if row.model not in shown)
        ):
            yield (
                f"The main table and the paired differences are at {ranking.largest_size:,} training sentences, so "
                f"they leave out {absent}. The learning curves and metrics.csv have every size."
            )


def data_blocks(results: Results) -> list[Block]:
    record, data = results.record, results.record.data
    rows = [
        [
            _SPLITS[name],
            *(f"{count:,}" for count in (split.documents, split.sentences, split.tokens)),
            f"{split.unk_rate:.1%}",
            record.signature[name],
        ]
        for name, split in data.splits.items()
    ]
    facts = list(data.choices)
    if rows:
        facts.append(f"The run's vocabulary has {data.candidates:,} candidates, <unk> included.")
    train, test = data.splits.get("train"), data.splits.get("test")
    if train and test:
        facts.append(
            f"{data.test_sentences_in_train:,} of the {test.sentences:,} test sentences also occur in the training "
            f"text, where {data.repeated_train_sentences:,} sentences "
            f"({data.repeated_train_sentences / train.sentences:.1%}) repeat an earlier one."
        )
    for label, task in record.tasks.items():
        if not task.bootstrapped_as:
            source = METHODS[task.metrics[0].method].source.format(passages=task.passages)
            facts.append(f"The intervals of {label} come from {source}.")
    blocks: list[Block] = []
    if rows:
        blocks.append(data.credit or f"Text: {data.name}.")
        blocks.append(
            Table(["Text", "Documents", "Sentences", "Tokens", "<unk> rate", "Hash"], rows)
        )
    return [*blocks, " ".join(facts)]


def provenance(results: Results) -> list[Block]:
    record = results.record
    settings = [
        [
            label,
            model.name,
            ", ".join(f"{name}={setting_text(value)}" for name, value in model.settings.items()),
        ]
        for label, model in record.models.items()
        if model.settings or label != model.name
    ]
    run = {
        name: record.experiment[name]
        for name in ("sizes", "vocab_size", "seed", "test_sentences", "shuffle_test")
    }
    facts = {
        "Run": {name: value for name, value in run.items() if value is not None}
        | record.signature["preprocessing"],
        "Signature": {"vocabulary": record.signature["vocabulary"]}
        | {f"{row.task} {row.mode}": row.signature for row in results.rows},
        **{label: task.settings for label, task in record.tasks.items() if task.settings},
        "Versions": record.versions,
    }
    return [
        *data_blocks(results),
        *([Table(["Label", "Model", "Settings"], settings, text_columns=3)] if settings else []),
        [
            "Every model in the tables passed the checks on its probabilities, and the audit.",
            *_model_notes(results),
            *(
                f"{heading}: "
                + ", ".join(f"{name} {setting_text(value)}" for name, value in values.items())
                for heading, values in facts.items()
            ),
        ],
    ]


def _model_notes(results: Results) -> list[str]:
    """Each note once, with its models and, unless it holds at all of them, its sizes."""
    sizes: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    all_sizes = defaultdict(set)
    for row in results.rows:
        if row.seed == results.record.experiment["seeds"][0]:
            all_sizes[row.model].add(row.train_sentences)
            for note in row.notes:
                sizes[note][row.model].add(row.train_sentences)
    return [
        ", ".join(
            model if at == all_sizes[model] else f"{model} (at {', '.join(map(str, sorted(at)))})"
            for model, at in models.items()
        )
        + f": {note}"
        for note, models in sizes.items()
    ]
