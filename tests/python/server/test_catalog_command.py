"""`logitd catalog build` and `info`."""

import hashlib
import io
import json
import os
import pty
import struct
import subprocess

import numpy as np
import pytest

from harness import PATIENCE_SECONDS, PROGRAM, clean_environment

ITEMS = [(10, (1, 2, 3)), (11, (1, 4, 5)), (12, (1, 2, 3)), (-7, (2000, 0, 9))]
RAGGED = [(1, (5,)), (2, (5, 6, 7)), (2**63 - 1, (70000, 8))]
SKUS = [("B01", (1, 2, 3)), ("a|7; café", (1, 4, 5)), ("item", (1, 2, 3))]
ROWS = "".join(f"{item},{a},{b},{c}\n" for item, (a, b, c) in ITEMS)
TABLE = "id,t0,t1,t2\n" + ROWS
LINES = "".join(json.dumps({"id": item, "tokens": tokens}) + "\n" for item, tokens in ITEMS)


def each(template, items=ITEMS):
    return "".join(template.format(*tokens, id=item) for item, tokens in items)


def hash_of(items):
    """As mask/catalog/layout.h defines it."""
    items = list(items)
    strings = sorted({item.encode() for item, _ in items if isinstance(item, str)})
    ordered = sorted((t, strings.index(item.encode()) if strings else item) for item, t in items)
    packed = (struct.pack(f"<qI{len(t)}I", item, len(t), *t) for t, item in ordered)
    return hashlib.sha256(b"".join(packed) + b"".join(s + b"\0" for s in strings)).hexdigest()


def saved_by_numpy(**options):
    text = io.StringIO()
    np.savetxt(text, [(item, *tokens) for item, tokens in ITEMS], **options)
    return text.getvalue()


