"""The methods are paragraphs that an author can paste. They say only what the run recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from lmcompare.errors import counted
from lmcompare.evaluation.methods import METHODS
from lmcompare.evaluation.statistics import LEVEL
from lmcompare.report import numbers
from lmcompare.report.citations import Citations
from lmcompare.report.model_methods import model_sentences
from lmcompare.report.tables import escaped_markdown
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import RunRecord, TaskRecord

_CORPORA = {
    "sotu": ("the State of the Union addresses of the American Presidency Project", ("peters",)),
    "ptb": ("the Penn Treebank", ("marcus1993", "mikolov2010")),
    "novels": ("English books from the CLiC corpora", ("mahlberg2016",)),
    "clauses": ("the relative-clause language", ("miikkulainen1990",)),
}
#: By the start of a task's credit.
_DATA_SETS = {
    "BLiMP": ("BLiMP", ("warstadt2020",)),
    "SyntaxGym": ("the SyntaxGym suites", ("hu2020",)),
    "UCL": ("the UCL corpus", ("frank2013", "frank2015", "devarda2023")),
}
_PROCEDURES = {
    "slots": "Each test token was hidden in turn, and each model gave a distribution for it.",
    "left-to-right": "Each sentence was scored alone, from left to right.",
    "perplexity": (
        "Each document was scored whole, from left to right. Bits per byte were over its UTF-8 "
        "bytes, perplexity per word over its words between white space, and perplexity per token "
        "over a pretrained model's own pieces."
    ),
    "pairs": "A pair counted as right if the good sentence scored higher, and a tie as half right.",
    "suites": "An item counted as right if its surprisals met its suite's first prediction.",
    "human": (
        "Each measure was fitted by linear regression on the controls, with and without surprisal. "
        "The held-out gain is the gain in log-likelihood per word, by ten-fold cross-validation."
    ),
    "effects": (
        "A region's surprisal was the sum over its words, in bits. Each effect was the mean of the "
        "items' own contrasts."
    ),
}
#: By a metric's method: the works to cite, and how two models are compared.
_STATISTICS = {
    "bootstrap": (("efron1979",), "the same resamples, paired"),
    "exact": (("clopper1934",), "a sign test, extended likewise"),
    "held_out": (("zeileis2020",), "a paired t-test of their held-out log-likelihoods, by cluster"),
}


class Methods(NamedTuple):
    paragraphs: list[str]
    bibtex: str

    def markdown(self) -> str:
        escaped = [escaped_markdown(paragraph) for paragraph in self.paragraphs]
        return "\n\n".join(["# Methods", *escaped]) + "\n"


def methods_of(results: Results) -> Methods:
    cite = Citations()
    record = results.record
    opening = f"We scored the models with lmcompare {record.versions['lmcompare']}."
    parts = [
        [opening, *_text(record, cite)],
        [*model_sentences(results, cite), *_training(results)],
        *(list(_task(results, label, cite)) for label in record.tasks),
    ]
    return Methods([" ".join(sentences) for sentences in parts if sentences], cite.bibtex())


def _text(record: RunRecord, cite: Citations) -> Iterator[str]:
    """Describe the run's own text, if any model learned from it or was tested on it."""
    splits = record.splits_used()
    if not splits:
        return
    data = record.data
    source = data.name
    if data.credit:
        description, works = _CORPORA[data.name]
        source = description + cite(*works)
    has_own_test = "test" in splits and record.test_name != data.name
    if "train" in splits:
        train = splits["train"]
        size = f"{counted(train.sentences, 'sentence')} and {counted(train.tokens, 'token')}"
        is_whole = record.experiment.get("train")
        yield f"The training text was {source if is_whole else f'part of {source}'}, with {size}."
    if has_own_test:
        yield f"The test text was {record.test_name}."
    elif "test" in splits:
        yield "The test text was another part." if "train" in splits else _tested_on(record, source)
    if record.experiment.get("evaluate_on") == "dev":
        yield "That was the development text, which stood in for the real test text."
    if record.trained_any or any(model.name == "arpa" for model in record.models.values()):
        yield _tokenising(record)
    if record.trained_any:
        yield from _vocabulary(record, cite)


def _tested_on(record: RunRecord, source: str) -> str:
    is_whole = record.experiment.get("test")
    return f"The test text was {source if is_whole else f'part of {source}'}."


def _vocabulary(record: RunRecord, cite: Citations) -> Iterator[str]:
    data = record.data
    if record.has_pieces:
        cited = cite("sennrich2016", "kudo2018")
        yield (
            f"For the models that we trained, tokens were cut into {data.candidates:,} pieces by "
            f"byte-pair encoding{cited}."
        )
    else:
        unknown = data.splits["train"].unk_rate
        yield (
            f"The models that we trained shared a vocabulary of {data.candidates:,} tokens. One of "
            f"those, <unk>, stood for all others, which were {unknown:.1%} of the training tokens."
        )
    if data.borrowed_vocabulary:
        lender = next(name for name, model in record.models.items() if model.came_trained)
        yield f"That vocabulary was taken from {lender}, and not from the training text."


