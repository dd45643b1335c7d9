/* Threads that share constraints, a small cache and forked histories must each see what one thread
 * alone sees. cmocka's assertions are for the main thread, so the others only keep a digest. */
#include <pthread.h>

#include "base/array.h"
#include "tests/mask/fixture.h"

enum {
    THREADS = 4,
    ROUNDS = 40,
    STEPS = 40
};

struct worker {
    pthread_t thread;
    const struct fixture *fixture;
    const struct ld_matcher *parent;
    uint64_t seed;
    uint64_t digest;
    struct ld_error error;
};

/* Folds the mask into the digest, and picks one of its tokens. */
static uint32_t absorb(struct worker *worker, struct ld_mask mask) {
    uint32_t wanted = random_below(&worker->seed, mask.count);
    uint32_t picked = 0;
    for (uint32_t seen = 0, token = 0; seen < mask.count; token++) {
        token = mask.bits == NULL ? mask.ids[seen] : token;
        if (mask.bits == NULL || mask_has(mask, token)) {
            worker->digest = worker->digest * 31 + token;
            picked = seen++ == wanted ? token : picked;
        }
    }
    return picked;
}

static void generate(struct worker *worker, struct ld_matcher *matcher) {
    struct ld_mask mask;
    for (int step = 0;
         step < STEPS && ld_matcher_mask(matcher, &mask, &worker->error) && mask.count > 0 &&
         ld_matcher_accept(matcher, absorb(worker, mask), &worker->error);
         step++) {
        worker->digest += ld_matcher_is_match(matcher);
    }
    ld_matcher_free(matcher);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct ld_constraint_source sources[] = {
        source_of(LD_LANGUAGE_REGEX, "[ab]*a[ab]{20}"),
        source_of(LD_LANGUAGE_JSON_SCHEMA, "{\"type\": \"object\"}"),
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"(\" root* \")\" | [a-e]"),
        source_of(LD_LANGUAGE_REGEX, ".{0,50}"),
    };
    sources[3].reasoning = (struct ld_reasoning){.end = ld_bytes_of("</f>"), true, 5};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct ld_constraint *constraint =
            ld_compile(worker->fixture->compiler, worker->fixture->vocabulary,
                       &sources[round % LD_COUNT_OF(sources)], NULL, &worker->error);
        if (constraint == NULL) {
            break;
        }
        generate(worker, ld_matcher_new(constraint));
        ld_constraint_release(constraint);
        struct ld_matcher *fork = ld_matcher_fork(worker->parent);
        ld_matcher_rewind(fork, round);
        generate(worker, fork);
    }
    return NULL;
}

static void run_workers(const struct ld_constraint_limits *limits, bool at_once,
                        uint64_t *digests) {
    struct fixture fixture = fixture_open(NULL, limits);
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "[ab]*a[ab]{20}");
    struct ld_matcher *parent = fixture_matcher(&fixture, &source);
    for (int i = 0; i < 2 * ROUNDS; i++) {
        assert_true(ld_matcher_accept(parent, i % 3 == 0 ? 'a' : 'b', &(struct ld_error){0}));
    }
    struct worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.fixture = &fixture, .parent = parent, .seed = i};
        if (at_once) {
            assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
        } else {
            work(&workers[i]);
        }
    }
    for (size_t i = 0; at_once && i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    for (size_t i = 0; i < THREADS; i++) {
        assert_string_equal(workers[i].error.message, "");
        digests[i] = workers[i].digest;
    }
    ld_matcher_free(parent);
    fixture_close(&fixture);
}

static void threads_under_tight_budgets_see_the_same_masks(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    uint64_t alone[THREADS];
    run_workers(&limits, false, alone);
    limits.cache_memory = 200 << 10;
    limits.constraint_memory = 2 << 20;
    uint64_t together[THREADS];
    run_workers(&limits, true, together);
    assert_memory_equal(alone, together, sizeof alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_under_tight_budgets_see_the_same_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
