/* What a token costs, in the meter's work and bytes, early and late in a long output. */
#include <stdio.h>

#include "mask/constraint.h"
#include "tests/mask/fixture.h"

enum {
    MOST_PIECES = 4096,
    LONGEST_PIECE = 40,
    TOKENS = 4000,
    CHECKED_EVERY = 397,
};

struct pieces {
    char texts[MOST_PIECES][LONGEST_PIECE + 1];
    struct ld_bytes all[MOST_PIECES];
    size_t count;
};

__attribute__((format(printf, 2, 3))) static void add(struct pieces *pieces, const char *format,
                                                      ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pieces->texts[pieces->count], sizeof *pieces->texts, format, arguments);
    va_end(arguments);
    pieces->all[pieces->count] = ld_bytes_of(pieces->texts[pieces->count]);
    pieces->count++;
}

/* Like a model's, it has every short number, bits of words, and long rows of punctuation. */
static struct ld_vocabulary *make_vocabulary(void) {
    static const char *const others[] = {
        "</s>", "\n",   "\n\n", ".\n", "*\n",  "\",",       "\", \"", "\":",     "[\"",     "\"]",
        "a\"",  "e\",", ", ",   " *",  "*_",   "_]",        " [",     "](",      "(\",\",", "é",
        "\xC3", "\\n",  "\\u",  " 1",  "1, 2", "a\",\"a\"", "</b>",   "******\n"};
    static struct pieces pieces;
    for (size_t i = 0; i < LD_COUNT_OF(others); i++) {
        add(&pieces, "%s", others[i]);
    }
    for (int byte = ' '; byte <= '~'; byte++) {
        add(&pieces, "%c", byte);
    }
    for (int number = 0; number < 1100; number++) {
        add(&pieces, "%0*d", number < 1000 ? 3 : 2, number % 1000);
    }
    for (int pair = 0; pair < 26 * 26; pair++) {
        add(&pieces, "%c%c", 'a' + pair / 26, 'a' + pair % 26);
        add(&pieces, " %c%c", 'a' + pair / 26, 'a' + pair % 26);
    }
    for (int size = 2; size <= LONGEST_PIECE; size++) {
        add(&pieces, "%.*s", size, "****************************************");
        add(&pieces, "%.*s", size, "________________________________________");
    }
    struct ld_vocabulary_options options = {.end_tokens = {(uint32_t[]){0}, 1}};
    return ld_vocabulary_from_pieces(pieces.all, pieces.count, &options, &(struct ld_error){0});
}

static int set_up(void **state) {
    *state = make_vocabulary();
    return *state == NULL;
}

static int tear_down(void **state) {
    ld_vocabulary_release(*state);
    return 0;
}

struct output {
    enum ld_language_kind kind;
    const char *constraint;
    const char *start;
    /* It repeats. Each # is a number and each @ a word, and none comes twice. */
    const char *part;
    uint64_t most_work; /* for a token, on average */
    size_t most_memory;
};

static char *text_of(const struct output *output) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    fputs(output->start, out);
    for (unsigned number = 1; ftell(out) < 8L * TOKENS;) {
        for (const char *at = output->part; *at != '\0'; at++) {
            number = *at == '#' || *at == '@' ? number * 7919 % 456959 : number;
            if (*at == '#') {
                fprintf(out, "%u", number);
            }
            for (unsigned place = 1; *at == '@' && place < 26 * 26 * 26 * 26; place *= 26) {
                fputc('a' + (int)(number / place % 26), out);
            }
            if (*at != '#' && *at != '@') {
                fputc(*at, out);
            }
        }
    }
    fclose(out);
    return text;
}

/* Takes the longest token off the start of the text. */
static uint32_t next_token(const struct ld_trie *trie, const char **text) {
    uint32_t token = 0;
    uint32_t node = LD_TRIE_ROOT;
    for (const char *at = *text; (node = ld_trie_child(trie, node, (uint8_t)*at)) != 0; at++) {
        if (ld_trie_id_count(trie, node) > 0) {
            token = ld_trie_ids(trie, node)[0];
            *text = at + 1;
        }
    }
    return token;
}

/* Returns the work of the mask and of the token. */
static uint64_t take_step(struct ld_machine *machine, struct ld_matcher *matcher, uint32_t token) {
    machine->built_work = machine->meter.work = 0;
    assert_true(mask_has(mask_of(matcher), token));
    uint64_t work = machine->meter.work;
    machine->built_work = 0;
    assert_true(ld_matcher_accept(matcher, token, &(struct ld_error){0}));
    return work + machine->meter.work;
}

static void assert_flat(struct ld_vocabulary *vocabulary, const struct output *output) {
    struct fixture fixture = fixture_open(ld_vocabulary_retain(vocabulary), NULL);
    struct ld_constraint_source source = source_of(output->kind, output->constraint);
    struct ld_constraint *constraint =
        ld_compile(fixture.compiler, vocabulary, &source, NULL, &(struct ld_error){0});
    assert_non_null(constraint);
    struct ld_machine *machine = ld_constraint_machine(constraint);
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    char *text = text_of(output);
    const char *rest = text;
    uint64_t work[4] = {0};
    size_t memory = 0;
    for (size_t i = 0; i < TOKENS; i++) {
        if (i % CHECKED_EVERY == CHECKED_EVERY - 1) {
            assert_mask_is_exact(&fixture, matcher);
        }
        size_t before = machine->meter.memory;
        uint32_t token = next_token(&constraint->index->text, &rest);
        work[i * LD_COUNT_OF(work) / TOKENS] += take_step(machine, matcher, token);
        memory += machine->meter.memory - before;
    }
    uint64_t first = work[0] / (TOKENS / LD_COUNT_OF(work));
    uint64_t last = work[LD_COUNT_OF(work) - 1] / (TOKENS / LD_COUNT_OF(work));
    if (last > 2 * first || last > output->most_work || memory / TOKENS > output->most_memory) {
        fail_msg("a token takes %zu units at first, %zu at last, and %zu bytes under %s",
                 (size_t)first, (size_t)last, memory / TOKENS, output->constraint);
    }
    free(text);
    ld_matcher_free(matcher);
    ld_machine_release(machine);
    ld_constraint_release(constraint);
    fixture_close(&fixture);
}

