"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import http.server
import json
import shutil
import threading
import time
from collections import Counter
from types import SimpleNamespace

import huggingface_hub
import pytest
from conftest import byte_tokenizer, process
from huggingface_hub import constants
from test_causal import by_transformers
from test_loading import adapted, configured

import cgmh
from cgmh.lm.transformers import hub as finding

NAME, COMMIT = "some/model", "c0ffee" * 6 + "c0de"
OLDER = "01de" * 10
TEMPLATE = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
ASKED = [{"role": "user", "content": "a"}]


class Handler(http.server.BaseHTTPRequestHandler):
    """The hub's routes for a model's revision, its listing and its files.

    The server's `refuse(method, the path's last part, count so far)` may give a status and headers.
    """

    def do_HEAD(self):
        path, files = self.path.partition("?")[0], self.server.files
        name = path.rpartition("/")[2]
        self.server.asked[self.command, name] += 1
        count = self.server.asked[self.command, name]
        files = self.server.older if f"/{OLDER}/" in path else files
        if refusal := self.server.refuse(self.command, name, count):
            self.reply(*refusal)
        elif "/resolve/" in path and name in files:
            self.reply(200, {"ETag": hashlib.sha1(files[name]).hexdigest()}, files[name])
        elif "/tree/" in path and name in ("main", COMMIT, OLDER):
            sizes = {name: len(content) for name, content in files.items()} | self.server.sizes
            listed = [{"type": "file", "path": n, "size": s, "oid": "0"} for n, s in sizes.items()]
            self.reply(200, {}, json.dumps(listed).encode())
        elif path.startswith("/api/") and name in ("model", "main", COMMIT):
            self.reply(200, {}, json.dumps({"id": NAME, "sha": COMMIT}).encode())
        else:
            self.reply(404, {"X-Error-Code": "EntryNotFound"})

    do_GET = do_HEAD

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        commit = OLDER if OLDER in self.path else COMMIT
        for pair in {"X-Repo-Commit": commit, "Content-Length": len(body), **headers}.items():
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def folder(make_transformer):
    return make_transformer(tokenizer=byte_tokenizer(chat_template=TEMPLATE))


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """It has the model `NAME`, and the cache is empty. `waits` are the client's, not slept."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        server.asked, server.sizes, server.waits = Counter(), {}, []
        server.refuse = lambda *_: None
        address, cache = f"http://127.0.0.1:{server.server_port}", str(tmp_path / "hub")
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HUB_CACHE", cache)
        # This process has read those two already.
        url = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        clock = SimpleNamespace(**vars(time) | {"sleep": server.waits.append})
        monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    "request_",
    [
        ("HEAD", "config.json"),
        ("GET", "model.safetensors"),
        ("GET", "chat_template.jinja"),  # which transformers would do without
    ],
    ids=" ".join,
)
def test_a_busy_hub_is_asked_again_when_it_says(status, request_, hub, folder):
    def refuse(method, name, count):
        return (method, name) == request_ and count <= 2 and (status, {"Retry-After": 30})

    hub.refuse = refuse
    found = cgmh.load_lm(NAME, prompt=ASKED)
    assert found.score("a be") == pytest.approx(cgmh.load_lm(folder, prompt=ASKED).score("a be"))
    assert found.revision == COMMIT
    assert min(hub.waits) >= 30


@pytest.mark.parametrize(("status", "advice"), [(429, "hf auth login"), (503, "later")])
@pytest.mark.parametrize("refused", ["config.json", "model.safetensors"])
def test_a_hub_that_stays_busy_is_named(status, advice, refused, hub):
    hub.refuse = lambda method, name, count: name == refused and (status, {})
    with pytest.raises(cgmh.ModelError, match=rf"hub is busy \(HTTP {status}\).*{advice}"):
        cgmh.load_lm(NAME)
    assert 10 < sum(hub.waits) < 120


def partly_cached(hub):
    """All but the generation settings, which alone name a second end token."""
    hub.files["generation_config.json"] = b'{"eos_token_id": [0, 7]}'
    for file in hub.files.keys() - {"generation_config.json"}:
        huggingface_hub.hf_hub_download(NAME, file)


def test_a_file_that_the_cache_lacks_is_fetched_once(hub):
    partly_cached(hub)
    assert cgmh.load_lm(NAME).ends == (0, 7)
    asked = hub.asked.total()
    assert cgmh.load_lm(NAME).ends == (0, 7)
    assert hub.asked.total() == asked


def test_without_the_hub_a_missing_file_is_named(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path / "cache"))
    partly_cached(hub)
    hub.refuse = lambda *_: (503, {})
    with pytest.warns(UserWarning, match=r"no generation_config\.json"):
        assert cgmh.load_lm(NAME).ends == (0,)


def test_an_adapter_gets_the_revision_of_its_model_that_it_names(hub, make_transformer, tmp_path):
    older = make_transformer(rms_norm_eps=0.5)
    hub.older = {file.name: file.read_bytes() for file in older.iterdir()}
    model, tokenizer = adapted(older)
    model.save_pretrained(tmp_path / "a")
    settings = {"base_model_name_or_path": NAME, "revision": OLDER}
    adapter = configured(tmp_path / "a", tmp_path / "b", "adapter_config.json", **settings)
    cgmh.load_lm(NAME)  # so that the cache has the latest too
    lm = cgmh.load_lm(adapter)
    assert lm.revision.endswith(OLDER)
    assert [lm.score("a be")] == pytest.approx(
        by_transformers((model, tokenizer), "", ["a be"]), abs=1e-3
    )


def test_a_listing_that_is_refused_does_not_stop_a_download(hub):
    hub.refuse = lambda method, name, count: "." not in name and (503, {})
    assert cgmh.load_lm(NAME).revision == COMMIT


@pytest.mark.parametrize("status", [401, 403])
def test_a_gated_model_says_how_to_get_access(status, hub):
    hub.refuse = lambda *_: (status, {"X-Error-Code": "GatedRepo"})
    with pytest.raises(cgmh.ModelError, match=f"gated.*huggingface.co/{NAME}.*hf auth login"):
        cgmh.load_lm(NAME)
    assert not hub.waits


def test_a_hub_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").touch()
    with pytest.raises(cgmh.ModelError, match="set HF_HUB_CACHE"):
        cgmh.load_lm(NAME)


def test_a_tokenizer_that_needs_another_package_is_named(hub, folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "m", ignore=shutil.ignore_patterns("tokenizer*"))
    (own / "tokenizer.model").write_bytes(b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02")  # one piece
    hub.files = {file.name: file.read_bytes() for file in own.iterdir()}
    for source in (own, NAME):
        with pytest.raises(cgmh.ModelError, match=r"its tokenizer\.model.*install sentencepiece"):
            cgmh.load_lm(source)
    (own / "config.json").unlink()
    with pytest.raises(cgmh.ModelError, match=r"has no config\.json"):
        cgmh.load_lm(own)


@pytest.mark.parametrize(("size", "said"), [(3_422_777_952, "3.4 GB"), (90_000_000, "")])
def test_a_large_download_is_announced_first(size, said, hub, capsys):
    def read(local):
        if local:
            raise OSError("not in the cache")
        return capsys.readouterr().err

    hub.files["model-1.safetensors"] = b"cached"
    huggingface_hub.hf_hub_download(NAME, "model-1.safetensors")
    hub.sizes = dict.fromkeys(["model-1.safetensors", "model-2.safetensors", "model.onnx"], size)
    capsys.readouterr()
    expected = said and f"cgmh: downloading {NAME}, which is {said}\n"
    assert finding.fetch(NAME, read, "a model") == expected


def test_a_first_command_says_only_that_its_cache_cannot_be_written(hub, tmp_path):
    (tmp_path / "file").touch()
    call = "keywords", "cab", "--lm", NAME, "--steps", "1", "--max-words", "4", "--seed", "0"
    done = process("-m", "cgmh", *call, CGMH_CACHE=str(tmp_path / "file" / "cache"))
    assert (done.returncode, "cab" in done.stdout.lower()) == (0, True), done.stderr
    (line,) = done.stderr.splitlines()
    assert "set CGMH_CACHE" in line
