"""How often the 95% intervals of `pairs`, `suites` and `human` hold the truth.

python -m benchmarks.coverage [--cells]

It prints the worst cell of each design, or every cell, and fails if any cell misses its limit.
The scores are made up, but the metrics are the tasks' own and are measured as a run measures them.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from benchmarks.coverage.grammar import grammar_cells
from benchmarks.coverage.outcomes import (
    CONTRADICTIONS,
    COVERAGE,
    FALSE_POSITIVES,
    GAP_COVERAGE,
    POWER,
    WITHHELD,
    Outcomes,
)
from benchmarks.coverage.reading_times import reading_time_cells


def all_cells() -> Iterator[Outcomes]:
    yield from grammar_cells()
    yield from reading_time_cells()


def table(cells: Sequence[Outcomes], every_cell: bool) -> str:
    """Return the lowest coverage and the highest of each other rate, by design or by cell."""
    groups = defaultdict(list)
    for cell in cells:
        name = f"{cell.design}: {cell.setting}" if every_cell else cell.design
        groups[name].append(cell)
    kinds = [COVERAGE, GAP_COVERAGE, FALSE_POSITIVES]
    if every_cell:
        kinds += [POWER, WITHHELD, CONTRADICTIONS]
    rows = []
    for name, members in groups.items():
        row = [name]
        for kind in kinds:
            rates = []
            for cell in members:
                rates += cell.rates(kind)
            worst = min if kind in (COVERAGE, GAP_COVERAGE) else max
            row.append(f"{worst(rates):.3f}" if rates else "–")
        rows.append(row)
    return tabulate(rows, ["Design", *kinds], tablefmt="github", disable_numparse=True)


def main(every_cell: bool) -> int:
    cells = list(all_cells())
    print(table(cells, every_cell))
    missing = [cell for cell in cells if cell.misses]
    print(f"\n{len(missing)} of {len(cells)} cells miss a limit.")
    for cell in missing:
        print(f"{cell.design}: {cell.setting}")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main(every_cell="--cells" in sys.argv[1:]))
