/* The ways in which models write a call's arguments, each as a translation to JSON.
 *
 * A style is a small grammar whose rules both read the model's text and write JSON. Qwen's member,
 * given the text <parameter=city>Oslo</parameter>, writes "city":"Oslo". The rules know nothing of
 * schemas: what they write goes to the JSON recogniser, and a way that it refuses is dropped.
 *
 * So that no way is a dead end, an alternative writes, or says what it expects to write, before it
 * reads anything.
 *
 * These rules hold for what a model writes:
 *
 * - The value is an object, except in `gemma`. A key that the schema does not name or match is any
 *   text that does not hold its own end. In a structural tag it is an identifier, as in XGrammar,
 *   except in `cohere_xml`.
 * - A string holds the marker that ends a value only inside a JSON array or object. Elsewhere
 *   engines' parsers would cut it there, and a model that had ended its value could run on
 *   unconstrained.
 * - Strings are UTF-8, and a run of whitespace outside them has at most 32 characters.
 * - A type that is written beside a value is that value's type, even in a union or an `enum`.
 * - Bare text that the schema takes both ways, such as `5` or `null`, is not read as a string. But
 *   `19.90` is, if the schema has numeral strings, which never start with a letter, as it has for
 *   a decimal: those keep the digits that a double would lose.
 * - A string is all the text between its markers, whitespace too, and the schema judges just that.
 *   But in `qwen_xml`, a line break that comes first or last is never part of it.
 * - Outside a structural tag, a value in `qwen_xml` may be `True`, `False` or `None`, as Qwen's
 *   template writes it. Such a word is a string only if the schema lists it, or does not allow its
 *   value. */
#pragma once

#include "base/error.h"
#include "mask/source.h"

enum ld_opcode {
    LD_OP_RETURN,    /* ends a rule */
    LD_OP_OR,        /* ends an alternative, and starts the next */
    LD_OP_CALL,      /* the rule `number` */
    LD_OP_READ,      /* `text`, or without one the style's `value_end` */
    LD_OP_WRITE,     /* `text` */
    LD_OP_EXPECT,    /* goes on only if the JSON can, with one of the bytes in `text` */
    LD_OP_COST,      /* `number`; of several readings of a text, the cheapest is its meaning */
    LD_OP_YIELD,     /* costs `number` only if the schema lists the string `text` here */
    LD_OP_PROSE,     /* costs `number` unless the schema has numeral strings here */
    LD_OP_SPACE,     /* reads whitespace */
    LD_OP_MARGIN,    /* reads the line break that stands at an edge of a string, if one does */
    LD_OP_STRING,    /* reads characters, and writes them with JSON's escapes */
    LD_OP_KEY,       /* the same, for all but the style's `escaped` characters */
    LD_OP_KEY_AGAIN, /* reads the key that this rule has read */
    LD_OP_SCALAR,    /* copies a number, boolean or null that starts with a byte in `text` */
    LD_OP_CONTAINER, /* copies an array or object that starts so */
};

struct ld_instruction {
    enum ld_opcode opcode;
    uint32_t number; /* for LD_OP_SCALAR, the cost of a fraction or an exponent */
    const char *text;
};

enum ld_style_rule {
    LD_RULE_ROOT,
    LD_RULE_MEMBERS,
    LD_RULE_MORE_MEMBERS,
    LD_RULE_MEMBER, /* from inside its key's opening quote */
    LD_RULE_KEY,
    LD_RULE_ITEMS,
    LD_RULE_MORE_ITEMS,
    LD_RULE_ITEM,
    LD_RULE_VALUE,
    LD_RULE_STRING, /* calls no rule, and ends by reading `value_end` */
    LD_RULE_COUNT,
};

struct ld_style {
    const char *name;
    const char *value_end;     /* no bare string holds it */
    const char *key_ends;      /* the bytes that can follow a key */
    const char *escaped;       /* the characters that a key spells as entities */
    const char *other_keys;    /* a pattern for the keys that a schema allows without naming them */
    const char *xgrammar_keys; /* the same in a structural tag */
    bool nests;                /* arrays and objects inside the arguments are in the style too */
    bool repeats_keys;
    const struct ld_instruction *rules[LD_RULE_COUNT];
};

/* That of LD_ARGUMENTS_JSON has only a name. */
const struct ld_style *ld_style_of(enum ld_argument_style style);

/* The same, but outside a structural tag Qwen's values may be Python's True, False and None, as its
 * chat template writes them. */
const struct ld_style *ld_style_of_schema(const struct ld_language *schema);

/* Fails with the names that there are. */
bool ld_style_named(struct ld_bytes name, enum ld_argument_style *style, struct ld_error *error);
