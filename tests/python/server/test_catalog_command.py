"""`logitd catalog build` and `info`."""

import hashlib
import json
import os
import pty
import struct
import subprocess

import pytest

from harness import PATIENCE_SECONDS, PROGRAM, clean_environment

ITEMS = [(10, (1, 2, 3)), (11, (1, 4, 5)), (12, (1, 2, 3)), (-7, (2000, 0, 9))]
RAGGED = [(1, (5,)), (2, (5, 6, 7)), (2**63 - 1, (70000, 8))]
ROWS = "".join(f"{item},{a},{b},{c}\n" for item, (a, b, c) in ITEMS)
TABLE = "id,t0,t1,t2\n" + ROWS
LINES = "".join(json.dumps({"id": item, "tokens": tokens}) + "\n" for item, tokens in ITEMS)


def each(template, items=ITEMS):
    return "".join(template.format(*tokens, id=item) for item, tokens in items)


def hash_of(items):
    """As docs/catalogs.md defines it."""
    ordered = sorted((tokens, item) for item, tokens in items)
    packed = (struct.pack(f"<qI{len(t)}I", item, len(t), *t) for t, item in ordered)
    return hashlib.sha256(b"".join(packed)).hexdigest()


def catalog(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        [PROGRAM, "catalog", *arguments],
        env=clean_environment(),
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        **options,
    )


@pytest.fixture
def build(tmp_path):
    def run(contents, *flags, name="items.csv", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return catalog("build", tmp_path / name, tmp_path / "out.catalog", *flags, **options)

    return run


SAME_TABLES = {
    "header": TABLE,
    "no header": ROWS,
    "bom": "\ufeff" + ROWS,
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "no last line end": TABLE[:-1],
    "semicolons": "sep=;\n" + TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "spaces": TABLE.replace(",", " , "),
    "title": 'Spring range; 12" records\n\n' + TABLE,
    "padded title without header": "Items of 2024,,,\n,,,\n" + ROWS,
    "empty rows and columns": TABLE.replace("\n", ",,\n\n,,,,,\n"),
    "empty first column": ",id,a,b,c\n" + each(",{id},{0},{1},{2}\n"),
    "quoted": each('"{id}","{0}","{1}","{2}"\n'),
    "reals": each("{id},{0}.0,{1}.00,{2}\n"),
    "reordered": "code 2,Code 0,Item ID,code 1\n" + each("{2},{0},{id},{1}\n"),
    "data frame": ",item_id,0,1,2\n" + each("0,{id},{0},{1},{2}\n"),
    "other names": "sku,coarse,middle,fine\n" + ROWS,
    "list in a cell": "id,tokens\n" + each('{id},"[{0}, {1}, {2}]"\n'),
    "list after a tab": each("{id}\t{0},{1},{2}\n"),
    "repeated rows": ROWS + ROWS,
}
SAME_LINES = {
    "plain": LINES,
    "as saved": "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "other keys": each('{{"x":{{"id":[null]}},"codes":[{0},{1},{2}],"item_id":"{id}"}}\n'),
    "one array": json.dumps([json.loads(line) for line in LINES.splitlines()], indent=2),
}


@pytest.mark.parametrize("form", SAME_TABLES)
def test_a_table_as_people_save_it_gives_the_same_catalog(build, form):
    done = build(SAME_TABLES[form])
    assert hash_of(ITEMS) in done.stdout, done.stderr


@pytest.mark.parametrize("form", SAME_LINES)
def test_json_lines_give_the_same_catalog(build, form):
    done = build(SAME_LINES[form], name="items.jsonl")
    assert hash_of(ITEMS) in done.stdout, done.stderr


def test_xllm_records_give_the_same_catalog(build):
    records = b"".join(struct.pack("<q3i", item, *tokens) for item, tokens in ITEMS)
    assert hash_of(ITEMS) in build(records, name="items.bin").stdout
    assert hash_of(ITEMS) in build(records * 40000, "--format", "xllm").stdout
    assert "last record has 19 bytes" in build(records[:-1], name="items.bin").stderr
    assert "--format xllm" in build(records).stderr


def test_tuples_may_differ_in_length(build):
    for table in ("id\ta\tb\tc\n1\t5\t\t\n2\t5\t6\t7\n", "1\t5\n2\t5\t6\t7\n"):
        done = build(table + f"{2**63 - 1}\t70000\t8\n")
        assert hash_of(RAGGED) in done.stdout
        assert "1 to 3; some begin others" in done.stdout


def test_flags_choose_the_columns(build):
    table = "name,b,a,price,key,c\n" + each('"two\nlines",{1},{0},9.99,{id},{2}\n')
    assert hash_of(ITEMS) in build(table, "--id", "key", "--tokens", "a,2,c").stdout
    assert "column 9, which no row has" in build(TABLE, "--tokens", "2,3,9").stderr
    numbered = hash_of(enumerate(tokens for _, tokens in ITEMS))
    assert numbered in build(each("{0},{1},{2}\n"), "--id", "none").stdout
    assert numbered in build(each("[{0},{1},{2}]\n"), "--id=none", "--format=jsonl").stdout
    nested = json.dumps([tokens for _, tokens in ITEMS])
    assert numbered in build(nested, "--id=none", name="items.json").stdout


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "there are no items"),
        ("sku,code\nx,<a_1>\n", "no row up to line 2 is an item"),
        ("id,tokens\nx,<a_1>\n7,1\n", 'line 2: the id is "x"'),
        ("B001,1,2\n7,1,2\n", 'line 1: the id is "B001"'),
        ("1.2E+17,1,2\n", 'line 1: the id is "1.2E+17"'),
        (f"{2**63},1,2\n", "line 1: the id is"),
        ("1,2,3\r\n\r\n2,x,3\r\n", 'line 3: column 2: a token is "x"'),
        ('"a\nb"\n1,2,3\r2,,3\r', 'line 4: column 2: a token is ""'),
        ("1,2,-1\n", 'a token is "-1"'),
        ("1;2;1,024\n", 'a token is "1,024"'),
        ("1;1,024\n", 'a token is "1,024"'),
        ("1;2;2.000\n", 'a token is "2.000"'),
        ("1,2\n3\n", "line 2: the item has 0 tokens"),
        ("1" + ",2" * 1025, "more than 1024 tokens"),
        ("t0,t1\n1,2\n", "line 1: the header names no id"),
        ("\nid,t0,t1,stock\n1,2,3,4\n", 'line 2: column "stock" may not be a token'),
        ("Unnamed: 0,id,a,b\n0,7,1,2\n", 'line 1: column "Unnamed: 0" may not be a token'),
        ('id,tokens\n7,"[1, , 3]"\n', 'line 2: a token is missing from "[1, , 3]"'),
        (TABLE + "1,2,3,4,5\n", "line 6: the row has 5 cells, and the header 4"),
        (TABLE + "Total,1,2,3\n", 'line 6: the id is "Total"'),
        (TABLE + '1,"2,3\n', "line 6: a quote is never closed"),
        (TABLE.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line_and_cause(build, contents, message):
    done = build(contents)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": 1}', "the item has no tokens"),
        ('{"tokens": [1]}', "the item has no id"),
        ('{"id": null, "tokens": [1]}', "the id must be a whole number"),
        ('{"id": 1, "tokens": [[1]]}', "the tokens must be an array"),
        ('{"id": 1, "tokens": [1.5]}', 'a token is "1.5"'),
        ('{"id": 1, "item": 2, "tokens": [1]}', '"item" is the item\'s second key'),
        ('{"id": 1, "tokens": [1', "invalid JSON: the text ends before its value is complete"),
        ("{'id': 1}", "invalid JSON: strings take double quotes"),
        ('{"id": 1, "tokens": [1, ]}', "invalid JSON: a comma follows the last item"),
        ('{"id": 1, "price": NaN}', "invalid JSON: the only bare words are true, false and null"),
        ('{"id": 1 "Title": "x"}', "invalid JSON: after key and value"),
        ("// sold out", "invalid JSON: it cannot have comments"),
        ('{"id": 1, "title": "open', "invalid JSON: invalid character inside string"),
        ("[1, 2]", "a bare array has no id"),
        ("[]", "the array is empty"),
    ],
)
def test_a_faulty_json_line_is_refused_with_its_line_and_cause(build, line, message):
    assert f"line 5: {message}" in build(LINES + line + "\n", name="items.jsonl").stderr


