/* A random walk through the recogniser, a byte at a time. A uniform one would write noise and never
 * end, so this one leans three ways:
 *
 *   - to plain characters, but bytes that lead to one state share a weight, so that the "@" of
 *     an address is not lost among the letters that could come instead;
 *   - away from states that it has often been in, which takes it out of free text;
 *   - to what closes a string or a bracket, and to stopping, ever more as the text grows. */
#include "mask/samples.h"

#include "base/bitset.h"
#include "base/table.h"
#include "mask/compose/compose.h"

enum {
    LONGEST_SAMPLE = 8192,
    EASY_LENGTH = 160, /* by which the walk is doing all that it can to end */
    WALKS_A_SAMPLE = 8,
    FREE_VISITS = 4,
    COUNTER_BITS = 12,
    BYTES_OF_TEXT = 40, /* a state that takes more is inside some text */
};

#define MOST_SHARED_WEIGHT 6.0

struct random_walk {
    struct ld_recogniser *recogniser;
    uint64_t seed;
    uint16_t visits[1 << COUNTER_BITS]; /* by the hash of a state */
    uint8_t text[LONGEST_SAMPLE];
    size_t size;
};

/* From 0 to below 1, by Knuth's linear congruential generator. */
static double draw(struct random_walk *walk) {
    walk->seed = walk->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(walk->seed >> 11) * 0x1p-53;
}

static uint16_t *visits_to(struct random_walk *walk, ld_state state) {
    return &walk->visits[state * UINT64_C(0x9E3779B97F4A7C15) >> (64 - COUNTER_BITS)];
}

static double appeal_of(unsigned byte, bool is_in_text) {
    if (byte >= 'a' && byte <= 'z') {
        return 1;
    }
    if (byte >= ' ' && byte < 0x7F && byte != '\\') {
        return is_in_text ? 0.05 : 1;
    }
    return byte == '\n' ? 0.01 : 1e-6;
}

/* Where each byte leads. */
struct successors {
    ld_state of[256];
    unsigned count;
};

static void find_successors(struct ld_recogniser *recogniser, ld_state state,
                            struct successors *next) {
    struct ld_byte_set candidates = ld_recogniser_next_bytes(recogniser, state);
    *next = (struct successors){0};
    for (unsigned byte = 0; byte < 256; byte++) {
        bool is_needless = byte >= 0x80 && next->count > BYTES_OF_TEXT;
        if (ld_bitset_has(candidates.bits, byte) && !is_needless) {
            next->of[byte] = recogniser->type->step(recogniser, state, (uint8_t)byte);
            next->count += next->of[byte] != LD_DEAD;
        }
    }
}

/* 0 if there is none. Inside text a bracket closes nothing, and nor does a byte that is just one
 * more letter. */
static uint8_t find_closer(const struct successors *next) {
    for (const char *closer = next->count > BYTES_OF_TEXT ? "\"" : "}]),\""; *closer != '\0';
         closer++) {
        ld_state after = next->of[(uint8_t)*closer];
        if (after != LD_DEAD && after != next->of['q']) {
            return (uint8_t)*closer;
        }
    }
    return 0;
}

static double weight_of(struct random_walk *walk, const struct successors *next, unsigned byte) {
    bool is_in_text = next->count > BYTES_OF_TEXT;
    double shared = 0;
    for (unsigned other = 0; other < 256; other++) {
        shared += next->of[other] == next->of[byte] ? appeal_of(other, is_in_text) : 0;
    }
    unsigned visits = *visits_to(walk, next->of[byte]);
    double staleness = visits > FREE_VISITS ? visits - FREE_VISITS + 1 : 1;
    double share = shared > MOST_SHARED_WEIGHT ? MOST_SHARED_WEIGHT / shared : 1;
    return appeal_of(byte, is_in_text) * share / (staleness * staleness);
}

/* One pass of weighted reservoir sampling. */
static uint8_t choose_byte(struct random_walk *walk, const struct successors *next) {
    uint8_t chosen = 0;
    double total = 0;
    for (unsigned byte = 0; byte < 256; byte++) {
        if (next->of[byte] != LD_DEAD) {
            double weight = weight_of(walk, next, byte);
            total += weight;
            chosen = draw(walk) * total < weight ? (uint8_t)byte : chosen;
        }
    }
    return chosen;
}

/* False if it reaches no match. */
static bool wander(struct random_walk *walk) {
    struct ld_recogniser *recogniser = walk->recogniser;
    memset(walk->visits, 0, sizeof walk->visits);
    ld_state state = recogniser->start;
    for (walk->size = 0; walk->size < LONGEST_SAMPLE; walk->size++) {
        struct successors next;
        find_successors(recogniser, state, &next);
        bool is_match = recogniser->type->is_match(recogniser, state);
        double search =
            walk->size < EASY_LENGTH ? 0.15 + 0.75 * (double)walk->size / EASY_LENGTH : 0.9;
        bool hurries = walk->size > 1 && draw(walk) < search;
        if (!ld_meter_work(recogniser->meter, next.count)) {
            return false;
        }
        if (next.count == 0 || (is_match && hurries)) {
            return is_match;
        }
        uint8_t byte = hurries ? find_closer(&next) : 0;
        byte = byte != 0 ? byte : choose_byte(walk, &next);
        walk->text[walk->size] = byte;
        state = next.of[byte];
        ++*visits_to(walk, state);
    }
    return false;
}

static size_t show_walks(struct ld_recogniser *recogniser, size_t count, ld_show_sample *show,
                         void *context) {
    struct random_walk walk = {.recogniser = recogniser};
    struct ld_table shown = {0};
    for (size_t i = 0; i < count * WALKS_A_SAMPLE && shown.count < count; i++) {
        recogniser->meter->work = 0;
        bool is_match = wander(&walk);
        uint64_t hash = ld_hash(walk.text, walk.size);
        struct ld_probe probe = ld_table_probe(&shown, hash);
        if (!ld_meter_ok(recogniser->meter)) {
            break;
        }
        if (is_match && !ld_table_next(&shown, &probe) && ld_table_insert(&shown, hash, 1)) {
            show(context, (struct ld_bytes){walk.text, walk.size});
        }
    }
    count = shown.count;
    ld_table_free(&shown);
    return count;
}

static size_t sample(const struct ld_constraint_source *source, size_t count,
                     const struct ld_constraint_limits *limits, ld_show_sample *show,
                     void *context) {
    struct ld_meter meter = {
        .job = "making samples",
        .work_limit = limits->compile_work,
        .memory_limit = limits->constraint_memory,
    };
    struct ld_recogniser *recogniser = ld_source_compile(source, NULL, &meter);
    count = recogniser == NULL ? 0 : show_walks(recogniser, count, show, context);
    ld_recogniser_free(recogniser);
    return count;
}

/* These options only take texts away. With them a walk writes the schema's own keys. */
size_t ld_make_samples(const struct ld_constraint_source *source, size_t count,
                       const struct ld_constraint_limits *limits, ld_show_sample *show,
                       void *context) {
    struct ld_constraint_source plain = *source;
    struct ld_json_style *style = &plain.language.json_style;
    bool was_closed = style->closed;
    style->key_order = LD_KEY_ORDER_SCHEMA;
    style->compact = style->narrow = style->closed = true;
    size_t shown = sample(&plain, count, limits, show, context);
    style->closed = was_closed;
    return shown > 0 || source->language.kind != LD_LANGUAGE_JSON_SCHEMA
               ? shown
               : sample(&plain, count, limits, show, context);
}
