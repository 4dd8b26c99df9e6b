"""What a reader needs in order to trust and repeat a run: data, settings, notes and signature."""

from collections import defaultdict

from lmcompare.evaluation.statistics import RESAMPLES
from lmcompare.experiment.lineup import setting_text
from lmcompare.experiment.results import Results
from lmcompare.report.page import Block
from lmcompare.report.tables import Table

_SPLITS = {"train": "Training", "dev": "Development", "test": "Test"}


def failures(results: Results) -> list[str]:
    return [
        f"{failure.model} failed"
        + (f" at {', '.join(map(str, failure.train_sentences))} sentences" if failure.train_sentences else "")
        + f": {failure.reason}"
        for failure in results.record.failures
    ]


def notices(results: Results) -> list[str]:
    """What must not be missed: failures, and warnings about the data or a model."""
    warnings = (f"{row.model}. {note}" for row in results.rows for note in row.notes if note.startswith("Warning"))
    return [*failures(results), *results.record.notes, *dict.fromkeys(warnings), *_left_out(results)]


def _left_out(results: Results) -> list[str]:
    shown = {row.model for row in results.at_size()}
    absent = ", ".join(dict.fromkeys(row.model for row in results.rows if row.model not in shown))
    return [
        f"The main table and the paired differences are at {results.largest_size:,} training sentences, so they leave "
        f"out {absent}. The learning curves and results.csv have every size."
    ] * bool(absent)


def data_blocks(results: Results) -> list[Block]:
    data, signature = results.record.data, results.record.signature
    splits = data["splits"]
    rows = [
        [
            _SPLITS[name],
            *(f"{split[what]:,}" for what in ("documents", "sentences", "tokens")),
            f"{split['unk_rate']:.1%}",
            signature[name],
        ]
        for name, split in splits.items()
    ]
    return [
        data["credit"] or f"Text: {data['name']}.",
        Table(["Text", "Documents", "Sentences", "Tokens", "<unk> rate", "Hash"], rows),
        f"Every model chooses among the same {data['candidates']:,} candidates, <unk> included. "
        f"{data['test_sentences_in_train']:,} of the {splits['test']['sentences']:,} test sentences also occur in "
        f"the training text, where {data['repeated_train_sentences']:,} sentences "
        f"({data['repeated_train_sentences'] / splits['train']['sentences']:.1%}) repeat an earlier one; "
        "none was removed. "
        f"Intervals come from {RESAMPLES:,} resamples of {data['passages']:,} passages of consecutive test sentences.",
    ]


def provenance(results: Results) -> list[Block]:
    record = results.record
    settings = [
        [label, model.name, ", ".join(f"{name}={setting_text(value)}" for name, value in model.settings.items())]
        for label, model in record.models.items()
        if model.settings or label != model.name
    ]
    run = {name: record.experiment[name] for name in ("sizes", "vocab_size", "seed", "test_sentences", "shuffle_test")}
    facts = {
        "Run": {name: value for name, value in run.items() if value is not None} | record.signature["preprocessing"],
        "Signature": {"vocabulary": record.signature["vocabulary"]} | {row.mode: row.signature for row in results.rows},
        "Versions": record.versions,
    }
    return [
        *data_blocks(results),
        *([Table(["Label", "Model", "Settings"], settings, text_columns=3)] if settings else []),
        [
            "Every model in the table gave distributions that sum to 1 and passed the hidden-word audit.",
            *_model_notes(results),
            *(
                f"{heading}: " + ", ".join(f"{name} {setting_text(value)}" for name, value in values.items())
                for heading, values in facts.items()
            ),
        ],
    ]


def _model_notes(results: Results) -> list[str]:
    """Each note once, with its models and, unless it holds at all of them, its sizes."""
    sizes: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    all_sizes = defaultdict(set)
    for row in results.rows:
        if row.seed == results.first_seed:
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
        if not note.startswith("Warning")
    ]
