/* Literals, alone or by the thousand. The words are sorted once. Those that share a start are then
 * neighbours, so a derivative is a narrower slice of the same array: a trie that is never built. */
#include "base/utf8.h"
#include "mask/regex/node.h"

/* Up to this size, what is left of one word is known by its text, so that words which end alike
 * share states. Hashing the rest of a long word at each character would be quadratic. */
#define SHORT_WORD 64

static struct ld_bytes rest_of(const struct ld_words *words, uint32_t index) {
    const struct ld_word_text *word = &words->items[index];
    return (struct ld_bytes){word->data + words->read_size, word->size - words->read_size};
}

static uint32_t first_character(struct ld_bytes text) {
    return text.data[0] < LD_FIRST_WIDE ? text.data[0]
                                        : ld_utf8_decode(text.data, text.size).character;
}

/* The words have no character that `whole` lacks. */
static ld_term add_words(struct ld_pool *pool, struct ld_term_hash hash, struct ld_words words,
                         const struct ld_term_node *whole) {
    struct ld_term_node node = {.hash = hash,
                                .alphabet = whole->alphabet,
                                .has_wide = whole->has_wide,
                                .kind = LD_KIND_WORDS,
                                .words = words,
                                .shortest = LD_INFINITE_LENGTH,
                                .plain = true};
    for (uint32_t i = 0; i < words.count; i++) {
        uint32_t length = words.items[i].length - words.read_length;
        node.shortest = ld_lesser(node.shortest, length);
        node.longest = ld_greater(node.longest, length);
        if (length == 0) {
            node.nullable = true;
        } else if (rest_of(&words, i).data[0] < LD_FIRST_WIDE) {
            node.first |= ld_ascii_of(rest_of(&words, i).data[0]);
        } else {
            node.first_wide = true;
        }
    }
    node.stride = ld_greater(node.longest - node.shortest, 1);
    node.farthest = node.longest;
    ld_meter_work(pool->meter, words.count / 8);
    return ld_pool_add(pool, &node);
}

static struct ld_term_hash hash_word(struct ld_pool *pool, struct ld_term_hash earlier,
                                     struct ld_bytes text) {
    struct ld_term_hash content = ld_pool_hash(pool, text.data, text.size);
    return ld_recipe_hash(pool,
                          (struct ld_recipe){.kind = LD_KIND_WORDS, .parts = {earlier, content}});
}

/* The texts are valid, sorted and distinct, and there is at least one. */
static ld_term words_of(struct ld_pool *pool, const struct ld_bytes *texts, size_t count) {
    struct ld_term_hash hash = {0};
    for (size_t i = 0; i < count; i++) {
        hash = hash_word(pool, hash, texts[i]);
    }
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    struct ld_word_text *items = ld_pool_keep(pool, NULL, count, sizeof *items);
    for (size_t i = 0; items != NULL && i < count; i++) {
        items[i] =
            (struct ld_word_text){ld_pool_keep(pool, texts[i].data, texts[i].size, 1),
                                  (uint32_t)texts[i].size, (uint32_t)ld_utf8_length(texts[i])};
    }
    if (items == NULL || !ld_meter_ok(pool->meter)) {
        return LD_TERM_EMPTY;
    }
    struct ld_term_node whole = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < texts[i].size; at++) {
            uint8_t byte = texts[i].data[at];
            whole.alphabet |= byte < LD_FIRST_WIDE ? ld_ascii_of(byte) : 0;
            whole.has_wide |= byte >= LD_FIRST_WIDE;
        }
    }
    return add_words(pool, hash, (struct ld_words){items, .count = (uint32_t)count}, &whole);
}

static bool is_valid(struct ld_pool *pool, struct ld_bytes text) {
    if (text.size > UINT32_MAX) {
        return LD_METER_FAIL(pool->meter, LD_LIMIT_EXCEEDED, "a literal must be under 4 GiB");
    }
    return ld_meter_work(pool->meter, 1 + text.size / 16) &&
           ld_utf8_valid_prefix(text) == text.size;
}

ld_term ld_term_literal(struct ld_pool *pool, struct ld_bytes text) {
    if (text.size == 0) {
        return LD_TERM_EPSILON;
    }
    if (!is_valid(pool, text)) {
        return LD_TERM_EMPTY;
    }
    struct ld_utf8 first = ld_utf8_decode(text.data, text.size);
    if (first.size == text.size) {
        return ld_term_character(pool, first.character);
    }
    return words_of(pool, &text, 1);
}

