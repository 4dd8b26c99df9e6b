"""Paragraphs that an author can paste, from what the run recorded, with their references."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from lmcompare.errors import counted, in_a_list
from lmcompare.evaluation.methods import METHODS
from lmcompare.evaluation.statistics import LEVEL
from lmcompare.paths import named_briefly
from lmcompare.report.model_methods import DescribedModel, model_sentences, model_table, named
from lmcompare.report.tables import Table, escaped_markdown
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import RunRecord
from lmcompare.tasks.methods import language_name, repeats_left_out

_CORPORA = {
    "sotu": "the State of the Union addresses of the American Presidency Project "
    "(Peters and Woolley, n.d.)",
    "ptb": "the Penn Treebank (Marcus et al. 1993; Mikolov et al. 2010)",
    "novels": "English books in the CLiC corpora (Mahlberg et al. 2016)",
    "clauses": "the relative-clause language (Miikkulainen 1990)",
}
_PARTS = {"train": "training", "dev": "development", "test": "testing"}
_LINES: dict[bool | None, str] = {True: "at line breaks", False: "without regard to line breaks"}


class Methods(NamedTuple):
    paragraphs: list[str]
    models: Table

    def markdown(self) -> str:
        escaped = [escaped_markdown(paragraph) for paragraph in self.paragraphs]
        return "\n\n".join(["# Methods", *escaped, self.models.markdown()])

    @property
    def bibtex(self) -> str:
        # An earlier release's credit for a data set has only the year in brackets.
        text = " ".join(self.paragraphs).replace("(", "")
        return "\n".join(entry for cited, entry in bibliography().items() if cited in text)


def bibliography() -> dict[str, str]:
    """Return the BibTeX entries by their short forms, each of which is a comment above its own."""
    library = files("lmcompare.report").joinpath("references.bib").read_text(encoding="utf-8")
    works = (work.removeprefix("% ").partition("\n") for work in library.strip().split("\n\n"))
    return {short_form: f"{entry}\n" for short_form, _, entry in works}


def methods_of(results: Results) -> Methods:
    record = results.record
    with_results = {row.model for row in results.rows}
    models = [DescribedModel(results, name) for name in record.models if name in with_results]
    text = list(_text(record))
    paragraphs = [text, [*model_sentences(models), *_training(record, models)]]
    for task in map(results.of_task, record.tasks):
        if not task.rows:
            continue
        heading = [f"Task {results.task_names[task.label]}."] if len(record.tasks) > 1 else []
        procedure = [*heading, *_procedure(task)]
        statistics = list(_statistics(task))
        is_in_one = text or heading or not statistics
        paragraphs += [procedure + statistics] if is_in_one else [procedure, statistics]
    paragraphs[-1] += _closing(record)
    return Methods([" ".join(own) for own in paragraphs if own], model_table(models))


def _text(record: RunRecord) -> Iterator[str]:
    """Describe the run's own text, if any model learned from it or was tested on it."""
    splits = record.splits_used()
    if not splits:
        return
    experiment = record.experiment
    sizes = {
        part: f"{counted(split.sentences, 'sentence')}, {counted(split.tokens, 'token')}"
        for part, split in splits.items()
    }
    if experiment.get("train") or experiment.get("test"):
        for part, size in sizes.items():
            name = record.test_name if part == "test" else named_briefly(experiment[part])
            yield f"The text for {_PARTS[part]} came from {name} ({size})."
    else:
        source = _CORPORA[record.data.name] if record.data.credit else record.data.name
        parts = in_a_list(f"{_PARTS[part]} ({size})" for part, size in sizes.items())
        divided = "separate parts" if len(sizes) > 1 else "a part"
        yield f"The text came from {source}, with {divided} for {parts}."
        if record.data.shares_documents and len(sizes) > 1:
            yield "The parts were different passages of the same documents."
    if "test" in splits:
        if experiment.get("evaluate_on") == "dev":
            yield "Development text stood in for the real test text, which was not used."
        if experiment["test_sentences"]:
            yield "The test sentences were a random sample of the whole, drawn in passages."
        if experiment["shuffle_test"]:
            yield "The test sentences were put in random order."
    yield from _tokenising(record)
    has_slots = any(task.scoring == "slots" for task in record.tasks.values())
    if "train" in record.data.splits and (record.trained_any or has_slots):
        yield _vocabulary(record)


def _tokenising(record: RunRecord) -> Iterator[str]:
    settings = record.signature["preprocessing"]
    if settings["tokenized"] or record.data.name == "clauses" or ".conll" in record.data.name:
        yield "The text came already divided into sentences and tokens."
    else:
        rules = f"by rules for {language_name(record.experiment.get('language', 'en'))}"
        lines = _LINES.get(record.experiment.get("lines"), "")
        yield (
            f"Prose was split into sentences {lines or rules}, and tokenised in the manner of the "
            f"Penn Treebank{f', {rules}' if lines else ''}."
        )
    yield f"Tokens {'kept their capitals' if settings['keep_case'] else 'were put in lower case'}."


