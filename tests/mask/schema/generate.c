#include "tests/mask/schema/generate.h"

#include <stdlib.h>

#include "base/array.h"

static const char *const keys[] = {"'a'", "'b'", "'c'", "'ab'", "''"};
static const char *const strings[] = {"'a'", "'b'", "'c'", "'ab'", "''", "'ba'", "'abb'"};
static const char *const numbers[] = {"0", "1", "2", "3", "-1", "1.5", "0.25", "6", "2.0", "-0.5"};
static const char *const steps[] = {"1", "2", "3", "0.5", "1.5"};
static const char *const counts[] = {"0", "1", "1", "2", "2", "3"};
/* The last cannot be enforced, so it must either make no difference or refuse the schema. */
static const char *const patterns[] = {"'a'",       "'^a'",   "'b$'", "'^[ab]$'",
                                       "'^(ab)*$'", "'^..$'", "'c'",  "'(b)\\\\1'"};
static const char *const types[] = {"'null'",   "'boolean'", "'integer'", "'number'",
                                    "'string'", "'array'",   "'object'"};

/* In a template, each capital stands for something random; see expand. */
static const char *const general[] = {
    "'type':T",
    "'type':[T,T]",
    "'const':V",
    "'enum':[V,V,V]",
    "'allOf':[H,H]",
    "'anyOf':[H,H]",
    "'oneOf':[H,H]",
    "'oneOf':[H,H,H]",
    "'not':H",
    "'not':H",
    "'if':H,'then':H",
    "'if':H,'then':H,'else':H",
    "'if':H,'else':H",
    "'$ref':R",
    "'oneOf':[G,G,G,G,G,G,G,G,G,G,G,G,G,H]",
    "'anyOf':[G,G,G,G,G,G,G,G,G,G,G,G,G,H]",
};
static const char *const tagged[] = {
    "{'const':V}",
    "{'prefixItems':[{'const':X},{'type':T}],'minItems':C}",
    "{'properties':{K:{'type':T},'a':{'const':X}},'required':['a']}",
};
static const char *const for_numbers[] = {
    "'minimum':N", "'maximum':N", "'exclusiveMinimum':N", "'exclusiveMaximum':N", "'multipleOf':M",
};
static const char *const for_strings[] = {"'minLength':C", "'maxLength':C", "'pattern':P"};
static const char *const for_arrays[] = {
    "'items':I",
    "'items':I",
    "'prefixItems':[I]",
    "'prefixItems':[I,I]",
    "'minItems':C",
    "'maxItems':C",
    "'contains':I",
    "'contains':I,'minContains':C",
    "'contains':I,'maxContains':C",
    "'contains':I,'minContains':C,'maxContains':C,'maxItems':3",
    "'uniqueItems':true",
    "'items':{'type':'integer','minimum':N,'maximum':N}",
    "'unevaluatedItems':I",
};
static const char *const for_objects[] = {
    "'properties':{K:I}",
    "'properties':{K:I,K:I}",
    "'required':[K]",
    "'required':[K,K]",
    "'additionalProperties':I",
    "'additionalProperties':false",
    "'patternProperties':{P:I}",
    "'patternProperties':{'a':I,'b$':I}",
    "'minProperties':C",
    "'maxProperties':C",
    "'propertyNames':S",
    "'dependentRequired':{K:[K]}",
    "'dependentSchemas':{K:H}",
    "'unevaluatedProperties':I",
};

/* The definitions are d0 to d2. In place, one may refer only to those after it. */
enum {
    DEFINITIONS = 3
};

struct position {
    int depth;
    unsigned first_definition;
    enum ld_json_type focus;
};

static unsigned below(struct generator *generator, size_t bound) {
    generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((generator->state >> 33) % bound);
}

#define PICK(generator, list) ((list)[below(generator, LD_COUNT_OF(list))])

static void put(struct generator *generator, const char *text) {
    for (; *text != '\0'; text++) {
        if (generator->size == sizeof generator->text) {
            abort();
        }
        generator->text[generator->size++] = (char)(*text == '\'' ? '"' : *text);
    }
}

static enum ld_json_type any_type(struct generator *generator) {
    return below(generator, 8) == 0 ? below(generator, LD_JSON_NUMBER)
                                    : LD_JSON_NUMBER + below(generator, 4);
}

static void put_value(struct generator *generator, enum ld_json_type type, int depth) {
    static const char *const literals[] = {"null", "false", "true"};
    if (type < LD_JSON_ARRAY) {
        put(generator, type == LD_JSON_NUMBER   ? PICK(generator, numbers)
                       : type == LD_JSON_STRING ? PICK(generator, strings)
                                                : literals[type]);
        return;
    }
    put(generator, type == LD_JSON_ARRAY ? "[" : "{");
    unsigned count = depth == 0 ? 0 : below(generator, depth + 3);
    unsigned first_key = below(generator, LD_COUNT_OF(keys));
    unsigned stride = 1 + below(generator, LD_COUNT_OF(keys) - 1);
    for (unsigned i = 0; i < count; i++) {
        put(generator, i == 0 ? "" : ",");
        if (type == LD_JSON_OBJECT) {
            put(generator, keys[(first_key + i * stride) % LD_COUNT_OF(keys)]);
            put(generator, ":");
        }
        put_value(generator, any_type(generator), depth - 1);
    }
    put(generator, type == LD_JSON_ARRAY ? "]" : "}");
}

