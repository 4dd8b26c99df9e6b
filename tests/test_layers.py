"""Imports point downwards, and never go round in a circle, not even for annotations."""

import graphlib

import grimp
from importlinter.cli import lint_imports

from tests.support import ROOT


def test_the_layers_hold():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_there_is_no_circle():
    graph = grimp.build_graph("lmcompare", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
