"""launch.py installs once, and refuses early. CI also uses it for real."""

import os
import shutil
import signal
import subprocess
import sys
import tomllib

import psutil
import pytest

import launch
from tests.support import ROOT, needs_unix, wait_until, write


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """Records what pip would be asked for, in a copy of the project that has an empty .venv."""
    (tmp_path / "pyproject.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/pip").touch()
    starts = launch._starts
    monkeypatch.setattr(launch, "_starts", lambda command: "-I" in command or starts(command))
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


@pytest.fixture
def launcher(tmp_path):
    """Copy launch.py beside a .venv that looks installed, and whose Python is this one."""
    clone = tmp_path / "clone"
    (clone / ".venv/bin").mkdir(parents=True)
    shutil.copy(ROOT / "launch.py", clone)
    for name in ("pyproject.toml", ".venv/lmcompare.stamp", ".venv/hf.stamp"):
        shutil.copy(ROOT / "pyproject.toml", clone / name)
    write(clone / ".venv/bin/python", ["#!/bin/sh", f'exec "{sys.executable}" "$@"']).chmod(0o755)
    return clone / "launch.py"


@needs_unix
def test_the_users_files_replace_no_module(launcher, tmp_path, data):
    write(tmp_path / "tokenize.py", ["raise SystemExit(7)"])
    command = [sys.executable, launcher, "run", *data, "--sizes", "all", "--jobs", "2"]
    command += ["--models", "uniform", "kn2"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    assert subprocess.run(command, cwd=tmp_path, env=environment).returncode == 0


@needs_unix
def test_sigterm_stops_the_program_too(launcher, tmp_path):
    waiting = ["import os, time", "os.mkdir(f'{os.getpid()}.pid')", "time.sleep(60)"]
    write(tmp_path / "lmcompare.py", waiting)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    process = subprocess.Popen([sys.executable, launcher, "run"], cwd=tmp_path, env=environment)
    (started,) = wait_until(lambda: list(tmp_path.glob("*.pid")))
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert not psutil.pid_exists(int(started.stem))


@needs_unix
def test_a_venv_whose_python_is_gone_is_made_again_with_its_extras(launcher, monkeypatch):
    venv = launcher.with_name(".venv")
    python = venv / "bin/python"
    python.unlink()
    python.symlink_to(venv / "removed")
    (venv / "pyvenv.cfg").touch()
    commands = []

    def run(command, folder=None):
        venv.mkdir(exist_ok=True)
        commands.append(command[-1])

    replaced = {"ROOT": launcher.parent, "VENV": venv, "_PYTHON": python, "_run": run}
    replaced |= {"KENLM_NEEDS_CYTHON": (4, 0), "require_compiler": lambda: None}
    for name, value in replaced.items():
        monkeypatch.setattr(launch, name, value)
    launch.install([])
    assert commands == [venv, ".[hf]"]
    assert sorted(file.name for file in venv.iterdir()) == ["hf.stamp", "lmcompare.stamp"]


@needs_unix
def test_the_tests_programs_hear_ctrl_c_though_a_script_ignores_it(tmp_path):
    check = "import signal; assert signal.getsignal(signal.SIGINT) is signal.default_int_handler"
    suite = [
        "import signal, subprocess, sys",
        "signal.signal(signal.SIGINT, signal.SIG_IGN)",
        "from tests.conftest import pytest_configure",
        "pytest_configure()",
        f"subprocess.run([sys.executable, '-c', {check!r}], check=True)",
    ]
    assert subprocess.run([sys.executable, "-c", "\n".join(suite)], cwd=ROOT).returncode == 0


def test_every_test_has_a_time_limit(request):
    assert float(request.config.getini("timeout")) > 0
