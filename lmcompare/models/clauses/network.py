"""The trained modules, connected in a chain: words to acts, and acts to words."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from lmcompare.models.clauses.encoding import (
    ACTS,
    BLANK,
    BOUNDARY,
    MODULES,
    ROLES,
    SYMBOLS,
    Symbols,
)
from lmcompare.models.clauses.fgrep import Module, run

_MAX_FRAGMENTS = {"complex": 5, "simple": ACTS}
_MAX_FRAGMENT_WORDS = 6
_SUM_TO_ONE_WEIGHT = 100.0


@dataclass(frozen=True)
class Network:
    """Patterns pass from module to module as they are, unless `clean_up` snaps the sentence modules' outputs
    to the nearest words."""

    lexicon: np.ndarray
    modules: tuple[Module, ...]
    end_input: bool
    clean_up: bool

    def _run(self, module: str, inputs: np.ndarray) -> np.ndarray:
        return run(self.modules[MODULES.index(module)], inputs)

    def patterns(self, symbols: Symbols | list[Symbols] | np.ndarray) -> np.ndarray:
        """Word vectors side by side, along the last axis."""
        return self.lexicon[symbols].reshape(*np.shape(symbols)[:-1], -1)

    def nearest(self, patterns: np.ndarray) -> np.ndarray:
        """The inverse: each assembly's nearest lexicon entry."""
        assemblies = patterns.reshape(*patterns.shape[:-1], -1, 1, self.lexicon.shape[1])
        return ((assemblies - self.lexicon) ** 2).sum(axis=-1).argmin(axis=-1)

    def passed_on(self, patterns: np.ndarray) -> np.ndarray:
        return self.patterns(self.nearest(patterns)) if self.clean_up else patterns

    def expectations(self, fragment: Symbols) -> np.ndarray:
        """The act parser's triple after each word."""
        return self._run("act parser", self.lexicon[fragment])

    def parse_acts(self, fragments: list[Symbols]) -> np.ndarray:
        return np.array([self.expectations(fragment)[-1] for fragment in fragments])

    def parse_sentence(self, triples: np.ndarray) -> np.ndarray:
        if self.end_input:
            triples = np.vstack([triples, self.patterns([BLANK] * ROLES)])
        return self._run("sentence parser", triples)[-1]

    def generate_triples(self, internal: np.ndarray, style: str, count: int) -> np.ndarray:
        return self._run(f"{style} generator", internal[None].repeat(count, axis=0))

    def generate_words(self, triples: np.ndarray, lengths: list[int]) -> np.ndarray:
        return np.vstack(
            [
                self._run("act generator", triple[None].repeat(n, axis=0))
                for triple, n in zip(triples, lengths, strict=True)
            ]
        )

    def understand(self, fragments: list[Symbols]) -> np.ndarray:
        return self.passed_on(self.parse_sentence(self.parse_acts(fragments)))

    def speak(self, internal: np.ndarray, style: str) -> list[Symbols]:
        """With no lengths given: a fragment ends at a boundary, and the sentence at an all-blank triple."""
        fragments = []
        for triple in self.passed_on(self.generate_triples(internal, style, _MAX_FRAGMENTS[style])):
            if (self.nearest(triple) == BLANK).all():
                break
            words = (
                self.nearest(self.generate_words(triple[None], [_MAX_FRAGMENT_WORDS]))
                .ravel()
                .tolist()
            )
            fragments.append(words[: words.index(BOUNDARY) + 1] if BOUNDARY in words else words)
        return fragments

    def reconstruction_error(self, fragments: list[Symbols]) -> float:
        """The summed squared error of the complex paraphrase, run for the input's own lengths."""
        triples = self.generate_triples(
            self.parse_sentence(self.parse_acts(fragments)), "complex", len(fragments)
        )
        words = self.generate_words(triples, [len(fragment) for fragment in fragments])
        return float(
            (
                (words - self.lexicon[[word for fragment in fragments for word in fragment]]) ** 2
            ).sum()
        )

    def blend(self, assembly: np.ndarray) -> dict[str, float]:
        """The convex mixture of lexicon entries that is nearest to a pattern, largest share first."""
        entries = np.vstack([self.lexicon.T, np.full(len(self.lexicon), _SUM_TO_ONE_WEIGHT)])
        shares = nnls(entries, np.append(assembly, _SUM_TO_ONE_WEIGHT))[0]
        return {SYMBOLS[symbol]: float(shares[symbol]) for symbol in np.argsort(-shares)}