@pytest.mark.parametrize("fault", ["]", "{", "7", '""', '"Title"'])
def test_a_token_that_starts_a_line_is_blamed_on_that_line(build, fault):
    contents = f'{LINES}{{"id": 1, "tokens": [1]\n\n{fault}\n'
    assert "line 7: invalid JSON: after key and value" in build(contents, name="items.jsonl").stderr


@pytest.mark.parametrize("rest", ['"', "tr", '{"id', '{"id": 1, "tokens": [1]'])
def test_json_lines_that_are_cut_short_are_refused(build, rest):
    assert "line 5: invalid JSON: the text ends" in build(LINES + rest, name="items.jsonl").stderr


def test_a_failed_build_leaves_the_old_catalog_and_nothing_else(build, tmp_path):
    described = build(TABLE).stdout
    assert build(TABLE + "x\n").returncode == 1
    assert catalog("info", tmp_path / "out.catalog").stdout == described
    assert sorted(os.listdir(tmp_path)) == ["items.csv", "out.catalog"]
    assert "would be lost" in catalog("build", *[tmp_path / "items.csv"] * 2).stderr


def test_a_catalog_is_replaced_and_not_rewritten(build, tmp_path):
    build(TABLE)
    before = (tmp_path / "out.catalog").read_bytes()
    with open(tmp_path / "out.catalog", "rb") as held:
        assert catalog("build", "-", held.name, input="1,2\n").returncode == 0
        assert held.read() == before != (tmp_path / "out.catalog").read_bytes()


def test_info_refuses_a_damaged_catalog(build, tmp_path):
    build(TABLE)
    path = tmp_path / "out.catalog"
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    done = catalog("info", path)
    assert done.returncode == 1
    assert "its checksum is wrong" in done.stderr
    assert "it is not a catalog" in catalog("info", tmp_path / "items.csv").stderr


def test_progress_is_drawn_on_a_terminal_alone(build):
    assert build(TABLE).stderr == ""
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        build(TABLE, stderr=stderr)
        assert b"Reading  [" in shown.read(4096)


@pytest.mark.parametrize("arguments", [[], ["list"], ["info"], ["build", "items.csv"]])
def test_a_missing_argument_is_a_usage_error(arguments):
    assert catalog(*arguments).returncode == 2
