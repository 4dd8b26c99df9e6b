"""The models' paragraph of the methods, and their table. Each family writes its own sentences."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lmcompare.errors import counted, in_a_list
from lmcompare.models import registry
from lmcompare.models.abilities import Explained, Scoring, Usage
from lmcompare.models.settings import setting_text
from lmcompare.report import numbers
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import ResultRow

_CONTEXTS = {"none": "None", "left": "Left", "both": "Both sides"}


class DescribedModel:
    """A model that has a result in a run."""

    def __init__(self, results: Results, name: str) -> None:
        self.name = name
        self._run = results.record
        self._record = results.record.models[name]
        self.rows = [row for row in results.rows if row.model == name]
        self._largest: ResultRow = max(self.rows, key=lambda row: row.train_sentences)
        # A user's class is not looked up, since redrawing a report must run no code of theirs.
        self._family: type[Explained] | None = None
        fixed: dict[str, Any] = {}
        if self._record.name in registry.BUILT_IN:
            family, fixed = registry.find(self._record.name)
            assert issubclass(family, Explained)
            self._family = family
        tasks: dict[Scoring, list[str]] = defaultdict(list)
        for label in dict.fromkeys(row.task for row in self.rows):
            tasks[self._run.tasks[label].scoring].append(results.task_names[label])
        self._usage = Usage(fixed | self._record.settings, self._record.details, dict(tasks))

    @property
    def cited_name(self) -> str:
        paper = self._family.paper(self._usage) if self._family else ""
        return f"{self.name} ({paper})" if paper else self.name

    def sentences(self) -> Iterator[str]:
        """Yield sentences in the form of `Explained.methods`."""
        record = self._record
        if record.name == "column":
            yield "The surprisal of {names} was supplied with the data."
            return
        if self._family:
            yield from self._family.methods(self._usage)
        else:
            yield "We implemented {names} ourselves."
        if record.came_trained and not (self._family and self._family.trained_elsewhere):
            text = record.details.get("text", "other text")
            size = self._largest.train_sentences
            source = f"{counted(size, 'sentence')} of {text}" if size else text
            yield f"We had trained {{names}} beforehand, on {source}, whose vocabulary was kept."
        if self._usage.tasks.keys() - {"slots"} and not record.is_pretrained:
            yield from self._word_scoring()

    def _word_scoring(self) -> Iterator[str]:
        yield (
            "Under {names}, a word's surprisal was the sum over its tokens, with its sentence as "
            "the only context. A sentence's end counted towards its total, but towards no word."
        )
        if self._largest.context == "both":
            yield "For {names}, each token was predicted from all the rest of its sentence."
        if not (self._run.has_pieces and self._record.learned_here):
            yield (
                "For {names}, a token outside the vocabulary cost the surprisal of the unknown "
                "word plus that of its spelling, under a character 4-gram model (Witten and Bell "
                "1991). Compared sentences that differed only in such tokens got the same score."
            )

    def table_row(self) -> list[str]:
        """Give each setting the value that it came to, such as a window's size or a commit."""
        settings = dict(self._usage.settings)
        for name, found in self._record.details.items():
            given = settings.get(name)
            if found and found != given:
                settings[name] = f"{given} ({found})" if isinstance(given, str) else found
        for name in self._family.unused_settings(self._usage) if self._family else []:
            settings.pop(name, None)
        unsaid = {"two_sided": settings.get("two_sided"), "device": "cpu"}
        unsaid["seed"] = self._run.experiment["seeds"][0]
        said = [
            f"{name} = {setting_text(value)}"
            for name, value in settings.items()
            if value not in (None, unsaid.get(name))
        ]
        context = numbers.ABSENT if self._record.name == "column" else self._largest.context
        parameters = numbers.count(self._largest.parameters)
        return [self.name, _CONTEXTS.get(context, context), "; ".join(said), parameters]


def model_sentences(models: list[DescribedModel]) -> Iterator[str]:
    """Say each sentence once, of all its models. Those that introduce a model come first."""
    introductions: dict[str, list[str]] = defaultdict(list)
    others: dict[str, list[str]] = defaultdict(list)
    for model in models:
        first, *rest = model.sentences()
        introductions[first].append(model.cited_name)
        for sentence in rest:
            others[sentence].append(model.name)
    for sentence, names in introductions.items():
        yield _filled(sentence, in_a_list(names), len(names))
    for sentence, names in others.items():
        subject = in_a_list(names) if "{s}" in sentence else named(names, len(models))
        yield _filled(sentence, subject, len(names))


def named(names: list[str], models_in_run: int) -> str:
    if len(names) < models_in_run:
        return in_a_list(names)
    return "each model" if len(names) > 1 else "this model"


def _filled(sentence: str, names: str, count: int) -> str:
    # A user's text in the sentence may hold braces, which `format` would misread.
    return sentence.replace("{s}", "s" if count > 1 else "").replace("{names}", names)


def model_table(models: list[DescribedModel]) -> Table:
    rows = [model.table_row() for model in models]
    return Table(["Model", "Context", "Settings", "Parameters"], rows, text_columns=3)
