"""Downloads come from a server of the test's own, on the loopback address."""

import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lmcompare.errors import InputError
from lmcompare.files import public_data
from lmcompare.files.public_data import CREDITS, fetch
from tests.support import needs_unix, write

CONTENT = b"word,rt\nowl,300\n"
SHIPPED_CHECKSUMS = public_data._CHECKSUMS


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(
            self.server.failures.pop() if self.server.failures else self.server.status
        )
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    checksum = hashlib.sha256(CONTENT).hexdigest()
    listing = [f"{checksum}  {name}" for name in ("ucl/all_measures.csv", "ptb/a.txt", "ptb/b.txt")]
    listing += [f"{checksum}  syntaxgym/{name}.json" for name in "ab"]
    monkeypatch.setattr(public_data, "_CHECKSUMS", write(tmp_path / "sums", listing))
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, CONTENT
        server.failures = []
        monkeypatch.setattr(public_data, "_HOST", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_from_its_pinned_commit(server, tmp_path):
    assert fetch("ucl") == fetch("ucl") == tmp_path / "data/ucl/all_measures.csv"
    assert fetch("ucl").read_bytes() == CONTENT
    assert server.asked == [
        "/Andrea-de-Varda/prediction-resource/7162734da00a9a3c81d5ebaec65bdf6d59e931fc/all_measures.csv"
    ]


@pytest.mark.parametrize("copy", [CONTENT, CONTENT[:-1], b"word,rt\r\nowl,300\r\n"])
def test_a_copy_that_is_there_is_used_whatever_its_line_ends(server, tmp_path, copy):
    (folder := tmp_path / "data/ptb").mkdir(parents=True)
    (folder / "a.txt").write_bytes(copy)
    assert fetch("ptb") == folder
    assert [file.read_bytes() for file in sorted(folder.iterdir())] == [copy, CONTENT]
    assert [path.split("/", 4)[4] for path in server.asked] == ["data/b.txt"]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, CONTENT.upper(), "wrong checksum"),
        (200, CONTENT[:5], "broke"),
        (404, CONTENT, "answered 404"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(
    server, tmp_path, status, body, cause
):
    server.status, server.body = status, body
    with pytest.raises(
        InputError, match=rf"{cause}.*fetch http://127.*/data/a.txt .* as .*ptb.a.txt.* 1 more"
    ):
        fetch("ptb")
    assert list((tmp_path / "data/ptb").iterdir()) == []


@pytest.mark.parametrize(("failures", "asked"), [([503] * 4, 4), ([404], 1)])
def test_a_download_is_tried_again_if_that_may_help(server, failures, asked):
    server.failures = list(failures)
    with pytest.raises(InputError, match=f"answered {failures[0]}"):
        fetch("ucl")
    assert len(server.asked) == asked
    server.failures = [429, 500, 503]
    assert fetch("ucl").read_bytes() == CONTENT


def test_nothing_listening(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setattr(public_data, "_HOST", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(InputError, match=r"could not be made.*ucl.all_measures.csv"):
            fetch("ucl")


def test_a_data_folder_that_cannot_be_made(tmp_path):
    write(tmp_path / "data", ["a file"])
    with pytest.raises(InputError, match=r"cannot write.*LMCOMPARE_DATA"):
        fetch("ucl")


def test_every_name_has_its_checksums(monkeypatch):
    monkeypatch.setattr(public_data, "_CHECKSUMS", SHIPPED_CHECKSUMS)
    files = {name: len(public_data._checksums(name)) for name in CREDITS}
    assert files == {"blimp": 1, "ptb": 3, "syntaxgym": 34, "ucl": 1, "novels": 154}


@pytest.mark.parametrize("file", ["ucl/all_measures.csv", "ptb/b.txt", "syntaxgym/b.json"])
@pytest.mark.parametrize("copy", [b"", b"word,rt\n", CONTENT[:-2], CONTENT.replace(b"3", b"4")])
def test_a_copy_that_is_cut_short_or_changed_is_refused_and_kept(server, tmp_path, file, copy):
    path = tmp_path / "data" / file
    path.parent.mkdir(parents=True)
    path.write_bytes(copy)
    with pytest.raises(InputError, match=f"{path.name}: .*cut short or changed; delete it"):
        fetch(path.parent.name)
    assert path.read_bytes() == copy
    assert server.asked == []


def test_a_further_suite_among_the_published_ones_is_refused():
    folder = fetch("syntaxgym")
    write(folder / "README.md", ["Notes do no harm."])
    assert fetch("syntaxgym") == folder
    write(folder / "mine.json", ["{}"])
    with pytest.raises(InputError, match=r"mine.json: this is not one of the published suites"):
        fetch("syntaxgym")


@needs_unix
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_a_download_follows_the_umask(umask, mode):
    before = os.umask(umask)
    try:
        path = fetch("ucl")
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == mode
