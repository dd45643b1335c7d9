/* Any text is refused with a message, or is a pattern in which a walk meets no dead end. */
#include <stdlib.h>

#include "base/utf8.h"
#include "mask/regex/regex.h"
#include "tests/mask/fuzz/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(const struct ld_pool *pool, bool condition) {
    if (!condition && ld_meter_ok(pool->meter)) {
        abort();
    }
}

/* The pattern's own bytes choose the way. */
static void walk(struct ld_pool *pool, ld_term term, struct ld_bytes choices) {
    for (size_t i = 0; i < choices.size && i < 32; i++) {
        struct ld_edges edges = ld_term_edges(pool, term);
        require(pool, (edges.count > 0) == ld_term_has_length(pool, term, 1, LD_UNBOUNDED));
        if (edges.count == 0) {
            require(pool, ld_term_is_nullable(pool, term));
            return;
        }
        struct ld_term_run run;
        ld_term_find_run(pool, ld_term_within(pool, term, 4), 4, &run);

        struct ld_edge edge = edges.items[choices.data[i] % edges.count];
        uint8_t bytes[4];
        size_t size = ld_utf8_encode(i % 2 == 0 ? edge.first : edge.last, bytes);
        for (size_t j = 0; j < size; j++) {
            term = ld_term_step_byte(pool, term, bytes[j]);
        }
        require(pool, term == edge.next);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_bytes pattern = {data, size};
    struct ld_meter meter = {.job = "fuzzing", .work_limit = 100000, .memory_limit = 16 << 20};
    struct ld_pool *pool = ld_pool_new(&meter);
    ld_term term;
    struct ld_error error = {0};
    if (!ld_regex_parse(pool, pattern, size % 2 ? LD_REGEX_SEARCH : LD_REGEX_WHOLE, &term,
                        &error)) {
        require(pool, error.code != LD_OK && is_one_line(error.message));
    } else if (!ld_term_is_empty(pool, term)) {
        walk(pool, term, pattern);
    }
    ld_pool_free(pool);
    return 0;
}
