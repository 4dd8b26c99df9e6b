"""launch.py installs once, and refuses early. CI also uses it for real."""

import subprocess
import sys
import tomllib

import pytest

import launch
from tests.support import ROOT


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """Records what pip would be asked for, in a copy of the project that has an empty .venv."""
    (tmp_path / "pyproject.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/pip").touch()
    asked = []
    monkeypatch.setattr(launch, "ROOT", tmp_path)
    monkeypatch.setattr(launch, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(launch, "_PYTHON", tmp_path / ".venv/bin/python")
    monkeypatch.setattr(launch, "_IS_WINDOWS", False)
    monkeypatch.setattr(launch, "KENLM_NEEDS_CYTHON", (4, 0))
    monkeypatch.setattr(launch, "_pip_install", lambda *arguments: asked.append(arguments[-1]))
    monkeypatch.setenv("CXX", f'"{sys.executable}"')  # any program that answers to --version
    return asked


def test_it_installs_again_only_for_a_new_extra_or_a_changed_project(installs, tmp_path):
    for extras in ([], [], ["hf"], [], ["hf"]):
        launch.install(extras)
    assert installs == [".", ".[hf]"]
    with (tmp_path / "pyproject.toml").open("ab") as project:
        project.write(b"\n")
    launch.install(["hf"])
    assert installs == [".", ".[hf]", ".[hf]"]


def test_an_install_that_failed_is_tried_again(installs, monkeypatch):
    def fail(*arguments):
        raise subprocess.CalledProcessError(1, "pip")

    with monkeypatch.context() as broken, pytest.raises(subprocess.CalledProcessError):
        broken.setattr(launch, "_pip_install", fail)
        launch.install([])
    launch.install([])
    assert installs == ["."]


def test_a_missing_compiler_is_named_before_anything_is_installed(installs, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(SystemExit, match=r"(?s)no C\+\+ compiler.*xcode-select --install"):
        launch.install([])
    assert not installs


def test_windows_needs_no_compiler(installs, monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(launch, "_IS_WINDOWS", True)
    (tmp_path / ".venv/bin/pip.exe").touch()
    launch.install([])
    assert installs == ["."]


def test_a_misspelt_extra_is_refused(installs):
    with pytest.raises(SystemExit, match=r"no extra called huggingface.*hf"):
        launch.install(["huggingface"])


def test_it_agrees_with_the_project_on_python_and_kenlm():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == ">={}.{}".format(*launch.OLDEST_PYTHON)
    (kenlm,) = (line for line in project["dependencies"] if line.startswith("kenlm"))
    marker = "python_version < '{}.{}'".format(*launch.KENLM_NEEDS_CYTHON)
    assert kenlm.startswith(f"{launch.KENLM}; {marker}")