def _tokenising(record: RunRecord) -> str:
    settings = record.signature["preprocessing"]
    case = "kept its capitals" if settings["keep_case"] else "was put in lower case"
    if settings["tokenized"] or record.data.name == "clauses":
        return f"The text came already cut into tokens, and {case}."
    if record.data.credit:
        return f"The text was cut into tokens in the manner of the Penn Treebank, and {case}."
    return (
        f"The text {case}, and was cut into tokens in the manner of the Penn Treebank unless its "
        "files brought their own."
    )


def _training(results: Results) -> Iterator[str]:
    """Say at which sizes, seeds and settings the run trained its models."""
    record = results.record
    models_by_sizes: dict[tuple[int, ...], list[str]] = {}
    for name, model in record.models.items():
        sizes = sorted({row.train_sentences for row in results.rows if row.model == name})
        if sizes and model.learned_here:
            models_by_sizes.setdefault(tuple(sizes), []).append(name)
    for own_sizes, names in models_by_sizes.items():
        counts = numbers.in_a_list([f"{size:,}" for size in own_sizes])
        yield f"We trained {numbers.in_a_list(names)} on {counts} sentences."
    if any(len(sizes) > 1 for sizes in models_by_sizes):
        yield "The numbers of parameters are for each model's largest size."
    seeds = [str(seed) for seed in record.experiment["seeds"]]
    if models_by_sizes and len(seeds) > 1:
        yield f"Training was repeated with the seeds {numbers.in_a_list(seeds)}."
        yield "The main tables, the figures and the tests are for the first of those."
    for search in record.tuning:
        yield (
            f"The settings of {search['model']} were chosen in {len(search['trials'])} trials, by "
            f"slot perplexity on {search['scored_on']}."
        )


def _task(results: Results, label: str, cite: Citations) -> Iterator[str]:
    task = results.record.tasks[label]
    rows = [row for row in results.rows if row.task == label]
    if not rows:
        return
    own_models = [name for name, model in results.record.models.items() if not model.is_pretrained]
    yield f"The task {results.task_names[label]} had {_items(task, cite)}."
    if "sample" in task.settings:
        part = "paradigm" if task.kind == "pairs" else "suite"
        yield f"At most the first {task.settings['sample']} of each {part} were used."
    if any(task.repeats.values()):
        left_out = (
            "Sentences of ten tokens or more"
            if task.kind in ("slots", "left-to-right")
            else "Items"
        )
        yield f"{left_out} that were also in the training text had been left out."
    if task.methods:
        yield from task.methods
    elif task.kind in _PROCEDURES:
        procedure = _PROCEDURES[task.kind]
        yield procedure.replace("test token", "piece") if results.record.has_pieces else procedure

    if task.kind in ("perplexity", "left-to-right") and any(
        row.model in own_models for row in rows
    ):
        yield (
            "The models that were not pretrained started afresh at each sentence, and paid for its "
            "end and for the spelling of unknown words, but for no white space."
        )
    if not task.test_text and any(row.context == "both" for row in rows):
        yield "A model that sees both sides scored each word given the rest of its sentence."
        if any(row.context == "both" and row.model in own_models for row in rows):
            yield "Ours hid one token or piece at a time, and so saw the rest of a longer word."
    if any(row.mode == "online" for row in rows):
        yield "A model marked as online learned from each test sentence after scoring it."
    if any(figure.low is not None for row in rows for figure in row.values):
        yield from _statistics(task, len({row.name for row in rows}), cite)


def _items(task: TaskRecord, cite: Citations) -> str:
    counts, semicolon, rest = task.summary.partition(";")
    for start, (name, works) in _DATA_SETS.items():
        if task.credit.startswith(start):
            counts += f" from {name}{cite(*works)}"
    return counts + semicolon + rest


def _statistics(task: TaskRecord, models: int, cite: Citations) -> Iterator[str]:
    if task.bootstrapped_as:
        yield f"The 95% intervals came from a bootstrap{cite('efron1979')}."
        return
    method = task.metrics[0].method
    works, test = _STATISTICS.get(method, ((), ""))
    with_intervals = (one.method for one in task.metrics if METHODS[one.method].has_intervals)
    source = METHODS[next(with_intervals)].source.format(passages=task.passages)
    yield f"The 95% intervals came from {source}{cite(*works)}."
    if task.kind == "effects":
        works_within = cite("cousineau2005", "morey2008")
        yield f"The figures of conditions show within-item intervals{works_within}."
    elif test and models > 1:
        yield (
            f"Two models were compared by {test}. A two-sided p below {LEVEL} counted as "
            "significant, with no correction for the number of comparisons."
        )