static int compare_texts(const void *a, const void *b) {
    return ld_bytes_compare(*(const struct ld_bytes *)a, *(const struct ld_bytes *)b);
}

ld_term ld_term_literals(struct ld_pool *pool, const struct ld_bytes *texts, size_t count) {
    struct ld_bytes *sorted = calloc(count + 1, sizeof *sorted);
    if (sorted == NULL) {
        ld_meter_allocated(pool->meter, false);
        return LD_TERM_EMPTY;
    }
    size_t valid = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_valid(pool, texts[i])) {
            sorted[valid++] = texts[i].size == 0 ? ld_bytes_of("") : texts[i];
        }
    }
    qsort(sorted, valid, sizeof *sorted, compare_texts);
    size_t distinct = 0;
    for (size_t i = 0; i < valid; i++) {
        if (distinct == 0 || !ld_bytes_equal(sorted[distinct - 1], sorted[i])) {
            sorted[distinct++] = sorted[i];
        }
    }
    ld_term term = distinct == 0   ? LD_TERM_EMPTY
                   : distinct == 1 ? ld_term_literal(pool, sorted[0])
                                   : words_of(pool, sorted, distinct);
    free(sorted);
    return term;
}

void ld_merge_words(struct ld_pool *pool, size_t mark) {
    struct ld_store *store = ld_store_of(pool);
    LD_ARRAY(struct ld_bytes) texts = {0};
    size_t kept = mark;
    for (size_t i = mark; i < store->stack.count; i++) {
        const struct ld_term_node *node = ld_node_of(pool, store->stack.items[i]);
        if (node->kind == LD_KIND_WORDS && node->words.count == 1) {
            ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&texts, rest_of(&node->words, 0)));
        } else {
            store->stack.items[kept++] = store->stack.items[i];
        }
    }
    store->stack.count = kept;
    if (texts.count > 0) {
        ld_stack_push(pool, ld_term_literals(pool, texts.items, texts.count));
    }
    free(texts.items);
}

/* How many words have ended, or go on with a character below this one. */
static uint32_t count_below(const struct ld_words *words, uint32_t character) {
    uint32_t below = 0;
    for (uint32_t end = words->count; below < end;) {
        uint32_t middle = (below + end) / 2;
        struct ld_bytes rest = rest_of(words, middle);
        if (rest.size == 0 || first_character(rest) < character) {
            below = middle + 1;
        } else {
            end = middle;
        }
    }
    return below;
}

/* Narrows `alike` to the characters between those of the words on each side of `index`. */
static void narrow_to_gap(const struct ld_words *words, uint32_t index, struct ld_range *alike) {
    if (index > 0 && rest_of(words, index - 1).size > 0) {
        alike->first =
            (uint32_t)ld_greater(alike->first, first_character(rest_of(words, index - 1)) + 1);
    }
    if (index < words->count) {
        alike->last = (uint32_t)ld_lesser(alike->last, first_character(rest_of(words, index)) - 1);
    }
}

ld_term ld_words_derive(struct ld_pool *pool, const struct ld_term_node *node, uint32_t character,
                        struct ld_range *alike) {
    const struct ld_words *words = &node->words;
    uint32_t start = count_below(words, character);
    uint32_t end = count_below(words, character + 1);
    if (start == end) {
        narrow_to_gap(words, start, alike);
        return LD_TERM_EMPTY;
    }
    *alike = (struct ld_range){character, character};
    uint8_t bytes[4];
    struct ld_words next = {words->items + start, end - start,
                            words->read_size + (uint32_t)ld_utf8_encode(character, bytes),
                            words->read_length + 1};
    struct ld_bytes rest = rest_of(&next, 0);
    if (next.count == 1 && rest.size == 0) {
        return LD_TERM_EPSILON;
    }
    struct ld_term_hash hash =
        next.count == 1 && rest.size <= SHORT_WORD
            ? hash_word(pool, (struct ld_term_hash){0}, rest)
            : ld_recipe_hash(pool, (struct ld_recipe){LD_KIND_WORDS, {1, character}, {node->hash}});
    ld_term known = ld_pool_find(pool, hash);
    return known != LD_TERM_EMPTY ? known : add_words(pool, hash, next, node);
}