def extended_records(items):
    return b"".join(
        struct.pack(f"<qI{len(did)}sI5s3i", item, len(did), did, 5, b"video", *tokens)
        for item, tokens in items
        for did in [f"d{item}".encode()]
    )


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
    "sku": "sku,a,b,c\n" + ROWS,
    "product id": "productId,level_1,level_2,level_3\n" + ROWS,
    "letters out of order": "b,a,id,c\n" + each("{1},{0},{id},{2}\n"),
    "columns of words": "title,id,a,b,c,note\n" + each("Top {0},{id},{0},{1},{2},\n"),
    "joined files": TABLE + TABLE,
    "split by spaces": "Spring range, all of it\n" + TABLE.replace(",", " "),
    "aligned by spaces": each("{id:>6}{0:>6}{1:>6}{2:>6} \n"),
    "numpy": saved_by_numpy(),
    "numpy with commas": saved_by_numpy(delimiter=",", header="id,a,b,c"),
    "numpy with a header": saved_by_numpy(fmt="%.3e", header="id a b c"),
    "list without quotes": "id,tokens\n" + ROWS,
    "array in a cell": "id,codes\n" + each("{id},[{0:>4} {1:>4} {2:>4}]\n"),
    "list before the id": "sid,id\n" + each('"({0}, {1}, {2})",{id}\n'),
    "list in a cell": "id,tokens\n" + each('{id},"[{0}, {1}, {2}]"\n'),
    "list after a tab": each("{id}\t{0},{1},{2}\n"),
    "repeated rows": ROWS + ROWS,
}
SAME_LINES = {
    "plain": LINES,
    "as saved": "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "other keys": each('{{"x":{{"id":[null]}},"codes":[{0},{1},{2}],"item_id":"{id}"}}\n'),
    "map": json.dumps(dict(ITEMS), indent=2),
    "map on each line": each('{{"{id}": [{0}, {1}, {2}]}}\n'),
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
    assert "record 4: the file ends after 19" in build(records[:-1], name="items.bin").stderr
    assert "--format xllm" in build(records).stderr


def test_xllms_extended_records_are_told_from_the_plain_ones(build):
    records = extended_records(ITEMS)
    assert hash_of(ITEMS) in build(records * 20000, name="items.bin").stdout
    by_did = hash_of((f"d{item}", tokens) for item, tokens in ITEMS)
    assert by_did in build(records, "--id=did", name="items.bin").stdout
    assert "extended record 4: the file ends" in build(records[:-1], name="items.bin").stderr
    either = struct.pack("<qII3i", 1, 0, 0, 2, 0, 0) * 5
    assert "xllm-plain or xllm-extended" in build(either, name="items.bin").stderr
    assert hash_of([(1, (2, 0, 0))]) in build(either, "--format=xllm-extended").stdout


@pytest.mark.parametrize(
    ("contents", "flags"),
    [
        ("id\ta\tb\tc\n1\t5\t\t\n2\t5\t6\t7\n" + f"{2**63 - 1}\t70000\t8\n", []),
        ("1\t5\n2\t5\t6\t7\n" + f"{2**63 - 1}\t70000\t8\n", []),
        (json.dumps(dict(RAGGED)), []),
        (
            json.dumps([dict(zip("iabc", (i, *t, None), strict=False)) for i, t in RAGGED]),
            ["--id=i", "--tokens=a,b,c"],
        ),
    ],
)
def test_tuples_differ_in_length_only_when_that_is_asked_for(build, contents, flags):
    assert "give --mixed-lengths" in build(contents, *flags, name="items").stderr
    done = build(contents, *flags, "--mixed-lengths", name="items")
    assert hash_of(RAGGED) in done.stdout
    assert "1 to 3; some begin others" in done.stdout


@pytest.mark.parametrize("table", [TABLE, ROWS, "id,tokens\n" + each("{id},{0} {1} {2}\n")])
def test_a_table_that_is_cut_before_its_last_token_is_refused(build, table):
    last_row = table.rindex("-7")
    for size in range(last_row + 1, len(table) - 1):
        assert build(table[:size]).returncode == 1, table[last_row:size]


@pytest.mark.parametrize(
    "table",
    [
        "id,a,b,title\n1,2,3,Tea\n2,4,5",
        "1,2,3,\n2,4,5",
        "id,a,b\r\n1,2,3\r",
        ("id,a\n" + "".join(f"{item},123456\n" for item in range(1000, 2000)))[:4096],
    ],
    ids=["before a column of words", "before an empty column", "in a line end", "at a block"],
)
def test_a_table_that_shows_signs_of_a_cut_is_refused(build, table):
    assert "cut off" in build(table).stderr
    assert build(table + "\n").returncode == 0


@pytest.mark.parametrize(
    ("contents", "advice", "flags"),
    [
        ("a,b,c,product_id\n" + each("{0},{1},{2},{id}\n"), "--id", "--id=product_id"),
        ("id,clicks,a,b,c\n" + each("{id},9,{0},{1},{2}\n"), '"clicks"', "--tokens=a,b,c"),
        ("id,a,b,c,category_id\n" + each("{id},{0},{1},{2},9\n"), "--tokens", "--tokens=a,b,c"),
        ("id,a,b,c,x\n" + each("{id},{0},{1},{2},9\n"), '"x"', "--tokens=a,b,c"),
        ("id,c0,c1,c2,c9\n" + each("{id},{0},{1},{2},9\n"), '"c9"', "--tokens=c0,c1,c2"),
        ("id,sid,rank\n" + each("{id},{0} {1} {2},9\n"), "--tokens", "--tokens=sid"),
        ("id,coarse,middle,fine\n" + ROWS, "--tokens", "--tokens=coarse,middle,fine"),
        ("rank,a,b,c\n" + ROWS, "--id", "--id=rank"),
        ("item,id,a,b,c\n" + each("9,{id},{0},{1},{2}\n"), "--id", "--id=id --tokens=3,4,5"),
        ("shop_id,a,b,c,sku\n" + each("9,{0},{1},{2},{id}\n"), "--id", "--id=sku --tokens=a,b,c"),
        ("0,1,2,3\n" + ROWS, "--header yes", "--header=yes"),
        ("key,0,1,2\n" + ROWS, "--header yes", "--header=yes --id=key"),
        (TABLE.replace("\n1", "\n001"), "--id-type integer", "--id-type=integer"),
        (each('{{"c":{2},"id":{id},"a":{0},"b":{1}}}\n'), "--tokens", "--tokens=a,b,c"),
        (each('{{"_id":9,"id":{id},"codes":[{0},{1},{2}]}}\n'), "--id", "--id=id"),
        (each('{{"id":{id},"path":"{0} {1} {2}"}}\n'), "--tokens", "--tokens=path"),
    ],
)
def test_what_is_in_doubt_is_refused_with_the_flag_that_settles_it(build, contents, advice, flags):
    refused = build(contents, name="items.txt")
    assert refused.returncode == 1
    assert advice in refused.stderr
    done = build(contents, *flags.split(), name="items.txt")
    assert hash_of(ITEMS) in done.stdout, done.stderr


def test_bare_tuples_are_not_taken_for_items_with_ids(build):
    for table in (each("{0} {1} {2}\n"), "tokens\n1,2,3\n"):
        assert "--id none" in build(table).stderr
    several = [(1, (2, 3)), (1, (4, 5))]
    assert hash_of(several) in build("1,2,3\n1,4,5\n", "--id=1").stdout
    assert hash_of([(0, (1, 2))]) in build("0,1,2\n", "--header=no").stdout


@pytest.mark.parametrize(
    ("contents", "flags"),
    [
        ("id,a,b,c\n" + each("{id},{0},{1},{2}\n", SKUS), []),
        (each("{id}\t{0} {1} {2}\n", SKUS), []),
        (json.dumps([{"id": item, "tokens": tokens} for item, tokens in SKUS]), []),
        (json.dumps(dict(SKUS)), ["--format=map"]),
    ],
)
def test_ids_may_be_strings(build, contents, flags):
    done = build(contents, *flags, name="items")
    assert hash_of(SKUS) in done.stdout, done.stderr
    assert "version 2" in done.stdout


def test_numbers_are_strings_only_when_that_is_asked_for(build):
    items = [("0439023483", (1,)), ("B01", (2,)), (str(2**64), (3,))]
    table = "asin,a\n" + each("{id},{0}\n", items)
    assert "--id-type string" in build(table).stderr
    assert hash_of(items) in build(table, "--id-type=string").stdout
    assert "--format map" in build('{"B01": [1]}', name="items.json").stderr


def test_offsets_are_added_level_by_level(build):
    done = build(TABLE, "--offsets=-1,256,70000")
    assert hash_of((item, (a - 1, b + 256, c + 70000)) for item, (a, b, c) in ITEMS) in done.stdout
    assert "version 1" in done.stdout
    assert "line 2: there are 2 offsets, and the item has 3" in build(TABLE, "--offsets=0,1").stderr
    assert "the longest tuple has 3" in build(TABLE, "--offsets=0,1,2,3").stderr
    assert "their sum must be a token" in build(TABLE, "--offsets=-2,0,0").stderr
    assert build(TABLE, "--offsets=0,,x").returncode == 2


def test_flags_choose_the_columns(build):
    table = "name,b,a,price,key,c\n" + each('"two\nlines",{1},{0},9.99,{id},{2}\n')
    assert hash_of(ITEMS) in build(table, "--id", "key", "--tokens", "a,2,c").stdout
    assert (
        'names "9", which no item has' in build(TABLE, "--tokens=2,3,9", "--mixed-lengths").stderr
    )
    assert "both a token and the id" in build(ROWS, "--tokens", "1,2,3").stderr
    assert "several columns are" in build("id,a,a\n1,2,3\n", "--tokens", "a").stderr
    assert (
        "has 5 cells, and the header 4"
        in build("title,id,a,b\nTop,40,7,1,2\n", "--tokens=a,b").stderr
    )
    numbered = hash_of(enumerate(tokens for _, tokens in ITEMS))
    assert numbered in build(each("{0},{1},{2}\n"), "--id", "none").stdout
    assert numbered in build(each("[{0},{1},{2}]\n"), "--id=none", "--format=jsonl").stdout
    nested = json.dumps([tokens for _, tokens in ITEMS])
    assert numbered in build(nested, "--id=none", name="items.json").stdout


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "there are no items"),
        ("name,code\nx,<a_1>\n", "no row up to line 2 is an item"),
        ("id,a\n1.2E+11,1\n", 'line 2: the id is "1.2E+11", which is not exactly an integer'),
        ("id,a\n1.2E11,1\n", 'line 2: the id is "1.2E11", which is not exactly an integer'),
        ("id,a\nB01,1\nTotal,1\n", 'line 3: the id is "Total"'),
        ("id,a\nB01,1\nNULL,1\n", 'line 3: the id is "NULL"'),
        ("id,a\nB01,1\n#N/A,1\n", 'line 3: the id is "#N/A"'),
        ("shop_id,a,sku\n9,1,B01\n", "line 1: the header names several ids"),
        ("id,a,extra\n1,2,NaN\n2,3,4\n", 'line 3: column "extra" may not be a token'),
        ("id,tokens,rank\n1,2,3\n", 'line 1: column "rank" may not be a token'),
        ("id,a\n,1\n", "line 2: the id is empty"),
        (b"id,a\ncaf\xe9,1\n", "a string id is UTF-8"),
        ("1 1.25e+01\n", 'a token is "1.25e+01"'),
        ("id,tokens\nx,<a_1>\n7,1\n", 'line 2: column 2: a token is "<a_1>"; give its number'),
        ("B001,1,2\n7,1,2\n", 'line 2: the id is "7", and the first was "B001"'),
        ("1.2E+17,1,2\n", 'line 1: the id is "1.2E+17"'),
        (f"{2**63},1,2\n", "line 1: the id is"),
        ("1,2,3\r\n\r\n2,x,3\r\n", 'line 3: column 2: a token is "x"'),
        ('"a\nb"\n1,2,3\r2,,3\r', "line 4: column 2: token 1 is missing"),
        ("1,2,-1\n", 'a token is "-1"'),
        ("1;2;1,024\n", 'a token is "1,024"'),
        ("1;1,024\n", 'a token is "1,024"'),
        ("1;2;2.000\n", 'a token is "2.000"'),
        ("1,2\n3\n", 'line 2: the row has only "3"'),
        ("1" + ",2" * 1025, "more than 1024 tokens"),
        ("t0,t1\n1,2\n", "line 1: the header names no id"),
        ("\nid,t0,t1,stock\n1,2,3,4\n", 'line 2: column "stock" may not be a token'),
        ("Unnamed: 0,id,a,b\n0,7,1,2\n", 'line 1: column "Unnamed: 0" may not be a token'),
        ('id,tokens\n7,"[1, , 3]"\n', 'line 2: column 2: a token is missing from "[1, , 3]"'),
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
        ('{"id": null, "tokens": [1]}', "the id is empty"),
        ('{"id": [1], "tokens": [1]}', "the id must be a number or a string"),
        ('{"items": [{"id": 1}]}', "the object has neither an id nor tokens"),
        ('{"7": 1}', "the tokens must be an array"),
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
