"""Lark beside llguidance and Python's lark: a random walk through either's masks fits the other."""

import random

import lark
import llguidance
import numpy as np
import pytest

import logitd

PIECES = [bytes([byte]) for byte in range(256)] + [b"SELECT", b"<call", b"),", b"```\n", b"</s>"]
END = len(PIECES) - 1
VOCABULARY = logitd.Vocabulary.from_pieces(PIECES, eos=[END])
# Walks keep to plain text, and lean towards what closes things.
WEIGHTS = np.array(
    [6 if len(each) > 1 or each in b"\n;)" else 1 if b" " <= each <= b"~" else 0 for each in PIECES]
)

PLAIN = {
    "query": r"""
        start: "SELECT " NAME (", " NAME)* " FROM " NAME [" WHERE " test] ";"
        test: NAME OPERATOR (/[0-9]+/ | /'[^']{0,3}'/) | test " and "i test
        OPERATOR: ">" | ">=" | "="
        NAME: /[a-z_][a-z0-9_]{0,3}/
    """,
    "sums": r"""
        ?start: product | start "+" product -> add
        ?product: atom | product "*" atom
        ?atom: NUMBER | "-" atom | "(" start ")"
        %import common (NUMBER, WS_INLINE)
        %ignore WS_INLINE
    """,
    "list": r"""
        start: item~1..3
        item: "- " WORD ["!"] " " DATE NEWLINE  // a comment
        DATE: DIGIT~4 "-" ("0" "1".."9" | "1" "0".."2")
        %import common (DIGIT, WORD, NEWLINE)
    """,
}
# Python's lark has none of these additions.
EXTENDED = {
    "calls": r"""
        start: (head "=f>" %json {"enum": [1, "a", true]} "</call>")* TEXT
        head[lazy]: TEXT "<call"
        TEXT: /(.|\n)*/
    """,
    "fence": r"""
        start: "```\n" code "ok"
        code[suffix="```\n"]: /(.|\n)*/
    """,
}
GRAMMARS = {
    name: "\n".join(map(str.strip, text.splitlines())) for name, text in (PLAIN | EXTENDED).items()
}


class Tokenizer:
    tokens, eos_token_id, bos_token_id, special_token_ids = PIECES, END, None, (END,)

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


def walk(client, grammar, rng, leader):
    """The text, if the walk reaches a match."""
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Tokenizer()))
    theirs = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
    with client.open(VOCABULARY, constraint=logitd.Lark(grammar)) as ours:
        for _ in range(90):
            words = client.masks([ours]) if leader == "logitd" else theirs.compute_bitmask()
            mask = np.unpackbits(np.frombuffer(words, np.uint8), bitorder="little")[: END + 1]
            (token,) = rng.choices(range(END + 1), (WEIGHTS * mask).tolist())
            assert theirs.consume_token(token), f"{PIECES[token]!r} after {ours.text!r}"
            ours.append([token])
            if token == END:
                return ours.text
    return None


@pytest.mark.parametrize("name", GRAMMARS)
def test_walks_agree(client, name):
    rng = random.Random(name)
    texts = [walk(client, GRAMMARS[name], rng, each) for each in ("logitd", "llguidance") * 4]
    finished = [text for text in texts if text is not None]
    assert finished
    if name in PLAIN:
        parser = lark.Lark(GRAMMARS[name])
        for text in finished:
            parser.parse(text)
