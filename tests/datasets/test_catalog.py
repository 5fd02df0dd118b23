import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import inputs
import pytest

from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.io import limits


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback in the publishers' place. Tests fill it with `path: (body, stated length)`."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = files.get(self.path, (b"", 0))
            self.send_response(200 if self.path in files else 404)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GRAPHWARD_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GRAPHWARD_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("GRAPHWARD_DATA", raising=False)
        yield files
        server.shutdown()


def test_downloads_once(mirror, tmp_path):
    mirror["/tu/MUTAG.zip"] = (inputs.archive(tmp_path, "zip").read_bytes(), 0)
    mirror["/molecules/HIV.csv"] = (b"smiles,activity,HIV_active\nCC,CI,0\nCO,CA,1\n", 0)
    assert (load("mutag").labels, load("HIV").labels) == (inputs.LABELS, [0, 1])
    mirror.clear()
    assert (len(load("MUTAG")), load("hiv", "activity").labels) == (5, ["CI", "CA"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "status 404"),
        ((b"PK", 500), "broke off"),
        ((b"<html>Sign in</html>", 0), "is not MUTAG.zip"),
        ((b"x" * 500_000, 0), "limit"),
    ],
)
def test_failed_download_leaves_nothing(answer, message, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200_000)
    mirror |= {"/tu/MUTAG.zip": answer} if answer else {}
    with pytest.raises(InputError, match=message):
        load("MUTAG")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_local_data_comes_first(mirror, tmp_path, monkeypatch):
    inputs.save(tmp_path, {"molecules/BBBP.csv.gz": "smiles,p_np\nCC,1\n"})
    inputs.tu(tmp_path / "tu")
    monkeypatch.setenv("GRAPHWARD_DATA", str(tmp_path))
    assert (len(load("bbbp")), len(load("toy"))) == (1, 5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("PROTIENS", "Did you mean 'PROTEINS'"),
        ("spurious-motf", "Did you mean 'spurious-motif'"),
        ("missing/data.csv", "no file or folder"),
        ("MUTAG:bias=1", "takes no option"),
        ("MUTAG:sample=0", "number of graphs"),
        ("", "Unknown"),
    ],
)
def test_unknown_names(name, message, mirror):
    with pytest.raises(InputError, match=message):
        load(name)
