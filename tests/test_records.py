"""Reading users' files: each gives the clean file's rows, or a message that names the cause."""

import csv
import gzip
import random
import tarfile

import pytest

import cgmh
from cgmh.files import LONGEST_LINE
from cgmh.records.read import Reading, read_records
from cgmh.records.terms import read_terms
from cgmh.text.phrases import read_keywords

CLEAN = 'id,source,note\n1,"Yes, café.",a\n2,"He said ""no"".",b\n'
REQUESTS = ["Yes, café.", 'He said "no".']
TABBED = 'id\tsource\tnote\n1\tYes, café.\ta\n2\tHe said "no".\tb\n'


@pytest.fixture
def read(tmp_path):
    def records(content, name="in.csv", **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [*read_records(tmp_path / name, "source", Reading(**reading))]

    return records


AS_SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": 'id;source;note\n1;Yes, café.;a\n2;"He said ""no"".";b\n',
    "hinted.csv": 'sep=;\nid;source;note\n1;Yes, café.;a\n2;"He said ""no"".";b\n',
    "spaced.csv": 'id, source , note\n1, "Yes, café.", a\n2, "He said ""no"".", b\n',
    "empty-rows.csv": "\n,,\n" + CLEAN.replace("a\n", "a\n,,\n\n"),
    "empty-columns.csv": CLEAN.replace("\n", ",,\n"),
    "title.csv": "My sentences, June\n\n" + CLEAN,
    "title-like-the-header.csv": "Source,,\n" + CLEAN,
    "notes-like-the-header.csv": "Source,Reuters\nDate,2020\n\n" + CLEAN,
    "header-again.csv": CLEAN.replace("a\n", "a\nID,Source,Note\n"),
    "CAPITALS.CSV": CLEAN.replace("source", "SOURCE"),
    "tabs.tsv": TABBED,
    "tabs.csv": TABBED,
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_table_as_people_save_it(name, read):
    records = read(AS_SAVED[name], name)
    assert [[*record.fields.values()] for record in records] == [
        ["1", REQUESTS[0], "a"],
        ["2", REQUESTS[1], "b"],
    ]
    assert [(record.value, record.error) for record in records] == [(r, "") for r in REQUESTS]


def test_any_table_that_is_written_properly_is_read_back(read, tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        rows = [
            ["x" + "".join(rng.choices("ab ,;\t\"'\n=é中😀\u2028", k=6)) + "x" for _ in range(3)]
            for _ in range(rng.randint(1, 5))
        ]
        with open(tmp_path / "made.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=rng.choice([0, 1]))
            writer.writerows([["a", "source", "b"], *rows])
        records = read((tmp_path / "made.csv").read_bytes())
        assert [[*record.fields.values()] for record in records] == rows


def test_a_column_is_found_in_either_unicode_form(read):
    records = read(CLEAN.replace("source", "Re\u0301sume\u0301"), "in.txt", column="résumé")
    assert [record.value for record in records] == REQUESTS


def test_a_table_of_one_column_needs_no_quotes(read):
    assert [record.value for record in read("source\n" + "\n".join(REQUESTS))] == REQUESTS


def test_a_bad_row_costs_only_itself(read):
    long = "x" * (LONGEST_LINE + 1)
    records = read(f'id,source\n1,"open\n2,a,b\n3,{long}\n4,"two\nlines"\n5,last')
    assert [record.line for record in records] == [2, 3, 4, 5, 7]
    causes = ["quoted cell", "3 cells", "2,000,000 characters"]
    assert all(cause in record.error for cause, record in zip(causes, records, strict=False))
    assert [(r.value, r.error) for r in records[3:]] == [("two\nlines", ""), ("last", "")]


@pytest.mark.parametrize(
    ("content", "name", "requests"),
    [
        ("Source\nsource\nstorm town\nsource", "in.csv", ["storm town", "source"]),
        ("Source,Reuters\n\nid,source\n1,It ran.", "in.csv", ["It ran."]),
        ("source,topic\n\nIt ran.,dogs\nIt fell.,rain", "in.csv", ["It ran.", "It fell."]),
        (
            "source,topic\nIt ran.,a\n\nHello,b\nIt fell.,c",
            "in.csv",
            ["It ran.", "Hello", "It fell."],
        ),
        ('id\tsource\n1\t"Go\n2\ton\n3\tnow"\n', "in.tsv", ['"Go', "on", 'now"']),
        ('source\tid\n"Go\t1\non\nnow"\t3\n', "in.tsv", ['"Go', "on", 'now"']),
        ("Source,Reuters\n\nsource\nIt ran.", "in.csv", ["It ran."]),
        ("source\n\nHello, world\nIt ran.", "in.csv", ["Hello, world", "It ran."]),
        ('id\tsource\n1\t"Go\non"\n', "in.tsv", ["Go\non"]),
    ],
)
def test_no_row_is_merged_or_made_up(content, name, requests, read):
    assert [(r.value, r.error) for r in read(content, name)] == [(r, "") for r in requests]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("source,,\ndog,ball,park", "in.csv", "goes on into column 2"),
        ("id,source,,note\n1,Yes, he did.,,a", "in.csv", "5 cells"),
        ("id,source,,note\n1,Yes, he did.,a", "in.csv", "goes on into column 3"),
        ('source\n"Go\non\nnow"', "in.tsv", "runs on to line 4"),
    ],
)
def test_a_row_that_could_be_read_two_ways_says_so(content, name, message, read):
    (record,) = read(content, name)
    assert message in record.error


def test_text_keeps_its_blank_lines_and_json_lines_is_known_by_sight(read):
    text = [(r.line, r.value, r.blank) for r in read("\na, b\r\n \nc", "in.txt")]
    assert text == [(1, "", True), (2, "a, b", False), (3, " ", True), (4, "c", False)]
    assert [(r.line, r.value) for r in read('\n{"Source": "a"}\n\n', "in")] == [(2, "a")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding, read):
    with pytest.raises(cgmh.InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "name", "reading", "message"),
    [
        ("id,sentence\n1,a", "in.csv", {}, "has id, sentence; name one with --column"),
        ("source,source\na,b", "in.csv", {}, "two columns"),
        ("source\nid,source\n1,a", "in.csv", {}, "lines 1 and 2"),
        (CLEAN, "in.txt", {}, "could be a table's header"),
        (CLEAN, "in.xlsx", {}, "office document"),
        ("Source,Reuters\n\nid,text\n1,It ran.", "in.csv", {}, 'no column "source", but has id, t'),
        ('[\n{"source": "a"},\n{"source": "b"}\n]', "in.json", {}, "one JSON array"),
        ('[{"source": "a"},\n{"source": "b"}]', "in", {}, "one JSON array"),
        ('{"rows": [\n{"source": "b"}\n]}', "in.json", {}, "one JSON array or object"),
        (gzip.compress(CLEAN.encode(), mtime=0), "in.csv", {}, "compressed with gzip"),
        (b"PK\x03\x04\x14\0", "in.csv", {"encoding": "cp1252"}, "a workbook"),
        ('{"rows": [{"source": "a"},\n{"source": "b"}\n]}', "in.json", {}, "one JSON array"),
        ('["It ran.",\n"It fell."]', "in", {}, "one JSON array"),
        ("Source\n\nid,text\n1,It ran.", "in.csv", {}, 'no column "source", but has id, t'),
        ("Source,AP,2020\n\nid,text\n1,It ran.", "in.csv", {}, 'no column "source", but has id'),
        (b"{\\rtf1\\ansi\nIt ran.}", "in.txt", {}, "rich text"),
        (b"PAR1\x15\x04\0", "in.csv", {}, "a Parquet table"),
        (gzip.compress(tarfile.TarInfo("in.csv").tobuf(), mtime=0), "in.csv.gz", {}, "a tar"),
        (b"%PDF-1.7\n", "in.txt", {}, "a PDF"),
        (CLEAN, "in.csv.gz", {}, "Not a gzipped file"),
        (CLEAN, "in.csv", {"encoding": "klingon"}, "no text encoding"),
        (CLEAN, "in.csv", {"input_format": "text", "column": "id"}, "no columns"),
    ],
)
def test_what_is_ambiguous_is_named(content, name, reading, message, read):
    with pytest.raises(cgmh.InputError, match=message):
        read(content, name, **reading)


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("storm town", ["storm", "town"]),
        (" storm ,ice  cream, ", ["storm", "ice cream"]),
        ("ice cream,", ["ice cream"]),
        ("storm;town\tsea", ["storm", "town", "sea"]),
        ("1,000 dogs", ["1,000", "dogs"]),
        ("“Paris, Texas” don’t", ["Paris, Texas", "don't"]),
        ('["a b", ["c", "d"]]', ["a b", ["c", "d"]]),
    ],
)
def test_keywords_on_a_line(line, keywords):
    assert read_keywords(line) == keywords


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "\ufeffAcme, Inc. \r\n\r\ncafe\u0301\xa0noir\t"),
        ("terms.csv", '"Acme, Inc.",,\n,,\ncafé noir,,\n'),
        ("terms.csv", "Acme, Inc.;;\n\ncafé noir;;\n"),
        ("terms.tsv", "Acme, Inc.\t\ncafé noir\n"),
    ],
)
def test_a_dictionary_as_people_save_it(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert [*read_terms(tmp_path / name)] == ["Acme, Inc.", "café noir"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("terms.csv", "pod\nkubectl,a command", "line 2 .* 2 columns"),
        ("terms.txt", "kubectl\t120", "line 1 .* 2 columns"),
        ("terms.json", '["kubectl"]', "JSON"),
    ],
)
def test_a_dictionary_whose_terms_would_never_match_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(cgmh.InputError, match=message):
        [*read_terms(tmp_path / name)]
