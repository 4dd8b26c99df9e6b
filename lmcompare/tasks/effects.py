"""Factorial experiments: surprisal by region and condition, and the effects by items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError, counted
from lmcompare.evaluation.metrics import Layout, Metric, mean_of
from lmcompare.evaluation.student import t_test, within_item_means
from lmcompare.stimuli.controls import control
from lmcompare.stimuli.design import Design, designs_of
from lmcompare.stimuli.factorial import FactorColumns, Version, read_factorial
from lmcompare.stimuli.frequencies import zipf_frequencies
from lmcompare.storage import digest
from lmcompare.tasks.contract import Analysis, Items, Source
from lmcompare.tasks.findings import Effect, Findings, Listing, RegionMean, RegionText
from lmcompare.tasks.grammar import require_fair_items
from lmcompare.tasks.word_task import WordTable, WordTask
from lmcompare.text.items import Item
from lmcompare.text.word_scores import in_bits
from lmcompare.trained.scorer import Scorer

_ROUNDING_BITS = 1e-4  # the same words score this differently in different batches
_TOLERANCE_BITS = 0.01


class _Block(NamedTuple):
    """One region of one group, with the items that have that region in every condition."""

    design: Design
    region: str
    items: Sequence[Sequence[Version]]

    def group_name(self, rest: str) -> str:
        return " | ".join(filter(None, [self.design.group, self.region, rest]))

    def condition_names(self) -> list[str]:
        return [", ".join(condition) for condition in self.design.conditions]


@dataclass(kw_only=True)
class Effects(WordTask, FactorColumns):
    """A region's surprisal is the sum of its words' scores, in bits. An effect is a level less the
    reference level, averaged over the other factors, and an interaction is a difference of such
    differences. Intervals and p-values are Student's, on the items' own contrasts."""

    path: Source
    reference: Annotated[
        tuple[str, ...],
        Field(description="A reference level for each factor. By default, its first when sorted."),
    ] = ()

    kind = "effects"
    plots = ("regions",)

    def metrics(self) -> Sequence[Metric]:
        surprisal = Metric(
            "surprisal",
            "Surprisal",
            mean_of("surprisal"),
            better=None,
            scale="signed",
            tolerance=_TOLERANCE_BITS,
            pinned_both_ways=True,
            method="student",
        )
        effect = replace(surprisal, name="effect", title="Effect", compute=mean_of("effect"))
        return surprisal, effect

    def read(self) -> None:
        self._factorial = read_factorial(self.path, self)
        self._designs, self._notices = designs_of(
            self._factorial.versions, self.factors, self.reference
        )

    def load(self, dataset: Dataset) -> Items:
        sentences = [list(map(_without_context, item)) for item in self._items()]
        screening = dataset.item_screen.items(sentences, str(self.path), "items")
        is_kept = iter(screening.kept)
        designs = [replace(one, items=list(compress(one.items, is_kept))) for one in self._designs]
        self._designs = [design for design in designs if design.items]
        self._blocks = list(self._make_blocks())
        items = self._items()
        content = [version[:5] for item in items for version in map(_as_json, item)]
        return Items(
            self._layout(),
            digest(content, [design.levels for design in self._designs]),
            first=[version.item for version in items[0]],
            repeats=screening.left_out,
            notices=[*self._factorial.notices, *self._notices, *screening.notices],
            summary=self._summary(),
            tokens=sum(len(item.text.split()) for item in self.to_score()),
            listings=[self._lengths_and_frequencies(dataset.settings.language)],
            region_texts=list(self._examples()),
            own_rows=[record.cells for version in self._versions() for record, _ in version.rows],
        )

    def _items(self) -> list[Sequence[Version]]:
        return [item for design in self._designs for item in design.items]

    def _versions(self) -> list[Version]:
        """Return the versions of the items that are analysed, in the order of the user's rows."""
        kept = {(item[0].group, item[0].name) for item in self._items()}
        return [one for one in self._factorial.versions if (one.group, one.name) in kept]

    def _make_blocks(self) -> Iterator[_Block]:
        for design in self._designs:
            for region in self._factorial.regions:
                items = [item for item in design.items if _all_have(item, region)]
                if items:
                    yield _Block(design, region, items)

    def _layout(self) -> Layout:
        """Each condition and each effect of a region is a part, in the order of `analyse`."""
        groups: dict[str, list[int]] = {}
        sizes: list[int] = []
        for block in self._blocks:
            terms = [term for term, _ in block.design.contrasts()]
            for name in [*block.condition_names(), *terms]:
                groups[block.group_name(name)] = [len(sizes)]
                sizes.append(len(block.items))
        passages = np.concatenate([np.arange(size) for size in sizes])
        return Layout(passages, np.repeat(np.arange(len(sizes)), sizes), groups)

    def _summary(self) -> str:
        conditions = max(len(design.conditions) for design in self._designs)
        summary = f"{counted(len(self._items()), 'item')} in {conditions} conditions"
        if len(self._designs) > 1:
            summary += f" and {len(self._designs)} groups"
        return f"{summary}, with the regions {', '.join(self._factorial.regions)}"

    def _examples(self) -> Iterator[RegionText]:
        """Yield the words of each group's first item that has the most regions."""
        for design in self._designs:
            item = max(design.items, key=lambda item: min(len(one.regions) for one in item))
            for version in item:
                levels = dict(zip(self.factors, version.levels, strict=True))
                for region in self._factorial.regions:
                    text = " ".join(version.words(region))
                    yield RegionText(design.group, region, ", ".join(version.levels), text, levels)

    def _lengths_and_frequencies(self, language: str) -> Listing:
        words = [word for item in self.to_score() for word in item.text.split()]
        frequencies = None
        with suppress(InputError):  # the effects do not rest on them
            frequencies = zipf_frequencies(words, language, "")
        rows = []
        for block in self._blocks:
            for number, condition in enumerate(block.condition_names()):
                texts = [item[number].words(block.region) for item in block.items]
                length = np.mean([control("length", text, 0, {}) for text in texts])
                own = [frequencies[word] for text in texts for word in text] if frequencies else []
                frequency = f"{np.mean(own):.2f}" if own else "–"
                rows.append([block.group_name(""), condition, f"{length:.1f}", frequency])
        caption = (
            "The conditions' mean length, and their words' mean log frequency on the Zipf scale. "
            "An effect in a region where these differ may be one of length or frequency."
        )
        if frequencies is None:
            caption += " For frequencies, name the words' language with --language."
        return Listing(caption, ["Region", "Condition", "Characters", "Log frequency"], rows)

    def unable(self, scorer: Scorer) -> str | None:
        items = [[version.item.text for version in item] for item in self._items()]
        require_fair_items(scorer, {str(self.path): items})
        return None

    def to_score(self) -> list[Item]:
        # All rows are scored, so that leaving other items out asks nothing new of a model.
        return [version.item for version in self._factorial.versions]

    def versions(self) -> Iterator[dict[str, Item]]:
        for item in self._items():
            yield {f"Item {one.name}: {', '.join(one.levels)}": one.item for one in item}

    def analyse(self, words: WordTable) -> Analysis:
        findings = Findings()
        by_part: dict[str, list[np.ndarray]] = defaultdict(list)
        for block in self._blocks:
            bits = np.array([_region_bits(item, block.region, words) for item in block.items])
            absent = np.full(len(bits), np.nan)
            for in_condition in bits.T:
                by_part["surprisal"].append(in_condition)
                by_part["effect"].append(absent)
            contrasts = {term: bits @ weights for term, weights in block.design.contrasts()}
            for by_item in contrasts.values():
                by_item[np.abs(by_item) < _ROUNDING_BITS] = 0
                by_part["surprisal"].append(absent)
                by_part["effect"].append(by_item)
            if not np.isnan(bits).any():  # as it is where a model leaves the first word unscored
                _add_findings(findings, block, bits, contrasts)
        statistics = {name: np.concatenate(parts) for name, parts in by_part.items()}
        statistics["count"] = np.ones(len(statistics["effect"]))
        unknown = [any(words[one.item].unknown.any() for one in item) for item in self._items()]
        return Analysis(statistics, float(np.mean(unknown)), self._columns(words), findings)

    def _columns(self, words: WordTable) -> dict[str, list[float | None]]:
        columns: dict[str, list[float | None]] = defaultdict(list)
        for version in self._versions():
            log_probs = words[version.item].log_probs
            if self.word_field:
                columns["surprisal"] += [in_bits(log_probs[list(own)]) for _, own in version.rows]
                continue
            for region in self._factorial.regions:
                own = version.regions.get(region)
                bits = None if own is None else in_bits(log_probs[list(own)])
                columns[f"surprisal_{region}"].append(bits)
        return columns


def _all_have(item: Sequence[Version], region: str) -> bool:
    return all(region in version.regions for version in item)


def _without_context(version: Version) -> str:
    return " ".join(version.item.text.split()[version.context :])


def _as_json(version: Version) -> Version:
    return version._replace(regions={name: list(own) for name, own in version.regions.items()})


def _region_bits(item: Sequence[Version], region: str, words: WordTable) -> list[float]:
    """Return a region's surprisal in each of an item's conditions."""
    bits = []
    for version in item:
        log_probs = words[version.item].log_probs[list(version.regions[region])]
        bits.append(-log_probs.sum() / np.log(2) + 0.0)  # adding 0 turns -0.0 into 0.0
    return bits


def _add_findings(
    findings: Findings, block: _Block, bits: np.ndarray, contrasts: dict[str, np.ndarray]
) -> None:
    group = block.design.group
    means = zip(block.condition_names(), within_item_means(bits), strict=True)
    for condition, estimate in means:
        findings.region_means.append(RegionMean(group, block.region, condition, *estimate))
    for term, by_item in contrasts.items():
        estimate, t, df, p = t_test(by_item)
        findings.effects.append(Effect(group, block.region, term, *estimate, t, df, p))
