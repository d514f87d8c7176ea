import http.server
import json
import socket
import threading
import warnings

import pytest
from conftest import ROOT, TINY, process

QUICK = ["--lm", str(TINY), "--seed", "0", "--steps", "10"]
ROWS = '{"keywords": ["storm"], "id": "é"}\n{"keywords": ["ice cream", ["cat", "dog"]]}\n'


def test_sentences_go_to_standard_output_one_on_each_line(command):
    status, out, err = command("keywords", "storm,", "-n", 3, "town", "--ban", "the,a", *QUICK)
    assert (status, err) == (0, "")
    assert len(set(out.splitlines())) == 3
    for line in out.splitlines():
        words = {word.strip(".,?!") for word in line.lower().split()}
        assert {"storm", "town"} <= words
        assert not {"the", "a"} & words


def test_json(command):
    row = json.loads(command("keywords", "1,000", "São Paulo", "-n", 2, "--json", *QUICK)[1])
    assert (row["keywords"], row["seed"]) == (["1,000", "São Paulo"], 0)
    first, _ = row["sentences"]
    assert row["text"] == first["text"]
    assert first["log_density"] == pytest.approx(sum(first["scores"].values()))


def test_a_bad_row_gets_an_error_and_the_rest_go_on(command, tmp_path):
    bad = [
        '{"keywords": []}',
        "{oops",
        '{"words": ["a"]}',
        '{"keywords": 7}',
        '{"keywords": ["\\ud800"]}',
    ]
    (tmp_path / "in.jsonl").write_text("\n".join([*bad, ROWS]))
    status, out, err = command("keywords", "--input", "in.jsonl", "--output", "out.jsonl", *QUICK)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert (status, out, len(err.splitlines())) == (1, "", 5)
    assert [row.get("error", "")[:6] for row in rows] == [
        *(f"line {n}" for n in range(1, 6)),
        "",
        "",
    ]
    assert [bool(row["text"]) for row in rows] == [False] * 5 + [True] * 2
    assert rows[5]["id"] == "é"
    assert rows[5]["text"] + "\n" == command("keywords", "storm", *QUICK)[1]


def test_a_warning_is_given_once(command, tmp_path, monkeypatch):
    def work(*_):
        with warnings.catch_warnings():  # after which Python would show it again
            warnings.warn("take care", stacklevel=1)
        return {"text": ""}

    monkeypatch.setattr("cgmh.tasks.jobs._written", work)
    (tmp_path / "in.jsonl").write_text(ROWS)
    assert command("keywords", "--input", "in.jsonl", *QUICK)[2] == "cgmh: warning: take care\n"


def test_a_file_as_windows_saves_it(command, tmp_path):
    (tmp_path / "clean.jsonl").write_text(ROWS)
    (tmp_path / "saved.jsonl").write_bytes(ROWS.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    clean, saved = (
        command("keywords", "--input", name, "--json", *QUICK)
        for name in ("clean.jsonl", "saved.jsonl")
    )
    assert clean == saved
    assert (clean[0], len(clean[1].splitlines())) == (0, 2)


def test_train_then_write_through_pipes(tmp_path):
    model, corpus = tmp_path / "lm.arpa.gz", (ROOT / "models" / "tiny-corpus.txt").read_text()
    assert (
        process("-m", "cgmh", "train-ngram", "-", "--output", model, stdin=corpus).returncode == 0
    )
    done = process(
        "-m",
        "cgmh",
        "keywords",
        "--input",
        "-",
        "--lm",
        model,
        "--json",
        stdin=ROWS,
        PYTHONIOENCODING="ascii",
    )
    assert (done.returncode, done.stderr) == (0, "")
    first, second = done.stdout.splitlines()
    assert json.loads(first)["id"] == "é"
    assert "ice cream" in json.loads(second)["text"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("keywords", "no keywords"),
        ("keywords a --ban a", "also banned"),
        ("keywords a b c --max-words 2", "--max-words"),
        ("keywords a -n 0", "n must be"),
        ("keywords a --time-limit 0", "time limit"),
        ("keywords a --nonsense", "--nonsense"),
        ("keywords a --lm missing.arpa", "no model at 'missing.arpa'"),
        ("keywords a --lm in.jsonl", "not a valid ARPA"),
        ("keywords a --input in.jsonl", "one or the other"),
        ("keywords --input missing.jsonl", "cannot read missing.jsonl"),
        ("keywords --input utf16.jsonl", "not UTF-8"),
        ("keywords --input kept.txt --input-format jsonl", "not a JSON object"),
        ("keywords --input in.jsonl --min-words 5 --max-words 2", "min_words is 5"),
        ("keywords --input in.jsonl --output in.jsonl --overwrite", "also the input"),
        ("keywords a --output kept.txt", "--overwrite"),
        ("keywords a --output kept.txt --overwrite --lm missing.arpa", "no model"),
        ("keywords a --output nowhere/out.txt", "folder that exists"),
        ("train-ngram missing.txt --output lm.arpa", "cannot read missing.txt"),
    ],
)
def test_a_wrong_call_gets_one_line_and_loses_nothing(arguments, message, command, tmp_path):
    files = {"in.jsonl": ROWS.encode(), "utf16.jsonl": ROWS.encode("utf-16"), "kept.txt": b"mine"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    status, out, err = command(*arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files


def first_use(tmp_path, port):
    endpoint = f"http://127.0.0.1:{port}"
    done = process(
        "-m", "cgmh", "keywords", "storm", HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=endpoint
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    return done.stderr


def test_no_network_on_first_use(tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        assert "network is out of reach" in first_use(tmp_path, refusing.getsockname()[1])


def test_a_name_that_the_hub_lacks(tmp_path):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert "check the name" in first_use(tmp_path, server.server_port)
        finally:
            server.shutdown()


def test_help_imports_nothing_heavy():
    done = process("-X", "importtime", "-m", "cgmh", "keywords", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--inflect" in done.stdout
    assert "argparse" in imported
    assert not imported & {"jax", "torch", "transformers", "numpy"}
