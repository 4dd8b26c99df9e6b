"""Downloads come from a server of the test's own, on the loopback address."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lmcompare.errors import InputError
from lmcompare.text import public_data
from lmcompare.text.public_data import CREDITS, fetch
from tests.support import write

CONTENT = b"word,rt\nowl,300\n"
SHIPPED_CHECKSUMS = public_data._CHECKSUMS


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    checksum = hashlib.sha256(CONTENT).hexdigest()
    listing = [f"{checksum}  {name}" for name in ("ucl/all_measures.csv", "ptb/a.txt", "ptb/b.txt")]
    monkeypatch.setattr(public_data, "_CHECKSUMS", write(tmp_path / "sums", listing))
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, CONTENT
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


def test_files_that_are_there_are_used_as_they_are(server, tmp_path):
    (folder := tmp_path / "data/ptb").mkdir(parents=True)
    (folder / "a.txt").write_bytes(b"mine")
    assert fetch("ptb") == folder
    assert [file.read_bytes() for file in sorted(folder.iterdir())] == [b"mine", CONTENT]
    assert [path.split("/", 4)[4] for path in server.asked] == ["data/b.txt"]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT.upper(), "wrong checksum"), (200, CONTENT[:5], "broke"), (404, CONTENT, "answered 404")],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=rf"{cause}.*fetch http://127.*/data/a.txt .* as .*ptb.a.txt.* 1 more"):
        fetch("ptb")
    assert list((tmp_path / "data/ptb").iterdir()) == []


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
    assert files == {"blimp": 1, "ptb": 3, "syntaxgym": 34, "ucl": 1}
