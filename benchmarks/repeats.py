"""A finished run's slot perplexities, without the test sentences that also occur in its training text.

python -m benchmarks.repeats FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from lmcompare.experiment.results import Results
from lmcompare.text.data_settings import DataSettings
from lmcompare.text.dataset import load_dataset


def main(folder: Path) -> None:
    ranking = Results(folder).home
    settings = {name: value for name, value in ranking.record.experiment.items() if name in DataSettings.model_fields}
    train, test = load_dataset(DataSettings(**settings)).train, ranking.test
    if ranking.largest_size != len(train):
        sys.exit(f"{folder}: the run must train on the whole text")

    repeated = np.isin(test.sentence_hashes(), train.sentence_hashes())
    fresh_slots = np.repeat(~repeated, test.lengths)
    print(f"Leaving out {repeated.sum():,} sentences ({(~fresh_slots).sum():,} slots)")
    for row in ranking.ranked(ranking.at_size()):
        print(f"{row.name}: {np.exp(-ranking.log_probs(row)[fresh_slots].mean()):#.4g}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
