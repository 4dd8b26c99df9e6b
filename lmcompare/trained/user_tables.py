"""What `score`, `fill` and the tables of items share: the user's flags, and the user's columns."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import pandas as pd

from lmcompare.files.records import distinct_name
from lmcompare.models.settings import require_known, validated

_Settings = TypeVar("_Settings")


def settings_from(command: str, owner: type[_Settings], flags: Mapping[str, Any]) -> _Settings:
    require_known(command, owner, flags)
    return owner(**dict(validated(command, owner, flags)))


def renamed_apart(theirs: pd.DataFrame, ours: Collection[str]) -> pd.DataFrame:
    """Put `input_` before each heading of the user's that would pass for one of ours."""
    headings: dict[str, str] = {}
    for name in theirs:
        if name in ours:
            headings[name] = distinct_name(f"input_{name}", [*theirs, *ours, *headings.values()])
    return theirs.rename(columns=headings)
