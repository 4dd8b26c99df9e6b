"""Imports point downwards, and never go round in a circle, not even for annotations."""

import graphlib
import subprocess
import sys
from pathlib import Path

import grimp

from tests.support import ROOT


def test_the_layers_hold():
    """The linter turns off every logger, so it gets a process of its own."""
    linter = Path(sys.executable).with_name("lint-imports")
    assert subprocess.run([linter, "--no-cache"], cwd=ROOT).returncode == 0


def test_there_is_no_circle():
    graph = grimp.build_graph("lmcompare", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
