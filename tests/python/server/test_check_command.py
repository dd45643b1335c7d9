"""`logitd check`."""

import json
import subprocess

import pytest

from harness import PATIENCE_SECONDS, PROGRAM, clean_environment

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
GRAMMAR = '# Lines of digits\nroot ::= line+\nline ::= [0-9]+ "\\n"\n'
AS_SAVED = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "cr": lambda text: text.replace("\n", "\r"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
}


def check(*arguments, stdin=""):
    done = subprocess.run(
        [PROGRAM, "check", *arguments],
        env=clean_environment(),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(params=AS_SAVED)
def saved(request, tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(AS_SAVED[request.param](text).encode())
        return tmp_path / name

    return save


def test_a_schema_and_its_text_match_however_they_were_saved(saved):
    schema = saved("schema.json", json.dumps(SCHEMA, indent=2) + "\n")
    text = saved("text.json", '{\n  "name": "é",\n  "age": 3\n}\n')
    assert check("--schema", schema) == (0, "The constraint is supported.\n")
    status, output = check("--schema", schema, "--text-file", text)
    assert (status, output.splitlines()[-1]) == (0, "The text matches.")


def test_a_lark_grammar_is_checked_with_its_tokens_read_as_text(saved):
    grammar = saved("thought.lark", 'start: <think> /[a-z]+/\n  | "1"\n')
    assert check("--lark", grammar, "--text", "<think>so")[0] == 0
    assert check("--lark", grammar, "--text", "so")[0] == 1


def test_a_mismatch_gives_its_byte_and_what_could_come_there(saved):
    grammar = saved("digits.gbnf", GRAMMAR)
    assert check("--grammar", grammar, "--text-file", saved("good", "12\n34\n"))[0] == 0
    status, output = check("--grammar", grammar, "--text-file", saved("bad", "12\n3x\n"))
    assert status == 1
    assert "at byte 4 (line 2, column 2)" in output
    assert 'found:    "x"' in output
    assert '"0" to "9"' in output


def test_a_regex_file_ends_before_its_line_end(saved):
    assert check("--regex-file", saved("pattern", "a+\n"), "--text", "aa")[0] == 0


def test_a_syntax_error_gives_its_file_line_and_column(saved):
    status, output = check("--schema", saved("broken.json", '{\n  "type": string\n}\n'))
    assert status == 2
    assert "broken.json" in output
    assert "line 2, column" in output


def test_a_text_that_stops_short_is_no_match():
    status, output = check("--regex", "abc", "--text", "ab")
    assert status == 1
    assert "at byte 2" in output
    assert "found:    the end of the text" in output


def test_a_bytes_file_is_taken_as_it_is(tmp_path):
    (tmp_path / "line").write_bytes(b"a\r\n")
    assert check("--regex", r"a\r\n", "--bytes-file", tmp_path / "line")[0] == 0
    assert check("--regex", "a", "--bytes-file", tmp_path / "line")[0] == 1


def test_blank_lines_after_a_pattern_are_no_part_of_it(saved):
    pattern = saved("pattern", "a \n\n  \n")
    assert check("--regex-file", pattern, "--text", "a ")[0] == 0
    assert check("--regex-file", pattern, "--text", "a")[0] == 1


def test_key_order_and_whitespace_can_be_chosen():
    def status(text, *flags):
        return check("--schema", "-", "--text", text, *flags, stdin=json.dumps(SCHEMA))[0]

    reordered = '{"age": 3, "name": ""}'
    assert status(reordered) == 1
    assert status(reordered, "--key-order", "any") == 0
    assert status(reordered, "--key-order", "any", "--whitespace", "compact") == 1


def test_blank_lines_after_json_are_the_editors(saved):
    schema = saved("schema.json", json.dumps(SCHEMA))
    text = saved("text.json", '{"name": "", "age": 3} \n\n')
    assert check("--schema", schema, "--text-file", text)[0] == 0
    assert check("--schema", schema, "--bytes-file", text)[0] == 1


def test_a_text_that_fails_only_for_its_key_order_is_told_so():
    def output(text):
        return check("--schema", "-", "--text", text, stdin=json.dumps(SCHEMA))[1]

    assert "--key-order any" in output('{"age": 3, "name": ""}')
    assert "--key-order" not in output('{"age": 3, "name": 1}')


def test_a_refused_schema_names_the_keyword_and_its_place():
    remote = {"properties": {"a": {"$ref": "https://example.invalid/a.json"}}}
    status, output = check("--schema", "-", stdin=json.dumps(remote))
    assert status == 2
    assert "$ref" in output
    assert "/properties/a" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give --schema"),
        (["--regex", "a", "--grammar", "-"], "give one constraint"),
        (["--regex", "a", "--key-order", "any"], "need --schema"),
        (["--schema", "/nonexistent"], "No such file"),
        (["--schema", "/"], "Is a directory"),
        (["--schema", "/dev/zero"], "limit of 64 MiB"),
    ],
)
def test_a_bad_command_line_is_explained(arguments, words):
    status, output = check(*arguments)
    assert status == 2
    assert words in output
