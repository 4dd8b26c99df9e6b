"""Sentences, and the clusters of them that count as one observation each."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lmcompare.files.table import first_rows, joint_codes
from lmcompare.stimuli.words import Words
from lmcompare.text.items import Item, sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer


class Sentences(NamedTuple):
    #: Each different sentence as typed, in alphabetical order.
    texts: list[str]
    #: For each word: its `sentence` in `texts`, its `position` there, and whether it `is_last`.
    of_word: pd.DataFrame


def sentences_in(items: Sequence[Item], language: str) -> Sentences:
    tokenizer = Tokenizer(language=language)
    texts: list[str] = []
    numbers: list[int] = []
    for item in items:
        sentences = sentences_of(item, tokenizer)
        numbers += [len(texts) + number for number in sentence_numbers(item, sentences)]
        texts += [sentence.typed for sentence in sentences]
    codes, different = pd.factorize(np.array(texts, object), sort=True)
    by_sentence = pd.Series(numbers).groupby(numbers)
    of_word = {
        "sentence": codes[numbers],
        "position": by_sentence.cumcount() + 1,
        "is_last": by_sentence.cumcount(ascending=False) == 0,
    }
    return Sentences(different.tolist(), pd.DataFrame(of_word))


def item_names(words: Words, columns: Sequence[str]) -> pd.DataFrame:
    """Return the names that each item has in these columns, indexed by the item's number.

    A column is passed over if most items come with several of its values, as they do with readers.
    """
    items = words.rows["item"].to_numpy()
    names = {}
    for column in columns:
        own = words.table.names(column)
        names_of_item = np.bincount(items[first_rows(joint_codes([items, own]))])
        if (names_of_item > 1).mean() <= 0.5:
            names[column] = own
    rows = first_rows(joint_codes([items, *names.values()]))
    return pd.DataFrame({column: own[rows] for column, own in names.items()}, items[rows])


def clusters_of(cells: pd.DataFrame, texts: Sequence[str], names: pd.DataFrame) -> np.ndarray:
    """Number the cells' clusters in the order of their text, whatever the order of the rows.

    `cells` has each one's `item` and `sentence`. The first column of `names` names the item, and
    its versions share a cluster for their first sentence, another for their second, and so on.
    """
    sentences = cells[["item", "sentence"]].drop_duplicates()
    sentences["number"] = sentences.groupby("item").cumcount()
    links = []
    if len(names.columns):
        named = sentences.join(names.iloc[:, 0].rename("name"), on="item")
        named = named[named["name"] != ""]
        first = named.groupby(["name", "number"]).sentence.transform("first")
        links += list(zip(named.sentence, first, strict=True))
    # A target with nothing after it stops short of its sentence, which then follows it in order.
    for short, longer in pairwise(np.unique(sentences.sentence)):
        if texts[longer].startswith(f"{texts[short]} "):
            links.append((short, longer))

    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(len(texts), len(texts)))
    _, components = connected_components(graph, directed=False)
    first_sentence = cells.sentence.groupby(components[cells.sentence]).transform("min")
    return pd.factorize(first_sentence, sort=True)[0]
