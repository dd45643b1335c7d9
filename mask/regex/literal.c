/* Reads off a term's structure the literal text that it plainly is, or ends with. */
#include "mask/regex/node.h"

static bool words_end_alike(struct ld_words words, uint32_t *character) {
    *character = words.items[0].data[words.items[0].size - 1];
    bool alike = *character < LD_FIRST_WIDE;
    for (uint32_t i = 1; alike && i < words.count; i++) {
        alike = words.items[i].data[words.items[i].size - 1] == *character;
    }
    return alike;
}

static bool operands_end_alike(const struct ld_pool *pool, const struct ld_term_node *node,
                               uint32_t *character) {
    for (uint32_t i = 0; i < node->list.count; i++) {
        uint32_t own = 0;
        bool is_one = ld_term_only_last(pool, node->list.items[i], &own);
        if (node->kind == LD_KIND_OR && (!is_one || (i > 0 && own != *character))) {
            return false;
        }
        if (is_one) {
            *character = own;
        }
        if (is_one && node->kind == LD_KIND_AND) {
            return true;
        }
    }
    return node->kind == LD_KIND_OR;
}

bool ld_term_only_last(const struct ld_pool *pool, ld_term term, uint32_t *character) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    while (node->kind == LD_KIND_CONCAT) {
        node = ld_node_of(pool, node->tail);
    }
    if (node->nullable || !ld_meter_work(pool->meter, 1)) {
        return false;
    }
    switch (node->kind) {
    case LD_KIND_SET:
        *character = node->set.ranges[0].first;
        return node->set.count == 1 && node->set.ranges[0].last == *character;
    case LD_KIND_WORDS:
        return words_end_alike(node->words, character);
    case LD_KIND_OR:
    case LD_KIND_AND:
        return operands_end_alike(pool, node, character);
    default:
        return false;
    }
}

struct ld_bytes ld_term_first_word(const struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    node = node->kind == LD_KIND_CONCAT ? ld_node_of(pool, node->head) : node;
    if (node->kind != LD_KIND_WORDS || node->words.count != 1) {
        return (struct ld_bytes){0};
    }
    return (struct ld_bytes){node->words.items->data + node->words.read_size,
                             node->words.items->size - node->words.read_size};
}
