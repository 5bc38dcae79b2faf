import gzip
import hashlib
import http.server
import io
import json
import ssl
import subprocess
import sys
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
        server.paths.append(self.path)
        name = self.path.rpartition("/")[2]
        if "/moved/" in self.path:
            self.send_response(302)
            self.send_header("Location", f"/{name}")
            self.end_headers()
            return
        content = server.files.get(name)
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
        served.paths = []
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


def archive_of(files, form=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", format=form) as archive:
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


def test_it_follows_redirects_through_a_proxy_and_needs_no_tools(server, monkeypatch):
    offer(server, "a.bin", CONTENT, url=f"{server.url}/moved")
    for name, value in {
        "http_proxy": server.url,
        "no_proxy": "",
        "NO_PROXY": "",
        "PATH": "",
    }.items():
        monkeypatch.setenv(name, value)
    fetch()
    assert server.paths == [f"{server.url}/moved/a.bin", f"{server.url}/a.bin"]


def test_a_certificate_must_be_trusted(server, monkeypatch):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=test"
    openssl = Path(sys.prefix, "bin/openssl")
    subprocess.run([openssl, *words.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("own.pem", "key.pem")

    def accept():
        connection, address = server.socket.accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept
    offer(server, "a.bin", CONTENT, url=server.url.replace("http", "https"))
    assert "set CURL_CA_BUNDLE" in fetch(3)["error"]
    monkeypatch.setenv("CURL_CA_BUNDLE", "own.pem")
    assert fetch()["downloaded"] == 1


def test_a_missing_file_is_named_and_leaves_nothing(server):
    offer(server, "a.bin", CONTENT)
    server.files.clear()
    assert "a.bin: The requested URL returned error: 404" in fetch(3)["error"]
    assert not list(Path("set").glob("*a.bin*"))


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_paths_are_read_and_only_the_top_folder_is_written(server, form):
    top = "t" * 120
    files = {f"{top}/a.bin": CONTENT, f"{top}/../b": b"?", f"{top}/below/c": b"?", f"{top}/d": b""}
    offer(server, "c.tar.gz", archive_of(files, form), unpack="files")
    assert fetch()["files"] == ["a.bin", "d"]
    assert Path("set/a.bin").read_bytes() == CONTENT


def test_a_damaged_archive_is_refused(server):
    cut = gzip.decompress(archive_of({"top/a.bin": CONTENT}))[:2000]
    offer(server, "c.tar.gz", gzip.compress(cut), unpack="files")
    assert "a damaged one" in fetch(3)["error"]
    assert not Path("set/a.bin").exists()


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
