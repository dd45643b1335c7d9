/* The matcher as Python's ctypes can call it, in the shape of the peers' calls: one fills the
 * caller's bitmask and one commits a token. It holds one vocabulary and one matcher. */
#include "base/bitset.h"
#include "mask/matcher.h"

bool bench_prepare(const char *path, uint32_t size, uint32_t end_token, uint32_t *bitmask);
bool bench_compile(const char *schema, size_t size);
bool bench_compile_grammar(const char *grammar);
bool bench_compile_structural_tag(const char *tag, size_t size);
bool bench_compile_lark(const char *grammar);
bool bench_start(void);
void bench_finish(void);
void bench_fill(void);
bool bench_commit(uint32_t token);
void bench_do_nothing(void);
const char *bench_error(void);

static struct {
    struct ld_vocabulary *vocabulary;
    struct ld_compiler *compiler;
    struct ld_constraint *constraint;
    struct ld_matcher *matcher;
    uint32_t *bitmask;
    size_t bitmask_size;
    uint32_t end_token;
    struct ld_error error;
} bench;

static bool compile(struct ld_language language) {
    struct ld_constraint_source source = {.language = language};
    bench.constraint = ld_compile(bench.compiler, bench.vocabulary, &source, NULL, &bench.error);
    return bench.constraint != NULL;
}

bool bench_prepare(const char *path, uint32_t size, uint32_t end_token, uint32_t *bitmask) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    const uint32_t markers[] = {end_token + 1, end_token + 2}; /* for the grammars that name some */
    struct ld_vocabulary_options options = {{&end_token, 1}, {markers, 2}, .size = size};
    bench.bitmask = bitmask;
    bench.bitmask_size = ld_bitset_words(size) * sizeof *bitmask;
    bench.end_token = end_token;
    bench.vocabulary = ld_vocabulary_load(path, &options, &bench.error);
    bench.compiler = ld_compiler_new(&limits);
    if (bench.compiler == NULL) {
        return ld_out_of_memory(&bench.error);
    }
    /* The first constraint indexes the vocabulary. This one computes no mask. */
    struct ld_bytes word = ld_bytes_of("a");
    return bench.vocabulary != NULL &&
           compile((struct ld_language){LD_LANGUAGE_CHOICE, .strings = &word, .string_count = 1});
}

bool bench_compile(const char *schema, size_t size) {
    return compile((struct ld_language){LD_LANGUAGE_JSON_SCHEMA,
                                        .text = {(const uint8_t *)schema, size}}) &&
           bench_start();
}

bool bench_compile_grammar(const char *grammar) {
    return compile((struct ld_language){LD_LANGUAGE_GRAMMAR, .text = ld_bytes_of(grammar)}) &&
           bench_start();
}

bool bench_compile_structural_tag(const char *tag, size_t size) {
    return compile((struct ld_language){LD_LANGUAGE_STRUCTURAL_TAG,
                                        .text = {(const uint8_t *)tag, size}}) &&
           bench_start();
}

bool bench_compile_lark(const char *grammar) {
    return compile((struct ld_language){LD_LANGUAGE_GRAMMAR, .text = ld_bytes_of(grammar),
                                        .is_lark = true}) &&
           bench_start();
}

bool bench_start(void) {
    ld_matcher_free(bench.matcher);
    bench.matcher = ld_matcher_new(bench.constraint);
    return bench.matcher != NULL || ld_out_of_memory(&bench.error);
}

void bench_finish(void) {
    ld_matcher_free(bench.matcher);
    ld_constraint_release(bench.constraint);
    bench.matcher = NULL;
    bench.constraint = NULL;
}

/* A failure leaves the bitmask empty. */
void bench_fill(void) {
    struct ld_mask mask;
    if (!ld_matcher_mask(bench.matcher, &mask, &bench.error)) {
        mask = (struct ld_mask){0};
    }
    if (mask.bits != NULL) {
        memcpy(bench.bitmask, mask.bits, bench.bitmask_size);
    } else {
        memset(bench.bitmask, 0, bench.bitmask_size);
        for (uint32_t i = 0; i < mask.count; i++) {
            ld_bitset_add(bench.bitmask, mask.ids[i]);
        }
    }
    if (ld_matcher_is_match(bench.matcher)) {
        ld_bitset_add(bench.bitmask, bench.end_token);
    }
}

bool bench_commit(uint32_t token) {
    return token == bench.end_token ? ld_matcher_is_match(bench.matcher)
                                    : ld_matcher_accept(bench.matcher, token, &bench.error);
}

void bench_do_nothing(void) {
}

const char *bench_error(void) {
    return bench.error.message;
}
