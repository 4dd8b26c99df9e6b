"""A check's outcome is a list of findings."""

from typing import NamedTuple

_FAILING = ("REGRESSED", "MOVED", "MISSING", "BROKEN", "FAILED")


class Finding(NamedTuple):
    """A finding says how one figure, ordering or model fared."""

    subject: str
    measure: str
    pinned: str
    now: str
    #: One that passes is ok, improved, new or holds. Those that fail are in capitals.
    status: str

    @property
    def failed(self) -> bool:
        return self.status in _FAILING
