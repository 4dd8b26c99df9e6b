"""Files as each format version wrote them must open in every later release.

Never regenerate them. Beside each model is what `score` printed for sentences.txt when the
model was saved.
"""

import io
import re
import shutil

import pandas as pd
import pytest

from tests.support import ROOT, read_csv

VERSIONS = sorted((ROOT / "tests/stored").iterdir())


@pytest.mark.parametrize(
    "model",
    [model for version in VERSIONS for model in sorted(version.glob("*.model"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_stored_model_scores_as_it_did(cli, model):
    if model.stem.startswith(("lstm", "transformer")):
        pytest.importorskip("torch")
    outcome = cli("score", model, model.with_name("sentences.txt"), "--by", "token")
    assert outcome.status == 0, outcome.err
    now, then = (
        pd.read_csv(source, sep="\t")
        for source in (io.StringIO(outcome.out), model.with_suffix(".tsv"))
    )
    # Rounding can reorder near ties.
    pd.testing.assert_frame_equal(now.drop(columns="rank"), then.drop(columns="rank"), atol=1e-3)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_stored_run_is_redrawn_and_meets_its_stored_baseline(cli, version, tmp_path):
    shutil.copytree(version / "run", tmp_path / "run")
    assert cli("report", "run").status == 0
    for table in version.glob("*.csv"):
        assert read_csv(tmp_path / "run" / table.name) == read_csv(table)
    assert cli("check", "run", "--against", version / "baseline.json").status == 0


def test_a_whole_stored_folder_is_redrawn_with_the_same_tables_and_loses_nothing(cli, tmp_path):
    stored = ROOT / "tests/stored/v3/folder"
    folder = shutil.copytree(stored, tmp_path / "folder")
    assert cli("report", folder).status == 0
    assert (folder / "results.json").read_bytes() == (stored / "results.json").read_bytes()
    for table in stored.rglob("*.csv"):
        now, then = read_csv(folder / table.relative_to(stored)), read_csv(table)
        if table.name == "differences.csv":  # that release's test of the fit to people is retired
            now, then = ([row for row in rows if row["task"] != "human"] for rows in (now, then))
        assert now == then
    pages = [(one / "report.html").read_text(encoding="utf-8") for one in (folder, stored)]
    now, then = (re.findall("The run read .*", page) for page in pages)
    assert now == then != []
    for picture in ("comparison-3", "categories-1", "regions-1", "residuals-1"):
        assert (folder / f"{picture}.png").exists()
    for file in [*stored.glob("[!.]*.*"), *stored.glob("items/*")]:
        assert (folder / "earlier/1" / file.relative_to(stored)).read_bytes() == file.read_bytes()
