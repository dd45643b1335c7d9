/* Whole outputs under a schema, as Python's ctypes can ask for them. Each step fills a bitmask and
 * commits a token, as in bench/masks. Runs with and without a budget have a cache each, and every
 * run compiles its schema anew, so that it finds no state built. */
#include <stdlib.h>
#include <time.h>

#include "base/bitset.h"
#include "mask/matcher.h"

struct run {
    const char *schema;
    uint32_t budget; /* 0 for none */
    uint32_t count;  /* of tokens */
    uint32_t *tokens;
    uint64_t seed;  /* unless 0, the tokens are drawn; otherwise they are given */
    uint32_t bound; /* steps at which the budget ruled out some token */
    double seconds; /* of thread CPU time, for all but the compile */
};

bool bench_prepare(const char *path, uint32_t size, uint32_t end_token);
bool bench_run(struct run *run);
const char *bench_error(void);

static struct {
    struct ld_vocabulary *vocabulary;
    struct ld_compiler *compilers[2];
    uint32_t *bitmask;
    uint32_t size;
    uint64_t runs;
    struct ld_error error;
} bench;

bool bench_prepare(const char *path, uint32_t size, uint32_t end_token) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_vocabulary_options options = {.end_tokens = {&end_token, 1}, .size = size};
    bench.size = size;
    bench.bitmask = calloc(ld_bitset_words(size), sizeof *bench.bitmask);
    bench.compilers[0] = ld_compiler_new(&limits);
    bench.compilers[1] = ld_compiler_new(&limits);
    if (bench.bitmask == NULL || bench.compilers[0] == NULL || bench.compilers[1] == NULL) {
        return ld_out_of_memory(&bench.error);
    }
    bench.vocabulary = ld_vocabulary_load(path, &options, &bench.error);
    return bench.vocabulary != NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(((*seed >> 32) * bound) >> 32);
}

/* Under random logits, every allowed token is as likely as any other. */
static uint32_t draw(struct ld_mask mask, uint64_t *seed) {
    if (mask.bits == NULL) {
        return mask.ids[random_below(seed, mask.count)];
    }
    uint32_t token = random_below(seed, bench.size);
    while (!ld_bitset_has(mask.bits, token)) {
        token = random_below(seed, bench.size);
    }
    return token;
}

static void fill(struct ld_mask mask) {
    size_t size = ld_bitset_words(bench.size) * sizeof *bench.bitmask;
    if (mask.bits != NULL) {
        memcpy(bench.bitmask, mask.bits, size);
        return;
    }
    memset(bench.bitmask, 0, size);
    for (uint32_t i = 0; i < mask.count; i++) {
        ld_bitset_add(bench.bitmask, mask.ids[i]);
    }
}

static bool follow(struct run *run, struct ld_matcher *matcher) {
    if (run->budget > 0 &&
        !ld_matcher_set_budget(matcher, run->budget, (struct ld_bans){0}, &bench.error)) {
        return false;
    }
    for (uint32_t i = 0; i < run->count; i++) {
        struct ld_mask mask;
        bool binds;
        if (!ld_matcher_mask(matcher, &mask, &bench.error) ||
            !ld_matcher_budget_binds(matcher, &binds, &bench.error)) {
            return false;
        }
        fill(mask);
        run->bound += binds;
        if (run->seed != 0) {
            /* The end token is one more that may be drawn at a match. */
            if (mask.count == 0 ||
                (ld_matcher_is_match(matcher) && random_below(&run->seed, mask.count + 1) == 0)) {
                run->count = i;
                break;
            }
            run->tokens[i] = draw(mask, &run->seed);
        }
        if (!ld_matcher_accept(matcher, run->tokens[i], &bench.error)) {
            return false;
        }
    }
    return ld_matcher_is_match(matcher) ||
           LD_FAIL(&bench.error, LD_NOTHING_ALLOWED, "the output ends short of a match");
}

bool bench_run(struct run *run) {
    /* Whitespace after the schema makes it one that the cache does not know. */
    size_t size = strlen(run->schema);
    char *text = malloc(size + 64);
    if (text == NULL) {
        return ld_out_of_memory(&bench.error);
    }
    memcpy(text, run->schema, size);
    for (uint64_t rest = ++bench.runs; rest > 0; rest /= 2) {
        text[size++] = " \n"[rest % 2];
    }
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_JSON_SCHEMA, .text = {(const uint8_t *)text, size}}};
    struct ld_constraint *constraint =
        ld_compile(bench.compilers[run->budget > 0], bench.vocabulary, &source, NULL, &bench.error);
    free(text);
    struct ld_matcher *matcher = constraint == NULL ? NULL : ld_matcher_new(constraint);
    double start = now();
    bool matches = matcher != NULL && follow(run, matcher);
    run->seconds = now() - start;
    ld_matcher_free(matcher);
    ld_constraint_release(constraint);
    return matches;
}

const char *bench_error(void) {
    return bench.error.message;
}
