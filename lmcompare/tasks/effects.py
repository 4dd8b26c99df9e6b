"""Factorial experiments: surprisal by region and condition, and the effects by items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError, counted, in_a_list
from lmcompare.evaluation.metrics import Layout, Metric, mean_of
from lmcompare.evaluation.student import t_test, within_item_means
from lmcompare.files.writing import rounded
from lmcompare.stimuli.controls import zipf_frequencies
from lmcompare.stimuli.design import Design, designs_of
from lmcompare.stimuli.factorial import WHOLE_SENTENCE, FactorColumns, read_factorial
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.reading import AROUND_A_POSITION
from lmcompare.storage import digest
from lmcompare.tasks.contract import Analysis, EvaluationSet, Source
from lmcompare.tasks.findings import Effect, Findings, Listing, RegionMean, RegionText
from lmcompare.tasks.grammar import require_fair_items, require_known_words
from lmcompare.tasks.methods import reading_steps, repeats_left_out
from lmcompare.tasks.word_task import WordTask
from lmcompare.text.items import Item
from lmcompare.trained.scorer import Scorer

_ROUNDING_BITS = 1e-4  # the same words score this differently in different batches
_TOLERANCE_BITS = 0.01


class _Block(NamedTuple):
    """One region of one group, with the items that have that region in every condition."""

    design: Design
    region: str
    versions: np.ndarray  # (items, conditions)

    def group_name(self, rest: str) -> str:
        return " | ".join(filter(None, [self.design.group, self.region, rest]))

    def condition_names(self) -> list[str]:
        return [", ".join(condition) for condition in self.design.conditions]

    def values(self, by_region: pd.DataFrame) -> np.ndarray:
        return by_region[self.region].to_numpy()[self.versions]


@dataclass(kw_only=True)
class Effects(WordTask, FactorColumns):
    """A region's surprisal is the sum of its words' scores, in bits. An effect is a level less the
    reference level, averaged over the other factors, and an interaction is a difference of such
    differences. Intervals and p-values are Student's, on the items' own contrasts."""

    path: Source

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
        self.words = read_factorial(self.path, self)
        self._regions = self.words.regions
        if self.position_field:
            self._regions = list(AROUND_A_POSITION.values())
        self._notices = Notices()
        self._designs = designs_of(self.words, self, self._notices)
        naming = list(filter(None, [self.group_field, *self.item_field]))
        self._dropped = len(self.words.table.cells[naming].drop_duplicates()) - len(self._items())

    def load(self, dataset: Dataset) -> EvaluationSet:
        whole = self.words.by_item()
        scored_texts = np.array(whole.texts, object)[~whole.cells.is_context]
        sentences = [scored_texts[item].tolist() for item in self._items()]
        leakage = dataset.item_leakage.items(sentences, str(self.path), "items")
        is_kept = iter(leakage.kept)
        designs = []
        for design in self._designs:
            kept = design.versions[list(islice(is_kept, len(design.versions)))]
            designs.append(replace(design, versions=kept))
        self._designs = [design for design in designs if len(design.versions)]
        self._has_region = self._has_regions()
        self._blocks = list(self._make_blocks())
        return EvaluationSet(
            self._layout(),
            digest(list(self._content()), [design.levels for design in self._designs]),
            first=[self.words.items[version] for version in self._items()[0]],
            repeats=leakage.left_out,
            notices=[*self.words.notices, *self._notices.sentences(), *leakage.notices],
            summary=self._summary(),
            tokens=len(self.words.frame),
            listings=[self._lengths_and_frequencies(dataset.settings.named_language)],
            region_texts=list(self._examples()),
            own_rows=self.words.table.cells,
        )

    def _items(self) -> list[np.ndarray]:
        return [item for design in self._designs for item in design.versions.to_numpy()]

    def _by_region(self, by_word: pd.Series) -> pd.DataFrame:
        """Sum a value of each word, with a row for each version and a column for each region."""
        frame = self.words.frame
        keys = [frame["item"], frame.region]
        sums = by_word.astype(float).groupby(keys).sum().mask(by_word.isna().groupby(keys).any())
        return sums.unstack(fill_value=0.0).reindex(columns=self._regions, fill_value=0.0)

    def _has_regions(self) -> pd.DataFrame:
        """A blank region scores 0. One beyond the sentence, or that lost its text, is missing."""
        has_score = self.words.cells.groupby(["item", "region"]).has_score.any()
        otherwise = not self.position_field
        by_region = has_score.unstack(fill_value=otherwise)
        return by_region.reindex(columns=self._regions, fill_value=otherwise)

    def _make_blocks(self) -> Iterator[_Block]:
        for design in self._designs:
            versions = design.versions.to_numpy()
            for region in self._regions:
                all_have = self._has_region[region].to_numpy()[versions].all(axis=1)
                if all_have.any():
                    yield _Block(design, region, versions[all_have])

    def _content(self) -> Iterator[Any]:
        """Yield all that decides the results: each version's names, text and regions."""
        frame = self.words.frame
        in_item = frame.groupby("item").cumcount()
        numbers = in_item.groupby([frame["item"], frame.region]).agg(list).to_dict()
        for design in self._designs:
            for name, versions in design.versions.iterrows():
                for condition, version in zip(design.conditions, versions, strict=True):
                    own = self._has_region.columns[self._has_region.iloc[version]]
                    regions = {region: numbers.get((version, region), []) for region in own}
                    yield design.group, name, condition, self.words.items[version][:3], regions

    def _layout(self) -> Layout:
        """Each condition and each effect of a region is a part, in the order of `analyse`."""
        groups: dict[str, list[int]] = {}
        sizes: list[int] = []
        for block in self._blocks:
            terms = [term for term, _ in block.design.contrasts()]
            for name in [*block.condition_names(), *terms]:
                groups[block.group_name(name)] = [len(sizes)]
                sizes.append(len(block.versions))
        passages = np.concatenate([np.arange(size) for size in sizes])
        return Layout(passages, np.repeat(np.arange(len(sizes)), sizes), groups)

    def _size(self) -> str:
        sizes = [len(design.versions) for design in self._designs]
        items = counted(max(sizes), "item")
        if min(sizes) < max(sizes):
            items = f"{min(sizes):,} to {items}"
        if len(sizes) > 1:
            items += f" in each of {len(sizes)} groups,"
        return f"{items} in {max(len(design.conditions) for design in self._designs)} conditions"

    def _summary(self) -> str:
        summary = f"{self._size()}, with the regions {', '.join(self._regions)}"
        return "; ".join([summary, *self.words.table.notes])

    def methods(self) -> Iterator[str]:
        yield f"The materials were {self._size()}."
        yield from repeats_left_out(self.items.repeats, "item")
        if self._dropped:
            yield f"We dropped {counted(self._dropped, 'item')} as incomplete or duplicated."
        yield from reading_steps(self.settings())
        if self.group_field:
            groups = in_a_list(design.group for design in self._designs)
            yield f"Each {self.group_field} ({groups}) was analysed separately."
        factors = "; or by group, ".join(dict.fromkeys(map(_factors_and_levels, self._designs)))
        yield f"Within items we varied {factors}, with the first level as the reference."
        where = f"within each region ({in_a_list(self._regions)})"
        if self._regions == [WHOLE_SENTENCE]:
            where = "over the whole sentence"
        yield f"Surprisal, in bits, was summed {where}."
        if any(len(block.versions) < len(block.design.versions) for block in self._blocks):
            yield "An item was left out of any region that it lacked in some condition."
        effect = "For each item, an effect was a level's surprisal less that of the reference"
        if len(self.factors) > 1:
            effect += ", averaged over the other factors. Interactions were differences of these"
        yield f"{effect}."
        yield "Plots of the conditions show within-item intervals (Cousineau 2005; Morey 2008)."

    def _region_texts(self) -> dict[tuple[int, str], str]:
        return self.words.frame.groupby(["item", "region"]).word.agg(" ".join).to_dict()

    def _examples(self) -> Iterator[RegionText]:
        """Yield the words of each group's first item that has the most regions."""
        texts = self._region_texts()
        region_counts = self._has_region.sum(axis="columns").to_numpy()
        for design in self._designs:
            versions = design.versions.to_numpy()
            item = versions[region_counts[versions].min(axis=1).argmax()]
            for condition, version in zip(design.conditions, item, strict=True):
                levels = dict(zip(self.factors, condition, strict=True))
                for region in self._regions:
                    text = texts.get((version, region), "")
                    yield RegionText(design.group, region, ", ".join(condition), text, levels)

    def _lengths_and_frequencies(self, language: str | None) -> Listing:
        typed = self.words.frame.word
        frequencies: dict[str, float] = {}
        with suppress(InputError):  # the effects do not rest on them
            frequencies = zipf_frequencies(typed.tolist(), language, "")
        counts = self._by_region(typed.notna())
        lengths = self._by_region(typed.str.len()) + (counts - 1).clip(lower=0)
        sums = self._by_region(typed.map(frequencies))
        rows = []
        for block in self._blocks:
            for number, condition in enumerate(block.condition_names()):
                length = block.values(lengths)[:, number].mean()
                count = block.values(counts)[:, number].sum()
                total = block.values(sums)[:, number].sum()
                frequency = f"{total / count:.2f}" if frequencies and count else "–"
                rows.append([block.group_name(""), condition, f"{length:.1f}", frequency])
        caption = (
            "The conditions' mean length, and their words' mean log frequency on the Zipf scale. "
            "An effect in a region where these differ may be one of length or frequency."
        )
        if not frequencies:
            caption += " For frequencies, name the words' language with --language."
        return Listing(caption, ["Region", "Condition", "Characters", "Log frequency"], rows)

    def unable(self, scorer: Scorer) -> str | None:
        items = [[self.words.items[version] for version in item] for item in self._items()]
        require_fair_items(scorer, {str(self.path): [[one.text for one in own] for own in items]})
        texts = self._region_texts()
        parts = []
        for whole, versions in zip(items, self._items(), strict=True):
            regions = [
                [Item(texts.get((version, region), "")) for version in versions]
                for region in self._regions
            ]
            parts.append([whole, *regions])
        require_known_words(parts, scorer, str(self.path))
        return super().unable(scorer)

    def versions(self) -> Iterator[dict[str, int]]:
        for design in self._designs:
            for name, versions in design.versions.iterrows():
                names = [f"Item {name}: {', '.join(levels)}" for levels in design.conditions]
                yield dict(zip(names, versions.tolist(), strict=True))

    def analyse(self, scored: pd.DataFrame) -> Analysis:
        by_region = self._by_region(scored.surprisal) + 0.0  # adding 0 turns -0.0 into 0.0
        findings = Findings()
        by_part: dict[str, list[np.ndarray]] = defaultdict(list)
        for block in self._blocks:
            bits = block.values(by_region)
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
        has_unknown = scored.groupby("item").unknown.any().to_numpy()
        unknown_share = float(np.mean([has_unknown[item].any() for item in self._items()]))
        return Analysis(statistics, unknown_share, self._columns(scored, by_region), findings)

    def _columns(self, scored: pd.DataFrame, by_region: pd.DataFrame) -> dict[str, np.ndarray]:
        rows = self.words.rows
        if self.word_field:
            return {"surprisal": rounded(self.words.sums(scored.surprisal))[rows.cell]}
        bits = rounded(by_region.where(self._has_region)).iloc[rows["item"]]
        return {f"surprisal_{region}": bits[region].to_numpy() for region in self._regions}


def _factors_and_levels(design: Design) -> str:
    crossed = zip(design.factors, design.levels, strict=True)
    return in_a_list(f"{factor} ({' or '.join(levels)})" for factor, levels in crossed)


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
