/* Follows a long output through each of some costly constraints; docs/reference/performance.md
 * gives the method. */
#include <stdio.h>
#include <time.h>

#include "mask/constraint.h"
#include "mask/matcher.h"

enum {
    TOKENS = 10000,
    WINDOW = 1000,
    LONGEST_WORD = 9,
};

struct workload {
    const char *name;
    enum ld_language_kind kind;
    const char *constraint;
    const char *start;
    /* It repeats. Each # is a number and each $ a word; none comes again within the output. */
    const char *part;
};

#define UNIQUE(items) "{\"type\":\"array\",\"uniqueItems\":true,\"items\":" items "}"
#define KEYWORDS(lengths)                                                                          \
    "{\"type\":\"string\"," lengths ",\"allOf\":[{\"pattern\":\"alpha\"},{\"pattern\":\"beta\"},"  \
    "{\"pattern\":\"gamma\"},{\"pattern\":\"delta\"},{\"pattern\":\"omega\"},"                     \
    "{\"pattern\":\"sigma\"},{\"pattern\":\"kappa\"},{\"pattern\":\"lambda\"},"                    \
    "{\"pattern\":\"theta\"},{\"pattern\":\"zeta\"}]}"
#define EMPHASIS "root ::= a*  a ::= \"*\" a+ \"*\" | \"_\" a+ \"_\" | \"[\" a* \"]\" | "

static const struct workload workloads[] = {
    {"Up to 2,000 lines of up to 80 characters", LD_LANGUAGE_GRAMMAR,
     "root ::= line{1,2000}  line ::= [^\\n]{1,80} \"\\n\"?", "",
     "$ $ $ $ $ $ $ $ $ $ $ $ $ $ $ $ $ $ $ $\n"},
    {"Up to 12,000 words, by a pattern", LD_LANGUAGE_REGEX, "(\\w+\\b\\W*){1,12000}", "",
     "$ $ $ $ $ $ $ $ $ $ $ $, "},
    {"5,000 to 20,000 words", LD_LANGUAGE_GRAMMAR,
     "root ::= word{5000,20000}  word ::= [a-z]+ \" \"?", "", "$ "},
    {"Markdown whose marks may be text", LD_LANGUAGE_GRAMMAR, EMPHASIS "[^\\n]", "",
     "*$ $* $ $ $ _$_ $ [$] $ "},
    {"Markdown whose marks may open or close", LD_LANGUAGE_GRAMMAR, EMPHASIS "[^\\n*_\\[\\]]", "",
     "*$ $* $ $ $ _$_ $ [$] $ **$** "},
    {"Strings of up to 200 characters with ten keywords", LD_LANGUAGE_JSON_SCHEMA,
     "{\"type\":\"array\",\"items\":" KEYWORDS("\"maxLength\":200") "}", "[",
     "\"$ alpha $ beta gamma $ $ delta omega $ sigma kappa $ $ lambda theta $ zeta $\", "},
    {"One string with ten keywords and a minimum length", LD_LANGUAGE_JSON_SCHEMA,
     KEYWORDS("\"minLength\":100000,\"maxLength\":120000"), "\"", "$ "},
    {"Unique integers", LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"integer\"}"), "[", "#, "},
    {"Unique strings", LD_LANGUAGE_JSON_SCHEMA, UNIQUE("{\"type\":\"string\"}"), "[", "\"$\", "},
    {"Unique addresses", LD_LANGUAGE_JSON_SCHEMA,
     UNIQUE("{\"type\":\"string\",\"format\":\"email\"}"), "[", "\"$@example.com\", "},
};

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The next token, from `*token` on, that is a space and some small letters; without the space. */
static struct ld_bytes next_word(const struct ld_index *index, uint32_t *token) {
    for (uint32_t tried = 0; tried < index->size; tried++) {
        struct ld_bytes piece = ld_index_piece(index, (*token)++ % index->size);
        bool is_word = piece.size > 3 && piece.size <= 1 + LONGEST_WORD && piece.data[0] == ' ';
        for (size_t i = 1; is_word && i < piece.size; i++) {
            is_word = piece.data[i] >= 'a' && piece.data[i] <= 'z';
        }
        if (is_word) {
            return (struct ld_bytes){piece.data + 1, piece.size - 1};
        }
    }
    return ld_bytes_of("word");
}

