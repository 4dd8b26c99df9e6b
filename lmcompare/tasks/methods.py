"""Sentences for a paper's methods, on the steps that several tasks share."""

from collections.abc import Iterator, Mapping
from typing import Any

from lmcompare.errors import counted, in_a_list

_CONTEXT = "Each item's context ({}) was read as if it opened the sentence, and was not scored."
#: By the setting that calls for each, whose values go in the braces.
_READING = {
    "leave_out": "We left out the rows with {}.",
    "skip_broken": "Items that lacked a word, or had two at one position, were left out.",
    "sample": "From each set of items, we took at most the first {}.",
    "drop": "Marks that only divided words ({}) were removed.",
    "as_typed": "Any markup in the items was scored as text.",
    "no_spaces": "An item's words were joined with no spaces.",
    "one_sentence": "Each item was read as a single sentence.",
    "position_field": "Each sentence had one target word.",
    "context": _CONTEXT,
    "context_field": _CONTEXT,
    "after_field": "Models that see both sides also read the text after each target.",
}


def reading_steps(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yield a sentence for each of a task's settings that changes which text is scored."""
    for name, sentence in _READING.items():
        value = settings.get(name)
        if value:
            yield sentence.format(in_a_list(value) if isinstance(value, tuple) else value)


def repeats_left_out(repeats: Mapping[str, int], noun: str, which: str = "") -> Iterator[str]:
    if count := sum(repeats.values()):
        removed = counted(count, noun) + which
        yield f"Beforehand, we removed {removed} that also occurred in the training text."


def language_name(code: str) -> str:
    return "English" if code == "en" else f"the language with the code {code!r}"