def _vocabulary(record: RunRecord) -> str:
    data = record.data
    experiment = record.experiment
    if data.borrowed_vocabulary:
        lender = next(name for name, model in record.models.items() if model.came_trained)
        return f"The vocabulary, of {data.candidates:,} types, was that of {lender}."
    if record.has_pieces:
        return (
            f"Tokens were cut into {data.candidates:,} subword pieces, learned from the training "
            "text by byte-pair encoding (Sennrich et al. 2016; Kudo and Richardson 2018)."
        )
    size = experiment["vocab_size"]
    by_rule = {"all": "all training tokens", "twice": "the training tokens seen at least twice"}
    members = [
        by_rule.get(size) or f"the {min(size, data.candidates - 1):,} commonest training tokens"
    ]
    if experiment.get("vocab"):
        members.append(f"the words of {named_briefly(experiment['vocab'])}")
    unknown = f"{data.splits['train'].unk_rate:.1%} of the training text"
    members.append(f"an unknown word that stood for all others ({unknown})")
    return f"The vocabulary had {data.candidates:,} types: {in_a_list(members)}."


def _training(record: RunRecord, models: list[DescribedModel]) -> Iterator[str]:
    models_by_sizes = defaultdict(list)
    for model in models:
        if record.models[model.name].learned_here:
            sizes = sorted({row.train_sentences for row in model.rows})
            models_by_sizes[tuple(sizes)].append(model.name)
    for own_sizes, names in models_by_sizes.items():
        subject = named(names, len(models))
        counts = in_a_list(f"{size:,}" for size in own_sizes)
        nested = "nested samples of " if len(own_sizes) > 1 else ""
        yield f"We trained {subject} on {nested}{counts} sentences."
    seeds = [str(seed) for seed in record.experiment["seeds"]]
    if models_by_sizes and len(seeds) > 1:
        yield f"Training was repeated with the seeds {in_a_list(seeds)}; tests are for the first."
    elif models_by_sizes and seeds != [str(record.experiment["seed"])]:
        yield f"Training had the seed {seeds[0]}."
    for search in record.tuning:
        yield (
            f"The settings of {search['model']} were chosen in {len(search['trials'])} trials, by "
            f"slot perplexity on {search['scored_on']}."
        )
    if any(len(sizes) > 1 for sizes in models_by_sizes):
        yield "The tests, and the table of settings, are for the largest size."
    else:
        yield "The table gives the settings."


def _procedure(ranking: Ranking) -> Iterator[str]:
    task = ranking.task
    rows = ranking.rows
    if task.methods:
        yield from task.methods
    else:  # a task with no sentences of its own, as in the runs of earlier releases
        yield f"The task had {task.summary}."
        yield from repeats_left_out(task.repeats, "item")
        yield f"{task.description} {task.credit}".strip()
    models = ranking.record.models
    ours = dict.fromkeys(row.model for row in rows if not models[row.model].is_pretrained)
    if ours and "raw" in task.settings:
        how = "as prose" if task.settings["raw"] == "true" else "at spaces alone"
        yield f"For {in_a_list(ours)}, the items were tokenised {how}."
    learners = dict.fromkeys(row.model for row in rows if row.mode == "online")
    if learners:
        frozen = {row.model for row in rows if row.mode == "frozen"}
        also = "also " if frozen.intersection(learners) else ""
        yield (
            f"We {also}tested {in_a_list(learners)} online, with learning from each test sentence "
            "once it had been scored."
        )


def _statistics(ranking: Ranking) -> Iterator[str]:
    """Describe the method of each interval that was given, and then of each comparison."""
    task = ranking.task
    rows = ranking.rows
    with_intervals = {one.metric for row in rows for one in row.values if one.low is not None}
    metrics = [metric for metric in task.metrics if metric.name in with_intervals]
    if not metrics:
        return
    sentences = [METHODS[metric.method].intervals for metric in metrics]
    if task.bootstrapped_as:
        sentences = ["The 95% intervals came from a bootstrap (Efron 1979)."]
    tests = [METHODS[metric.method].test for metric in task.directed_metrics]
    is_compared = any(tests) and len({row.name for row in rows}) > 1
    if is_compared:
        sentences += tests
    for sentence in filter(None, dict.fromkeys(sentences)):
        yield sentence.format(passages=task.passages)
    if not all(ranking.are_alike(rows[0], row, metric) for row in rows for metric in metrics):
        yield (
            "Per word and per byte, models were compared only if they were alike in keeping "
            "capitals and in predicting sentence ends."
        )
    if is_compared or any(row.findings.effects or row.findings.total_slopes for row in rows):
        yield f"Tests were two-sided at the {LEVEL} level, uncorrected for multiple comparisons."


def _closing(record: RunRecord) -> Iterator[str]:
    if record.experiment.get("keep_repeats"):
        yield "Test material was kept even if it also occurred in the training text."
    version = record.versions["lmcompare"]
    yield f"We used lmcompare {version}, with the random seed {record.experiment['seed']}."
