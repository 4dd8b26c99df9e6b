"""The 388 relative-clause sentences of Miikkulainen (1990), generated from its 17 templates."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product

import numpy as np

from lmcompare.corpus.splits import Splits
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import UNK, Vocabulary

CREDIT = "The relative-clause language of Miikkulainen (1990), generated from its templates."

Act = tuple[str, ...]  # agent, verb, patient

NOUNS = ("man", "woman", "boy", "girl")
AGENTS_AND_PATIENTS = {
    "helped": (("man", "woman"), ("boy", "girl")),
    "hit": (("man", "boy"), ("woman", "girl")),
    "blamed": (("woman", "girl"), ("man", "boy")),
}
VERBS = tuple(AGENTS_AND_PATIENTS)
MARKS = (",", ".")
WORDS = (*NOUNS, *VERBS, "the", "who", *MARKS)

# Letters are nouns, digits are verbs and w is "who". Then the acts, main act first; then the structure.
_TEMPLATES = (
    ("A1B", "A1B", "one act"),
    ("A1B,w2C", "A1B B2C", "tail, depth 1"),
    ("A1B,w2C,w3D", "A1B B2C C3D", "tail, depth 2"),
    ("A1B,w2C,wD3", "A1B B2C D3C", "tail, depth 2"),
    ("A1B,wC2", "A1B C2B", "tail, depth 1"),
    ("A1B,wC,w3D,2", "A1B C2B C3D", "centre inside tail"),
    ("A1B,wC,wD3,2", "A1B C2B D3C", "centre inside tail"),
    ("A,w2C,1B,w3D", "A1B A2C B3D", "one centre, one tail"),
    ("A,w2C,1B,wD3", "A1B A2C D3B", "one centre, one tail"),
    ("A,wC2,1B,w3D", "A1B C2A B3D", "one centre, one tail"),
    ("A,wC2,1B,wD3", "A1B C2A D3B", "one centre, one tail"),
    ("A,w2C,1B", "A1B A2C", "centre, depth 1"),
    ("A,w2C,w3D,1B", "A1B A2C C3D", "tail inside centre"),
    ("A,w2C,wD3,1B", "A1B A2C D3C", "tail inside centre"),
    ("A,wC2,1B", "A1B C2A", "centre, depth 1"),
    ("A,wC,w3D,2,1B", "A1B C2A C3D", "centre, depth 2"),
    ("A,wC,wD3,2,1B", "A1B C2A D3C", "centre, depth 2"),
)


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    acts: tuple[Act, ...]
    template: int
    structure: str


def is_allowed(act: Act) -> bool:
    agents, patients = AGENTS_AND_PATIENTS[act[1]]
    return act[0] in agents and act[2] in patients


@cache
def sentences() -> tuple[Sentence, ...]:
    found = []
    for number, (shape, act_shapes, structure) in enumerate(_TEMPLATES, 1):
        count = len(act_shapes.split())
        for nouns, verbs in product(permutations(NOUNS, count + 1), product(VERBS, repeat=count)):
            word = dict(zip("ABCD", nouns, strict=False)) | dict(zip("123", verbs, strict=False))
            acts = tuple(tuple(word[symbol] for symbol in act) for act in act_shapes.split())
            if all(map(is_allowed, acts)):
                phrase = (
                    word
                    | {n: f"the {word[n]}" for n in "ABCD"[: count + 1]}
                    | {"w": "who", ",": ","}
                )
                words = " ".join(phrase[symbol] for symbol in shape).split()
                found.append(Sentence((*words, "."), acts, number, structure))
    return tuple(found)


def clause_text() -> Text:
    """Every sentence as its own document, labelled with its acts, template and embedding structure."""
    language = sentences()
    labels = {
        "acts": np.array(
            ["; ".join(" ".join(act) for act in sentence.acts) for sentence in language]
        ),
        "template": np.array([sentence.template for sentence in language]),
        "structure": np.array([sentence.structure for sentence in language]),
    }
    text = Text.from_words((sentence.words for sentence in language), Vocabulary((*WORDS, UNK)))
    return replace(text, documents=np.arange(len(text) + 1), labels=labels)


def split_within_templates(text: Text, seed: int) -> Splits:
    """70% of each template's sentences for training, 10% for development and 20% for testing."""
    random = np.random.RandomState(seed)
    shares = []
    for template in np.unique(text.labels["template"]):
        members = random.permutation(np.flatnonzero(text.labels["template"] == template))
        test, dev = round(0.2 * len(members)), round(0.1 * len(members))
        shares.append(np.split(members, [len(members) - test - dev, len(members) - test]))
    # In template order, an online model would be primed with the very structure that it is tested on.
    train, dev_text, test_text = (
        text.take_documents(random.permutation(np.concatenate(part)))
        for part in zip(*shares, strict=True)
    )
    return Splits(train, dev_text, test_text)
