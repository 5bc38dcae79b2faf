import hashlib
import http.server
import io
import json
import tarfile
import threading
from pathlib import Path

import pandas as pd
import pytest
from campaigns import run

CONTENT = bytes(range(256)) * 400


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        content = server.files.get(self.path[1:])
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.has_ranges else 0
        server.starts.append(start)
        if content is None or start >= server.available or start >= len(content):
            self.send_error(404 if content is None or start < len(content) else 416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : server.available])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.starts, served.has_ranges, served.available = {}, [], True, 10**9
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.02], daemon=True).start()
        yield served
        served.shutdown()


def offer(server, name, content, **more):
    server.files[name] = content
    files = {name: hashlib.sha256(content).hexdigest()}
    Path("sets.yaml").write_text(json.dumps({"set": {"url": server.url, "files": files, **more}}))


def fetch(status=0):
    return run("data", "fetch", "set", "--catalog", "sets.yaml", status=status)


def archive_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_a_broken_download_resumes(server):
    offer(server, "a.bin", CONTENT)
    server.available = 30_000
    assert "run the same command" in fetch(3)["error"]
    assert not Path("set/a.bin").exists()
    server.available = 10**9
    assert fetch()["downloaded"] == 1
    assert Path("set/a.bin").read_bytes() == CONTENT
    assert fetch()["downloaded"] == 0
    assert server.starts == [0, 30_000, 30_000]


@pytest.mark.parametrize(
    ("part", "has_ranges"),
    [(b"wrong", True), (CONTENT * 2, True), (CONTENT[:9], False)],
    ids=range(3),
)
def test_a_part_that_cannot_be_continued_is_fetched_anew(server, part, has_ranges):
    offer(server, "a.bin", CONTENT)
    server.has_ranges = has_ranges
    Path("set").mkdir()
    Path("set/.a.bin.deepassay-part").write_bytes(part)
    fetch()
    assert Path("set/a.bin").read_bytes() == CONTENT


def test_a_wrong_checksum_is_refused_and_a_users_file_is_kept(server):
    server.files["train-images-idx3-ubyte.gz"] = CONTENT
    words = ("data", "fetch", "mnist", "--mirror", server.url)
    assert "not 440fcabf" in run(*words, status=3)["error"]
    assert not list(Path("mnist").glob("train*"))
    Path("mnist/train-images-idx3-ubyte.gz").write_text("mine")
    assert "move it away" in run(*words, status=2)["error"]
    assert Path("mnist/train-images-idx3-ubyte.gz").read_text() == "mine"


def test_archives_are_unpacked_as_projects_read_them(server):
    offer(server, "c.tar.gz", archive_of({"top/test_batch.bin": CONTENT}), unpack="files")
    assert fetch()["files"] == ["test_batch.bin"]
    assert Path("set/test_batch.bin").read_bytes() == CONTENT
    texts = {"neg/0_1": 'a "bad", bad film', "pos/0_9": "très bon<br />", "pos/10_8": "fine"}
    reviews = {f"top/{s}/{n}.txt": t.encode() for s in ("train", "test") for n, t in texts.items()}
    offer(server, "i.tar.gz", archive_of(reviews | {"top/train/unsup/1": b"?"}), unpack="reviews")
    assert fetch()["files"] == ["test.csv", "train.csv"]
    table = pd.read_csv("set/train.csv")
    assert list(table["text"]) == list(texts.values())
    assert list(table["label"]) == [0, 1, 1]
