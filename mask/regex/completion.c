#include "mask/regex/completion.h"

#include "mask/regex/distance.h"

enum {
    /* In tries. What follows a valid text may itself need a search. */
    COST_OF_FAILED_EXIT = 64
};

/* ---- The wide term ---- */

static ld_term outlined(struct ld_pool *pool, ld_term term, bool is_negated, void *context);

static ld_term outline(struct ld_pool *pool, ld_term term, bool is_negated) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    switch (node->kind) {
    case LD_KIND_CAPTURE:
        return node->capture.type->outline == NULL ? term
               : is_negated                        ? ld_capture_regular_part(pool, node)
                                                   : ld_capture_widest(pool, node);
    case LD_KIND_LOOP: /* which may hide a capture */
        return is_negated ? LD_TERM_EMPTY : LD_TERM_ANYTHING;
    default:
        return ld_term_rebuild(pool, term, is_negated, (struct ld_rewriter){.rewrite = outlined});
    }
}

/* Widens the captures that are yet to start, so that no question about the result leads to another
 * search, and perhaps back to this one. */
static ld_term outlined(struct ld_pool *pool, ld_term term, bool is_negated, void *context) {
    (void)context;
    struct ld_term_node *node = ld_node_of(pool, term);
    if (!node->has_capture && !node->has_loop) {
        return term;
    }
    if (node->outlined[is_negated] == 0 && ld_meter_work(pool->meter, 1)) {
        ld_term result = outline(pool, term, is_negated);
        node->outlined[is_negated] = ld_meter_ok(pool->meter) ? result + 1 : 0;
    }
    return ld_meter_ok(pool->meter) ? node->outlined[is_negated] - 1 : LD_TERM_EMPTY;
}

/* ---- The captures ---- */

static uint32_t place_of(const struct ld_completion *completion, const struct ld_term_node *node) {
    uint32_t place = 0;
    while (place < completion->capture_count && completion->captures[place] != node) {
        place++;
    }
    return place;
}

static ld_term note_capture(struct ld_pool *pool, const struct ld_term_node *node, bool is_negated,
                            void *context) {
    struct ld_completion *completion = context;
    uint32_t count = completion->capture_count;
    if (node->capture.type->outline != NULL && count < LD_MOST_COMPLETED &&
        place_of(completion, node) == count) {
        completion->captures[completion->capture_count++] = node;
    }
    completion->seeks_valid |= !is_negated;
    completion->seeks_invalid |= is_negated;
    return is_negated ? LD_TERM_EMPTY : ld_capture_widest(pool, node);
}

ld_term ld_completion_start(struct ld_completion *completion, struct ld_pool *pool, ld_term term) {
    *completion = (struct ld_completion){.pool = pool, .term = term};
    ld_term wide = ld_replace_captured(pool, term, note_capture, completion);
    /* Where one capture must take a text and another must not, nearly every try would fail. */
    if (completion->seeks_valid && completion->seeks_invalid) {
        completion->capture_count = 0;
    }
    if (completion->capture_count == 0) {
        return wide;
    }
    completion->character = ld_capture_character(pool, completion->captures[0]->capture.type);
    ld_term other = ld_set_complement(pool, completion->character);
    completion->boundary =
        ld_term_or(pool, LD_TERM_EPSILON, ld_term_concat(pool, other, LD_TERM_ANYTHING));
    return outlined(pool, wide, false, NULL);
}

struct outcome {
    const struct ld_completion *completion;
    uint32_t takers; /* a bit for each capture */
};

static ld_term by_outcome(struct ld_pool *pool, const struct ld_term_node *node, bool is_negated,
                          void *context) {
    const struct outcome *outcome = context;
    uint32_t place = place_of(outcome->completion, node);
    bool takes =
        place < outcome->completion->capture_count ? outcome->takers >> place & 1 : is_negated;
    return takes ? ld_capture_widest(pool, node) : LD_TERM_EMPTY;
}

/* What the captures make of their texts with `count` more characters. */
struct reading {
    uint32_t takers;
    ld_term outline;
};

/* Several captures mostly read one text, and differ only in what they take. */
static bool shares_outline(struct ld_capture a, struct ld_capture b) {
    return a.type->outline == b.type->outline && a.size == b.size &&
           memcmp(a.text, b.text, a.size) == 0;
}

static struct reading read_added(const struct ld_completion *completion, uint32_t count) {
    struct ld_pool *pool = completion->pool;
    struct reading reading = {.outline = LD_TERM_EMPTY};
    uint8_t bytes[2 * LD_LONGEST_CAPTURE];
    ld_term outline = LD_TERM_EMPTY;
    for (uint32_t i = 0; i < completion->capture_count; i++) {
        struct ld_capture capture = completion->captures[i]->capture;
        struct ld_bytes text = {bytes, capture.size + count};
        if (i == 0 || !shares_outline(capture, completion->captures[i - 1]->capture)) {
            memcpy(bytes, capture.text, capture.size);
            memcpy(bytes + capture.size, completion->added, count);
            outline = text.size > capture.type->longest ? LD_TERM_EMPTY
                                                        : capture.type->outline(pool, text);
            reading.outline = ld_term_or(pool, reading.outline, outline);
        }
        bool takes = count > 0 && ld_term_is_nullable(pool, outline) &&
                     capture.type->follow(pool, text) != LD_TERM_EMPTY;
        reading.takers |= (uint32_t)takes << i;
    }
    return reading;
}

