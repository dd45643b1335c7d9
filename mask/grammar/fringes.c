/* Reads the vocabulary a terminal at a time instead of a byte at a time.
 *
 * A state's terminals each take some tokens whole, and leave a fringe of others unfinished. The
 * state after that terminal then reads the fringe in the same way. What a terminal does to a fringe
 * does not depend on the parse, so it is cached for all states and grammars, and a state that was
 * never seen costs some lookups and no walk. */
#include "mask/grammar/fringes.h"

#include "mask/grammar/merge.h"
#include "mask/grammar/schemas.h"
#include "mask/regex/reader.h"
#include "mask/tokens/nodes.h"

enum {
    MOST_WORK = 4 * 1000 * 1000,
    NEAREST_ANCESTORS = 2,
    /* A walk of this many through the parser costs less than the lookups of their terminals. */
    FEW_TOKENS = 96,
    LONG_WORD = 3, /* a shorter one is mostly a token */
    FEW_BRANCHES = 16,
};

struct fringe_task {
    const struct ld_fringe *fringe;
    uint32_t closure;
    uint32_t parent; /* the task that left the fringe; the first is its own */
};

struct reader {
    struct ld_chart *chart;
    struct ld_parser *parser;
    struct ld_mask_builder *builder;
    LD_ARRAY(struct fringe_task) tasks;
    struct ld_table by_hash;
};

/* Whether a task on the way here reads all of the same branches, and can take more of each. A
 * repeat that may end anywhere would otherwise start again in them as often as its count allows. */
static bool is_subsumed(const struct reader *reader, struct fringe_task task) {
    uint32_t index = task.parent;
    for (int i = 0; i < NEAREST_ANCESTORS && index > 0; i++) {
        struct fringe_task earlier = reader->tasks.items[index];
        if (task.fringe->count <= earlier.fringe->count &&
            ld_closure_includes(reader->chart, earlier.closure, task.closure) &&
            ld_fringe_includes(reader->builder, earlier.fringe, task.fringe)) {
            return true;
        }
        index = earlier.parent;
    }
    return false;
}

static void add_task(struct reader *reader, uint32_t parent, const struct ld_fringe *fringe,
                     uint32_t state) {
    struct fringe_task task = {fringe, ld_chart_close(reader->chart, state), parent};
    uint64_t hash = fringe->key.words[0] ^ ld_hash(&task.closure, sizeof task.closure);
    struct ld_probe probe = ld_table_probe(&reader->by_hash, hash);
    while (ld_table_next(&reader->by_hash, &probe)) {
        struct fringe_task known = reader->tasks.items[probe.value];
        if (known.closure == task.closure && ld_key_equal(known.fringe->key, fringe->key)) {
            return;
        }
    }
    if (is_subsumed(reader, task)) {
        return;
    }
    ld_meter_allocated(reader->chart->pool->meter,
                       LD_ARRAY_PUSH(&reader->tasks, task) &&
                           ld_table_insert(&reader->by_hash, hash, reader->tasks.count - 1));
}

static bool can_enter(struct ld_pool *pool, ld_term term, const struct ld_fringe *fringe) {
    struct ld_byte_set bytes = {0};
    ld_term_next_bytes(pool, term, bytes.bits);
    uint32_t shared = 0;
    for (size_t i = 0; i < LD_COUNT_OF(bytes.bits); i++) {
        shared |= bytes.bits[i] & fringe->bytes.bits[i];
    }
    return shared != 0;
}

/* Adds the tokens that start the word, from the node of its first byte down. False if some hold all
 * of it. */
static bool add_starts(struct reader *reader, uint32_t node, struct ld_bytes word) {
    const struct ld_trie *trie = ld_mask_all(reader->builder);
    for (size_t i = 1; i < word.size && node != LD_TRIE_ROOT; i++) {
        ld_meter_work(reader->chart->pool->meter, 1);
        ld_mask_add_node(reader->builder, trie, node);
        node = ld_trie_child(trie, node, word.data[i]);
    }
    return node == LD_TRIE_ROOT;
}

/* True if the term starts with a word that no token gets through, as the name of a tool is. It then
 * needs neither a term for each of its bytes nor a place in the cache. */
static bool read_long_word(struct reader *reader, const struct ld_fringe *fringe, ld_term term) {
    struct ld_bytes word = ld_term_first_word(reader->chart->pool, term);
    if (word.size < LONG_WORD) {
        return false;
    }
    struct ld_fringe_span span = ld_fringe_starting_with(reader->builder, fringe, word.data[0]);
    bool is_read = span.end - span.first <= FEW_BRANCHES;
    for (uint32_t i = span.first; is_read && i < span.end; i++) {
        is_read = add_starts(reader, ld_fringe_node(fringe, i), word);
    }
    return is_read;
}

/* The items all wait for the same term. */
static void read_terminal(struct reader *reader, uint32_t task, const struct ld_item *items,
                          size_t count) {
    const struct ld_fringe *fringe = reader->tasks.items[task].fringe;
    struct ld_pool *pool = reader->chart->pool;
    if (!ld_meter_work(pool->meter, 1 + count / 4) || !can_enter(pool, items->label, fringe)) {
        return;
    }
    if (read_long_word(reader, fringe, items->label)) {
        return;
    }
    const struct ld_fringe *next = ld_term_advance(pool, items->label, fringe, reader->builder);
    if (next != NULL && next->token_count <= FEW_TOKENS && !reader->parser->is_ambiguous) {
        ld_mask_walk_fringe(reader->builder, next, &reader->parser->base,
                            ld_chart_after(reader->chart, items, count));
    } else if (next != NULL) {
        add_task(reader, task, next, ld_chart_after(reader->chart, items, count));
    }
}

/* The few tokens that enter a schema are walked. A set of tokens takes none by its bytes. */
static void read_embedded(struct reader *reader, uint32_t task, const struct ld_item *items,
                          size_t count) {
    struct ld_chart *chart = reader->chart;
    if (ld_embedding_of(&chart->embeddings, items->label)->schema == NULL) {
        return;
    }
    if (task == 0) {
        ld_parser_read_schema(reader->parser, items, count, reader->builder);
    } else if (ld_meter_allocated(chart->pool->meter,
                                  LD_ARRAY_APPEND(&chart->gathered, items, count))) {
        ld_mask_walk_fringe(reader->builder, reader->tasks.items[task].fringe,
                            &reader->parser->base,
                            ld_merge_items(chart, &chart->gathered, LD_LABELS_TERMS));
    }
}

bool ld_parser_read_fringes(struct ld_parser *parser, uint32_t state, size_t most_tasks,
                            struct ld_mask_builder *builder) {
    struct ld_chart *chart = &parser->chart;
    struct ld_meter *meter = chart->pool->meter;
    struct reader reader = {chart, parser, .builder = builder};
    struct ld_fringe all = ld_mask_first_fringe(builder);
    add_task(&reader, 0, &all, state);
    uint64_t work_limit = meter->work + MOST_WORK;
    bool affordable = true;
    for (uint32_t i = 0; affordable && i < reader.tasks.count; i++) {
        struct ld_item_set set = ld_item_sets_get(&chart->sets, reader.tasks.items[i].closure);
        for (uint32_t start = 0, end; affordable && start < set.count; start = end) {
            end = ld_item_set_run_end(set, start);
            (ld_label_is_term(set.items[start].label) ? read_terminal : read_embedded)(
                &reader, i, set.items + start, end - start);
            affordable = reader.tasks.count <= most_tasks && meter->work <= work_limit;
        }
    }
    free(reader.tasks.items);
    ld_table_free(&reader.by_hash);
    return affordable;
}