#define ASSERT_ALL_FLAT(vocabulary, outputs)                                                       \
    for (size_t i = 0; i < LD_COUNT_OF(outputs); i++) {                                            \
        assert_flat(vocabulary, &(outputs)[i]);                                                    \
    }

static void counted_repeats_in_a_grammar_are_flat(void **state) {
    static const struct output outputs[] = {
        {LD_LANGUAGE_GRAMMAR, "root ::= line{1,400}  line ::= [^\\n]{1,80} \"\\n\"?", "", "@ ", 400,
         1500},
        {LD_LANGUAGE_GRAMMAR, "root ::= word{500,3000}  word ::= [a-z]+ \" \"?", "", "@ ", 200,
         1200},
        {LD_LANGUAGE_GRAMMAR,
         "root ::= page{1,50}  page ::= line{1,10} \"\\n\"?  line ::= word{3,30} \".\"?"
         "word ::= \" \"? [a-z]{1,20}",
         "", "@ @ @ @ @.", 800, 2000},
    };
    ASSERT_ALL_FLAT(*state, outputs);
}

static void ambiguous_grammars_are_flat(void **state) {
    static const struct output outputs[] = {
        {LD_LANGUAGE_GRAMMAR,
         "root ::= a*  a ::= \"*\" a+ \"*\" | \"_\" a+ \"_\" | \"[\" a* \"]\" | [^\\n]", "",
         "*@ @* @ _@_ ", 300, 600},
        {LD_LANGUAGE_GRAMMAR,
         "root ::= (a* \"\\n\")*"
         "a ::= \"*\" a+ \"*\" | \"_\" a+ \"_\" | \"[\" a* \"]\" | [^\\n*_\\[\\]]",
         "", "*@* _@_ [@] **@** ", 600, 3500},
        {LD_LANGUAGE_GRAMMAR,
         "root ::= \"if \" [a-z]+ \" \" root (\" else \" root)? | [a-z]+ \";\"", "",
         "if @ if @ @; else ", 100, 600},
    };
    ASSERT_ALL_FLAT(*state, outputs);
}

#define UNIQUE(items) "{\"type\":\"array\",\"uniqueItems\":true,\"items\":" items "}"

static void unique_items_are_flat(void **state) {
    static const struct output outputs[] = {
        {LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"integer\"}"), "[", "#, ", 2000, 4000},
        {LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"number\",\"maximum\":1e6}"), "[", "#.5, ",
         2000, 4000},
        {LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"string\"}"), "[", "\"@\", ", 250, 6000},
        {LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"string\",\"pattern\":\"^[a-z]+$\"}"), "[",
         "\"@\", ", 250, 6000},
        {LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"string\",\"maxLength\":9}"), "[", "\"@\", ",
         250, 6000},
    };
    ASSERT_ALL_FLAT(*state, outputs);
}

#define KEYWORDS(lengths)                                                                          \
    "{\"type\":\"string\"," lengths ",\"allOf\":[{\"pattern\":\"alpha\"},{\"pattern\":\"beta\"},"  \
    "{\"pattern\":\"gamma\"},{\"pattern\":\"delta\"},{\"pattern\":\"omega\"},"                     \
    "{\"pattern\":\"sigma\"},{\"pattern\":\"kappa\"},{\"pattern\":\"lambda\"},"                    \
    "{\"pattern\":\"theta\"},{\"pattern\":\"zeta\"}]}"

static void patterns_beside_a_length_are_flat(void **state) {
    static const struct output outputs[] = {
        {LD_LANGUAGE_JSON_SCHEMA, KEYWORDS("\"minLength\":15000,\"maxLength\":20000"), "\"", "@ ",
         1000, 1000},
        {LD_LANGUAGE_REGEX, "(?=.*alpha)(?=.*beta)(?=.*gamma)(?=.*delta).{100,20000}", "", "@ ",
         100, 5000},
    };
    ASSERT_ALL_FLAT(*state, outputs);
}

/* Whatever is drawn, the keywords come in the end, when there is just room for them. */
static void keywords_are_fitted_into_the_length_without_a_search(void **state) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.step_work = 100000;
    struct fixture fixture = fixture_open(ld_vocabulary_retain(*state), &limits);
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_JSON_SCHEMA, KEYWORDS("\"maxLength\":70"));
    struct wandering wandering = fixture_wander(&fixture, &source, 1, 200);
    assert_true(wandering.is_match);
    fixture_close(&fixture);
}

static void limits_follow_a_small_budget(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_within(256 << 20, 20 << 20);
    assert_int_equal(limits.constraint_memory, 32 << 20);
    assert_int_equal(limits.cache_memory, 20 << 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counted_repeats_in_a_grammar_are_flat),
        cmocka_unit_test(ambiguous_grammars_are_flat),
        cmocka_unit_test(unique_items_are_flat),
        cmocka_unit_test(patterns_beside_a_length_are_flat),
        cmocka_unit_test(keywords_are_fitted_into_the_length_without_a_search),
        cmocka_unit_test(limits_follow_a_small_budget),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
