"""Install lmcompare into the folder .venv, and then run it.

    python launch.py run [FLAGS]       compare models and write a report
    python launch.py test [FLAGS]      run the tests
    python launch.py setup [EXTRA ...] only install, with extras such as hf and neural
    python launch.py lint              check the code's style, types and layers
    python launch.py docs              build the manual as a site, in the folder site

Any other command of lmcompare works as `run` does.
"""

# This file needs only the standard library, and starts on old Pythons so that it can refuse them.
from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tarfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
OLDEST_PYTHON = (3, 11)
KENLM = "kenlm==0.3.0"
#: From this Python on, the C++ that KenLM's release generated with an old Cython does not compile.
KENLM_NEEDS_CYTHON = (3, 13)

_IS_WINDOWS = sys.platform == "win32"
_PYTHON = VENV / ("Scripts/python.exe" if _IS_WINDOWS else "bin/python")
_SIGNALLED = 128
_INTERRUPTED = 130
_COMPILER_ADVICE = """KenLM is built from source, and {lack}. Install the tools, and try again.
  macOS:            xcode-select --install
  Debian or Ubuntu: sudo apt install g++ python3-dev
  Fedora:           sudo dnf install gcc-c++ python3-devel
  conda:            conda install -c conda-forge cxx-compiler"""


def main(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0
    command, *rest = arguments
    if command == "setup":
        install(rest)
        activate = r".venv\Scripts\activate" if _IS_WINDOWS else "source .venv/bin/activate"
        print(f"Installed. For the command lmcompare, enter this in {ROOT}: {activate}")
    elif command == "test":
        install(["dev"])
        # Hundreds of workers import the package, so it is compiled first.
        _module("compileall", "-q", "lmcompare")
        _module("pytest", "-n", "2", "--dist", "worksteal", *rest)
    elif command == "lint":
        install(["dev"])
        _module("ruff", "check", ".")
        _module("ruff", "format", "--check", ".")
        _module("mypy")
        _run([_PYTHON.with_name("lint-imports")], ROOT)
    elif command == "docs":
        install(["docs"])
        _module("scripts.reference")
        _module("mkdocs", "build", "--strict")
    else:
        install([])
        # Without -P, a file such as tokenize.py in the user's folder would replace Python's own.
        os.environ["PYTHONSAFEPATH"] = "1"  # the same, for its workers
        _run([_PYTHON, "-P", "-m", "lmcompare", *arguments])
    return 0


def install(extras: Sequence[str]) -> None:
    """Install the package and these extras, unless that was done since pyproject.toml changed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    stamps = [VENV / f"{name}.stamp" for name in ["lmcompare", *extras]]
    is_current = all(stamp.exists() and stamp.read_bytes() == project for stamp in stamps)
    is_alive = _starts([_PYTHON, "-I", "-S", "-c", "pass"])
    if is_current and is_alive:
        return
    if sys.version_info < OLDEST_PYTHON:
        found = sys.version.split()[0]
        sys.exit(f"lmcompare needs Python 3.11 or later, and this is {found}. See python.org.")
    _require_known(extras, project)
    if not is_alive and (VENV / "pyvenv.cfg").exists():
        print("The Python of .venv is gone, so .venv is made again.", file=sys.stderr)
        installed = {stamp.stem for stamp in VENV.glob("*.stamp")}
        extras = sorted({*extras, *installed} & {*_known_extras(project)})
        shutil.rmtree(VENV)
    needs_kenlm = not _IS_WINDOWS and not any(VENV.glob("lib/*/site-packages/kenlm*"))
    if needs_kenlm:
        require_compiler()
    print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr)
    if not _PYTHON.with_name("pip.exe" if _IS_WINDOWS else "pip").exists():
        _run([sys.executable, "-P", "-m", "venv", VENV])
    _pip_install("--editable", f".[{','.join(extras)}]" if extras else ".")
    if needs_kenlm and sys.version_info >= KENLM_NEEDS_CYTHON:
        _install_regenerated_kenlm()
    for name in ["lmcompare", *extras]:
        (VENV / f"{name}.stamp").write_bytes(project)


def _starts(command: Sequence[str | Path]) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def _known_extras(project: bytes) -> list[str]:
    import tomllib

    return list(tomllib.loads(project.decode())["project"]["optional-dependencies"])


def _require_known(extras: Sequence[str], project: bytes) -> None:
    """Refuse a misspelt extra, of which pip would only warn."""
    known = _known_extras(project)
    for extra in extras:
        if extra not in known:
            sys.exit(f"There is no extra called {extra}. Choose from {', '.join(known)}.")


def require_compiler() -> None:
    """Say what is missing now, because pip would bury it in the log of a failed build."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    # A Mac has a stub of this name even without the tools, so finding it is not enough.
    if not _starts([*compiler, "--version"]):
        sys.exit(_COMPILER_ADVICE.format(lack="this machine has no C++ compiler"))
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit(_COMPILER_ADVICE.format(lack="this Python lacks its header files"))


def _install_regenerated_kenlm() -> None:
    _pip_install("cython>=3.1")
    with TemporaryDirectory() as scratch:
        _module("pip", "download", "--quiet", "--no-deps", "--dest", scratch, KENLM)
        (release,) = Path(scratch).glob("*.tar.gz")
        with tarfile.open(release) as archive:
            archive.extractall(scratch, filter="data")
        source = Path(scratch, release.name.removesuffix(".tar.gz"))
        _module("cython", "--cplus", "-2", source / "python/kenlm.pyx")
        _pip_install(source)


def _pip_install(*arguments: str | Path) -> None:
    # Where a library's newest release has no wheel for this machine, an older one is better.
    _module("pip", "install", "--quiet", "--prefer-binary", *arguments)


def _module(name: str, *arguments: str | Path) -> None:
    _run([_PYTHON, "-m", name, *arguments], ROOT)


def _run(command: Sequence[str | Path], folder: Path | None = None) -> None:
    """Run a program to its end, and pass SIGTERM on to it. If it fails, exit with its status."""
    process = subprocess.Popen(command, cwd=folder)
    usual_handler = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        status = process.wait()
    except KeyboardInterrupt:  # It got the Ctrl-C too, and needs a moment to stop its workers.
        status = process.wait() or _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    if status:
        sys.exit(status if status > 0 else _SIGNALLED - status)  # as a shell reports a signal


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