static void put_schema(struct generator *generator, struct position position);

static void put_reference(struct generator *generator, unsigned first) {
    char reference[] = "'#/$defs/d0'";
    reference[sizeof reference - 3] =
        (char)('0' + first + below(generator, DEFINITIONS + 1 - first));
    put(generator, reference);
}

static void put_template(struct generator *generator, const char *template, struct position at);

/* H is a schema for the value here, G a tagged one, I one for a value inside, and S for a string. V
 * is a value and X a scalar. */
static void expand(struct generator *generator, char letter, struct position at) {
    switch (letter) {
    case 'H':
        put_schema(generator, (struct position){at.depth - 1, at.first_definition, at.focus});
        break;
    case 'I':
        put_schema(generator, (struct position){at.depth - 1, 0, any_type(generator)});
        break;
    case 'S':
        put_schema(generator, (struct position){at.depth - 1, 0, LD_JSON_STRING});
        break;
    case 'R':
        put_reference(generator, at.first_definition);
        break;
    case 'G':
        put_template(generator, tagged[at.focus < LD_JSON_ARRAY ? 0 : at.focus - LD_JSON_STRING],
                     at);
        break;
    case 'X':
        put_value(generator, below(generator, LD_JSON_ARRAY), 0);
        break;
    case 'V':
        put_value(generator, below(generator, 2) ? at.focus : any_type(generator), 1);
        break;
    default:
        put(generator, letter == 'T'   ? PICK(generator, types)
                       : letter == 'N' ? PICK(generator, numbers)
                       : letter == 'M' ? PICK(generator, steps)
                       : letter == 'C' ? PICK(generator, counts)
                       : letter == 'P' ? PICK(generator, patterns)
                                       : PICK(generator, keys));
    }
}

static void put_template(struct generator *generator, const char *template, struct position at) {
    bool is_quoted = false;
    for (; *template != '\0'; template ++) {
        is_quoted ^= *template == '\'';
        if (!is_quoted && *template >= 'A' && *template <= 'Z') {
            expand(generator, *template, at);
        } else {
            put(generator, (char[]){*template, '\0'});
        }
    }
}

static void put_keywords(struct generator *generator, struct position at) {
    for (unsigned left = 1 + below(generator, 3); left > 0; left--) {
        put_template(generator,
                     below(generator, 5) < 2      ? PICK(generator, general)
                     : at.focus == LD_JSON_OBJECT ? PICK(generator, for_objects)
                     : at.focus == LD_JSON_ARRAY  ? PICK(generator, for_arrays)
                     : at.focus == LD_JSON_STRING ? PICK(generator, for_strings)
                                                  : PICK(generator, for_numbers),
                     at);
        put(generator, left > 1 ? "," : "");
    }
}

static void put_schema(struct generator *generator, struct position position) {
    static const char *const leaves[] = {
        "true",           "false",         "{'type':T}",       "{'type':T}",
        "{'type':[T,T]}", "{'$ref':R}",    "{'enum':[V,V,V]}", "{'required':[K]}",
        "{'minimum':N}",  "{'pattern':P}",
    };
    if (position.depth <= 0 || below(generator, 6) == 0) {
        put_template(generator, PICK(generator, leaves), position);
        return;
    }
    put(generator, "{");
    put_keywords(generator, position);
    put(generator, "}");
}

static struct ld_bytes take_text(struct generator *generator) {
    struct ld_bytes text = {(const uint8_t *)generator->text, generator->size};
    generator->size = 0;
    return text;
}

struct ld_bytes generate_schema(struct generator *generator) {
    static const char *const names[DEFINITIONS] = {",'d0':", ",'d1':", ",'d2':"};
    generator->focus = below(generator, 3) == 0 ? LD_JSON_OBJECT : any_type(generator);
    put(generator, "{");
    put_keywords(generator, (struct position){2 + (int)below(generator, 2), 0, generator->focus});
    put(generator, ",'$defs':{'d3':true");
    for (unsigned i = 0; i < DEFINITIONS; i++) {
        put(generator, names[i]);
        put_schema(generator, (struct position){2 - (i > 0), i + 1, generator->focus});
    }
    put(generator, "}}");
    return take_text(generator);
}

struct ld_bytes generate_value(struct generator *generator) {
    put_value(generator, below(generator, 5) > 0 ? generator->focus : any_type(generator), 2);
    return take_text(generator);
}
