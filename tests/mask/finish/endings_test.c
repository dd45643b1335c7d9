/* The ending by which a token is judged leads from the state after that token to a match. */
#include "mask/constraint.h"
#include "mask/finish/splice.h"
#include "mask/finish/verdict.h"
#include "tests/mask/fixture.h"

#define LIST(least, ...)                                                                           \
    "{\"type\":\"object\",\"required\":[\"a\"],\"additionalProperties\":false,"                    \
    "\"properties\":{\"a\":{\"type\":\"array\",\"uniqueItems\":true,\"minItems\":" #least          \
    ",\"maxItems\":" #least ",\"items\":" #__VA_ARGS__ "}}}"

enum {
    WALKS = 4,
    LENGTH = 30,
    TOKENS_A_STEP = 12,
};

/* clang-format off */
static const char *const schemas[] = {
    LIST(3, {"type": "string"}),
    LIST(6, {"type": "string"}),
    LIST(5, {"type": "string", "pattern": "^.+b$"}),
    LIST(5, {"type": "integer", "minimum": -2, "maximum": 3}),
    LIST(4, {"type": "number"}),
    LIST(4, {"type": "object", "required": ["a"], "additionalProperties": false,
             "properties": {"a": {"type": "string", "maxLength": 5}}}),
    "{\"type\":\"object\",\"minProperties\":5,\"additionalProperties\":{\"type\":\"string\"}}",
};
/* clang-format on */

struct subject {
    struct ld_constraint *constraint;
    struct ld_machine *machine;
    struct ld_endings *endings;
};

static struct subject open_subject(const struct fixture *fixture, const char *schema,
                                   enum ld_argument_style style) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
    source.language.json_style.arguments = style;
    struct ld_error error;
    struct ld_constraint *constraint =
        ld_compile(fixture->compiler, fixture->vocabulary, &source, NULL, &error);
    assert_non_null(constraint);
    struct ld_machine *machine = ld_constraint_machine(constraint);
    ld_machine_begin(machine, "testing", true);
    struct ld_alphabet *alphabet = ld_alphabet_get(machine->index, (struct ld_bans){0});
    struct ld_endings *endings = ld_endings_of(machine, alphabet);
    ld_entry_release(&alphabet->entry);
    return (struct subject){constraint, machine, endings};
}

static void close_subject(struct subject subject) {
    struct ld_error error;
    assert_int_equal(ld_machine_end(subject.machine, &error), LD_DONE);
    ld_machine_release(subject.machine);
    ld_constraint_release(subject.constraint);
}

/* Returns the state after the text, which may be LD_DEAD. */
static ld_state assert_ends_after(struct subject subject, ld_state state, struct ld_bytes text) {
    struct ld_recogniser *recogniser = subject.machine->recogniser;
    ld_state next = ld_recogniser_read(recogniser, state, text);
    if (next == LD_DEAD) {
        return LD_DEAD;
    }
    const struct ld_tail *judged =
        ld_ending_after(subject.endings, (struct ld_origin){.state = state}, text);
    assert_non_null(judged);
    const struct ld_tail *tail = ld_ending_spliced(subject.endings, next, judged);
    assert_in_range(tail->token_count, 0, judged->token_count);
    ld_state at = next;
    for (; tail->next != NULL; tail = tail->next) {
        at = ld_endings_move(subject.endings, at, tail->move);
    }
    if (at == LD_DEAD || !recogniser->type->is_match(recogniser, at)) {
        fail_msg("%s has no true ending after %s",
                 ld_quote(subject.constraint->source.language.text).text, ld_quote(text).text);
    }
    return next;
}

/* Half of its steps keep to the ending, since random ones would seldom leave a string. */
static void assert_ends_along_a_walk(struct subject subject, uint64_t seed) {
    const struct ld_index *index = subject.machine->index;
    ld_state state = subject.machine->start.state;
    for (int length = 0; length < LENGTH && state != LD_DEAD; length++) {
        ld_state next = LD_DEAD;
        for (uint32_t found = 0, tries = 0; found < TOKENS_A_STEP && tries < index->size; tries++) {
            uint32_t token = random_below(&seed, index->size);
            ld_state after = index->roles[token] == LD_ROLE_TEXT
                                 ? assert_ends_after(subject, state, ld_index_piece(index, token))
                                 : LD_DEAD;
            found += after != LD_DEAD;
            next = after != LD_DEAD ? after : next;
        }
        const struct ld_tail *tail =
            ld_ending_spliced(subject.endings, state,
                              ld_ending_from(subject.endings, (struct ld_origin){.state = state}));
        if (tail->next != NULL && random_below(&seed, 2) == 0) {
            next = state;
            for (uint32_t moves = 1 + random_below(&seed, 12); moves > 0 && tail->next != NULL;
                 moves--) {
                next = ld_endings_move(subject.endings, next, tail->move);
                tail = tail->next;
            }
        }
        state = next;
    }
}

static void endings_keep_items_apart_in_every_style(void **state) {
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        for (int style = LD_ARGUMENTS_JSON; style <= LD_ARGUMENTS_GEMMA; style++) {
            /* There an ending has a blank in place of a key that it must repeat. */
            if (style == LD_ARGUMENTS_MINIMAX_M3_XML &&
                strstr(schemas[i], "minProperties") != NULL) {
                continue;
            }
            struct subject subject =
                open_subject(*state, schemas[i], (enum ld_argument_style)style);
            for (uint64_t seed = 0; seed < WALKS; seed++) {
                assert_ends_along_a_walk(subject, seed);
            }
            close_subject(subject);
        }
    }
}

/* The escape is on its way to "0", which an ending must therefore not write again. */
static void an_ending_does_not_repeat_what_an_escape_spells(void **state) {
    /* clang-format off */
    static const char schema[] = LIST(2, {"type": "array", "minItems": 1, "maxItems": 1,
                                          "items": {"type": "string", "pattern": "^[0-9]$"}});
    /* clang-format on */
    struct subject subject = open_subject(*state, schema, LD_ARGUMENTS_JSON);
    struct ld_bytes text = ld_bytes_of("{\"a\":[[\"\\u003");
    ld_state start = subject.machine->start.state;
    assert_int_not_equal(assert_ends_after(subject, start, text), LD_DEAD);
    close_subject(subject);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endings_keep_items_apart_in_every_style),
        cmocka_unit_test(an_ending_does_not_repeat_what_an_escape_spells),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