/* Returns more text than the tokens need, or NULL. */
static char *text_of(const struct workload *workload, const struct ld_index *index) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out == NULL) {
        return NULL;
    }
    fputs(workload->start, out);
    uint32_t token = 0;
    uint64_t number = 1;
    while (ftell(out) < (long)TOKENS * (1 + LONGEST_WORD)) {
        for (const char *at = workload->part; *at != '\0'; at++) {
            if (*at == '#') {
                number = number * 7919 % 999983;
                fprintf(out, "%u", (unsigned)number);
            } else if (*at == '$') {
                struct ld_bytes word = next_word(index, &token);
                fwrite(word.data, 1, word.size, out);
            } else {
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
    for (const char *at = *text; *at != '\0'; at++) {
        node = ld_trie_child(trie, node, (uint8_t)*at);
        if (node == LD_TRIE_ROOT) {
            break;
        }
        if (ld_trie_id_count(trie, node) > 0) {
            token = ld_trie_ids(trie, node)[0];
            *text = at + 1;
        }
    }
    return token;
}

struct figures {
    double open;
    double times[2]; /* in the first window and the last */
    size_t memory[2];
    double slowest;
};

static bool follow(struct ld_matcher *matcher, const struct ld_trie *trie, const char *text,
                   struct ld_cache *account, struct figures *figures, struct ld_error *error) {
    ld_matcher_charge_to(matcher, account);
    for (size_t i = 0; i < TOKENS; i++) {
        uint32_t token = next_token(trie, &text);
        double start = microseconds();
        if (!ld_matcher_mask(matcher, &(struct ld_mask){0}, error) ||
            !ld_matcher_accept(matcher, token, error)) {
            return false;
        }
        double time = microseconds() - start;
        figures->slowest = time > figures->slowest ? time : figures->slowest;
        if (i < WINDOW || i >= TOKENS - WINDOW) {
            figures->times[i >= WINDOW] += time / WINDOW;
            figures->memory[i >= WINDOW] = ld_matcher_memory(matcher) + account->size;
        }
    }
    return true;
}

static bool measure(struct ld_compiler *compiler, struct ld_vocabulary *vocabulary,
                    const struct workload *workload, struct figures *figures,
                    struct ld_error *error) {
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_JSON_SCHEMA, .text = ld_bytes_of("{}")}};
    /* The first schema indexes the vocabulary, which is no part of a constraint's cost. */
    ld_constraint_release(ld_compile(compiler, vocabulary, &source, NULL, error));
    source.language =
        (struct ld_language){workload->kind, .text = ld_bytes_of(workload->constraint)};
    double start = microseconds();
    struct ld_constraint *constraint = ld_compile(compiler, vocabulary, &source, NULL, error);
    figures->open = microseconds() - start;
    if (constraint == NULL) {
        return false;
    }
    struct ld_cache account;
    ld_cache_init(&account, 0);
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    char *text = text_of(workload, constraint->index);
    bool done = matcher == NULL || text == NULL
                    ? ld_out_of_memory(error)
                    : follow(matcher, &constraint->index->text, text, &account, figures, error);
    free(text);
    ld_matcher_free(matcher);
    ld_cache_clear(&account);
    ld_constraint_release(constraint);
    return done;
}

static bool print_row(struct ld_vocabulary *vocabulary, const struct workload *workload) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_compiler *compiler = ld_compiler_new(&limits);
    struct figures figures = {0};
    struct ld_error error;
    bool done = compiler == NULL ? ld_out_of_memory(&error)
                                 : measure(compiler, vocabulary, workload, &figures, &error);
    ld_compiler_free(compiler);
    if (!done) {
        fprintf(stderr, "error: %s: %s\n", workload->name, error.message);
        return false;
    }
    printf("| %s | %.0f | %.0f | %.0f | %.0f | %.1f | %.1f |\n", workload->name, figures.open,
           figures.times[0], figures.times[1], figures.slowest, (double)figures.memory[0] / 1e6,
           (double)figures.memory[1] / 1e6);
    return true;
}

int main(int count, char **arguments) {
    if (count != 3 || strcmp(arguments[1], "--vocabulary") != 0) {
        bool asked = count == 2 && strcmp(arguments[1], "--help") == 0;
        fputs("usage: scripts/bench growth --vocabulary FILE\n"
              "Times costly constraints at 1,000 and 10,000 tokens, under a tokenizer file.\n",
              asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    struct ld_error error;
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_load(arguments[2], &(struct ld_vocabulary_options){0}, &error);
    if (vocabulary == NULL) {
        fprintf(stderr, "error: %s\n", error.message);
        return 1;
    }
    puts("| Constraint | Open, µs | A token to 1,000, µs | To 10,000 | Slowest | MB at 1,000 | "
         "At 10,000 |\n|---|--:|--:|--:|--:|--:|--:|");
    bool done = true;
    for (size_t i = 0; i < LD_COUNT_OF(workloads); i++) {
        done &= print_row(vocabulary, &workloads[i]);
    }
    ld_vocabulary_release(vocabulary);
    return !done;
}
