/* Finds a wide class of characters of which a term takes every run, so that a mask can have the
 * tokens made of that class without stepping through them. */
#include "base/utf8.h"
#include "mask/regex/node.h"

/* Most tokens are words. With fewer letters than this, stepping through them all is quick. */
#define FEWEST_LETTERS 16
/* A long run can lead to states that are costly and that no token reaches. */
#define MOST_WORK 1000

struct class {
    ld_ascii ascii;
    bool wide; /* all other characters but spaces */
};

static unsigned count_members(ld_ascii set) {
    return (unsigned)(__builtin_popcountll((uint64_t)set) +
                      __builtin_popcountll((uint64_t)(set >> 64)));
}

unsigned ld_class_worth(ld_ascii ascii, bool wide) {
    unsigned lower = count_members(ascii & ld_ascii_range('a', 'z'));
    unsigned upper = count_members(ascii & ld_ascii_range('A', 'Z'));
    return lower + upper < FEWEST_LETTERS ? 0 : 4 * lower + count_members(ascii) + wide;
}

static unsigned worth(struct class class) {
    return ld_class_worth(class.ascii, class.wide);
}

uint32_t ld_count_wide(uint32_t first, uint32_t last) {
    if (last < LD_FIRST_WIDE) {
        return 0;
    }
    return last + 1 - (uint32_t)ld_greater(first, LD_FIRST_WIDE) -
           ld_count_wide_spaces(first, last);
}

static struct class class_of_set(const struct ld_term_node *set) {
    uint32_t wide = 0;
    for (uint32_t i = 0; i < set->set.count; i++) {
        wide += ld_count_wide(set->set.ranges[i].first, set->set.ranges[i].last);
    }
    return (struct class){set->first, wide == LD_WIDE_CHARACTERS};
}

/* The length of a match of the term, if that is still one with any text before and after it. */
static uint64_t length_of_content(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    uint64_t length = LD_INFINITE_LENGTH;
    for (uint32_t i = 0; node->kind == LD_KIND_OR && i < node->list.count; i++) {
        length = ld_lesser(length, length_of_content(pool, node->list.items[i]));
    }
    if (node->kind == LD_KIND_CONCAT && node->plain && node->head == LD_TERM_ANYTHING) {
        while (ld_node_of(pool, term)->kind == LD_KIND_CONCAT && ld_meter_work(pool->meter, 1)) {
            term = ld_node_of(pool, term)->tail;
        }
        length = term == LD_TERM_ANYTHING ? node->shortest : length;
    }
    return length;
}

uint64_t ld_length_of_contents(struct ld_pool *pool, const struct ld_term_node *intersection) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < intersection->list.count && sum < LD_INFINITE_LENGTH; i++) {
        sum += length_of_content(pool, intersection->list.items[i]);
    }
    return ld_lesser(sum, LD_INFINITE_LENGTH);
}

/* Whether any text can go on to one that does not match. */
static bool can_always_fail(const struct ld_term_node *node) {
    return node->longest != LD_INFINITE_LENGTH || node->alphabet != LD_ALL_ASCII || !node->has_wide;
}

/* The best set that the term plainly starts with any number of, whatever else it may do. */
static struct class leading_loop(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    struct class best = {0};
    if ((node->kind == LD_KIND_AND && ld_length_of_contents(pool, node) != LD_INFINITE_LENGTH) ||
        (node->kind == LD_KIND_NOT && can_always_fail(ld_node_of(pool, node->inner)))) {
        return (struct class){LD_ALL_ASCII, true};
    }
    if (node->kind == LD_KIND_OR) {
        for (uint32_t i = 0; i < node->list.count; i++) {
            struct class other = leading_loop(pool, node->list.items[i]);
            best = worth(other) > worth(best) ? other : best;
        }
        return best;
    }
    const struct ld_term_node *head =
        node->kind == LD_KIND_CONCAT ? ld_node_of(pool, node->head) : node;
    if (head->kind == LD_KIND_REPEAT && head->repeat.max == LD_UNBOUNDED &&
        ld_term_is_set(pool, head->repeat.term) && !ld_term_is_empty(pool, term)) {
        return class_of_set(ld_node_of(pool, head->repeat.term));
    }
    return best;
}

/* The part of a class that leads to `next`. */
static struct class leading_to(struct ld_edges edges, ld_term next, struct class class) {
    ld_ascii ascii = 0;
    uint32_t wide = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        if (edges.items[i].next == next) {
            ascii |= ld_ascii_range(edges.items[i].first, edges.items[i].last);
            wide += ld_count_wide(edges.items[i].first, edges.items[i].last);
        }
    }
    return (struct class){class.ascii & ascii, class.wide && wide == LD_WIDE_CHARACTERS};
}

/* Narrows a class to its best part that leads to one state, and returns that state. */
static ld_term follow(struct ld_edges edges, struct class *class) {
    struct class best = {0};
    ld_term next = LD_TERM_EMPTY;
    for (uint32_t i = 0; i < edges.count && edges.items[i].first <= 'z'; i++) {
        if (edges.items[i].last >= 'A' && edges.items[i].next != next) {
            struct class part = leading_to(edges, edges.items[i].next, *class);
            if (worth(part) > worth(best)) {
                best = part;
                next = edges.items[i].next;
            }
        }
    }
    *class = best;
    return next;
}

/* The part of a class that leads nowhere. */
static struct class refused_by(struct ld_edges edges, struct class class) {
    for (uint32_t i = 0; i < edges.count; i++) {
        class.ascii &= ~ld_ascii_range(edges.items[i].first, edges.items[i].last);
        class.wide &= edges.items[i].last < LD_FIRST_WIDE;
    }
    return class;
}

/* Follows the states that the widest class leads through, to a cycle or to where it is refused. */
static struct class follow_run(struct ld_pool *pool, ld_term term, uint32_t horizon,
                               struct ld_term_run *run) {
    struct class class = {LD_ALL_ASCII, true};
    uint64_t work_limit = pool->meter->work + MOST_WORK;
    for (uint32_t length = 0; length < horizon && worth(class) > 0; length++) {
        if (pool->meter->work > work_limit || ld_term_has_captured(pool, term)) {
            run->most = length;
            break;
        }
        struct ld_edges edges = ld_term_edges(pool, term);
        struct class refused = refused_by(edges, class);
        ld_term next = follow(edges, &class);
        if (length > 0 && worth(refused) > worth(class)) {
            run->most = length;
            run->ends = true;
            return refused;
        }
        if (next == term) {
            run->loops = true;
            break;
        }
        term = next;
    }
    return class;
}

bool ld_term_find_run(struct ld_pool *pool, ld_term state, uint32_t horizon,
                      struct ld_term_run *run) {
    if (worth((struct class){ld_node_of(pool, state)->first, false}) == 0) {
        return false;
    }
    *run = (struct ld_term_run){.most = LD_UNBOUNDED, .loops = true};
    struct class class = leading_loop(pool, state);
    if (worth(class) == 0 || class.ascii != ld_node_of(pool, state)->first) {
        struct ld_term_run bounded = {.most = LD_UNBOUNDED};
        struct class followed = follow_run(pool, state, horizon, &bounded);
        if (worth(followed) > worth(class)) {
            class = followed;
            *run = bounded;
        }
    }
    for (size_t word = 0; word < LD_COUNT_OF(run->ascii); word++) {
        run->ascii[word] = (uint32_t)(class.ascii >> (32 * word));
    }
    run->non_ascii = class.wide;
    return worth(class) > 0 && ld_meter_ok(pool->meter);
}
