"""A pytest plug-in that lists the skipped tests, so that `pytest @FILE` can run just those.

CI tests with no extras, installs them, and then runs what was skipped. So no test needs a mark
that its author could forget.
"""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--list-skipped", type=Path, metavar="FILE", help="List skipped tests here.")


def pytest_terminal_summary(terminalreporter, config):
    listing = config.getoption("list_skipped")
    if listing:
        names = sorted({report.nodeid for report in terminalreporter.stats.get("skipped", [])})
        listing.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