/* ---- The search ---- */

static bool has_length(struct ld_completion *completion, ld_term term,
                       struct ld_bounded_term like) {
    like.term = term;
    struct ld_known_length *known =
        &completion->lengths[(term * 7 + like.max) % LD_COUNT_OF(completion->lengths)];
    if (memcmp(&known->strings, &like, sizeof like) != 0) {
        *known = (struct ld_known_length){
            like, ld_term_has_length(completion->pool, term, like.min, like.max)};
    }
    return known->exists;
}

static void spend(struct ld_completion *completion, uint32_t tries) {
    completion->tries_left -= (uint32_t)ld_lesser(tries, completion->tries_left);
}

/* Whether the text can end here. The lengths are finite and fall with each character, so the
 * searches that this may lead to come to an end. */
static bool can_exit(struct ld_completion *completion, uint32_t count, uint32_t takers,
                     struct ld_bounded_term wide) {
    struct ld_pool *pool = completion->pool;
    ld_term ending = ld_term_and(pool, wide.term, completion->boundary);
    if (!has_length(completion, ending, wide)) {
        return false;
    }
    if (completion->outcomes[takers] == 0) {
        completion->outcomes[takers] =
            1 + ld_replace_captured(pool, completion->term, by_outcome,
                                    &(struct outcome){completion, takers});
    }
    ld_term rest = completion->outcomes[takers] - 1;
    for (uint32_t i = 0; i < count; i++) {
        rest = ld_derive_cached(pool, rest, completion->added[i]);
    }
    rest = ld_term_and(pool, ld_term_and(pool, rest, completion->boundary),
                       ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, wide.min, wide.max));
    if (ld_term_is_empty(pool, rest)) {
        spend(completion, COST_OF_FAILED_EXIT);
        return false;
    }
    completion->witness = count + ld_node_of(pool, rest)->witness;
    return true;
}

/* It recurses once for each character. */
static bool search(struct ld_completion *completion, uint32_t count, struct ld_bounded_term wide) {
    struct ld_pool *pool = completion->pool;
    if (completion->tries_left == 0 || !ld_meter_work(pool->meter, 1) ||
        !has_length(completion, wide.term, wide)) {
        return false;
    }
    spend(completion, 1);
    struct reading reading = read_added(completion, count);
    if (completion->seeks_invalid) {
        reading.outline = ld_term_repeat(pool, completion->character, 0, LD_UNBOUNDED);
    }
    bool may_exit = reading.takers != 0 || (completion->seeks_invalid && count > 0);
    if (may_exit && can_exit(completion, count, reading.takers, wide)) {
        return true;
    }
    if (wide.max == 0 || count == LD_LONGEST_CAPTURE ||
        ld_node_of(pool, reading.outline)->shortest > wide.max) {
        return false;
    }
    ld_term hopeful =
        ld_term_and(pool, wide.term, ld_term_concat(pool, reading.outline, completion->boundary));
    if (!has_length(completion, hopeful, wide)) {
        return false;
    }
    struct ld_bounded_term next = {.min = wide.min - (wide.min > 0), .max = wide.max - 1};
    for (const char *each = completion->captures[0]->capture.type->characters; *each != '\0';
         each++) {
        uint8_t character = completion->added[count] = (uint8_t)*each;
        next.term = ld_term_step(pool, wide.term, character);
        bool repeats_small = character >= 'A' && character <= 'Z' &&
                             next.term == ld_term_step(pool, wide.term, character - 'A' + 'a');
        if (!repeats_small &&
            has_length(completion, ld_term_step(pool, hopeful, character), next) &&
            search(completion, count + 1, next)) {
            return true;
        }
    }
    return false;
}

bool ld_completion_exists(struct ld_completion *completion, uint32_t count,
                          struct ld_bounded_term wide) {
    if (completion->capture_count == 0) {
        return false;
    }
    uint32_t least = ld_term_distance(completion->pool, wide.term, wide.min);
    uint32_t most = (uint32_t)ld_lesser(wide.max, least + LD_COMPLETION_SLACK);
    most = (uint32_t)ld_lesser(most, ld_node_of(completion->pool, wide.term)->longest);
    completion->tries_left = LD_MOST_COMPLETIONS;
    for (wide.max = least; wide.max <= most && least < LD_FAR; wide.max++) {
        if (search(completion, count, wide)) {
            return true;
        }
    }
    return false;
}

bool ld_find_completion(struct ld_pool *pool, ld_term term, uint64_t *witness) {
    struct ld_completion completion;
    struct ld_bounded_term wide = {ld_completion_start(&completion, pool, term), 0, LD_UNBOUNDED};
    bool exists = ld_completion_exists(&completion, 0, ld_term_split_length(pool, wide));
    *witness = completion.witness;
    return exists && ld_meter_ok(pool->meter);
}
