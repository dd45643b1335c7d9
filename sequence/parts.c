#include "sequence/parts.h"

static void destroy(void *object) {
    struct ld_rule_part *part = object;
    ld_vocabulary_release(part->vocabulary);
    ld_selection_free(&part->selection);
    ld_search_free(part->search);
    ld_arena_free(&part->arena);
    free(part);
}

struct ld_rule_part *ld_rule_part_find(struct ld_account *account, struct ld_key key) {
    return account == NULL ? NULL : ld_cache_find(&account->parts, key);
}

struct ld_rule_part *ld_rule_part_new(void) {
    return calloc(1, sizeof(struct ld_rule_part));
}

struct ld_rule_part *ld_rule_part_share(struct ld_account *account, struct ld_key key,
                                        struct ld_rule_part *part) {
    if (account == NULL) {
        return part;
    }
    part->entry.key = key;
    part->entry.destroy = destroy;
    part->entry.size = sizeof *part + part->arena.size + part->other_memory +
                       (part->search == NULL ? 0 : ld_search_memory(part->search));
    return ld_cache_add(&account->parts, &part->entry);
}

void ld_rule_part_release(struct ld_rule_part *part) {
    if (part != NULL && part->entry.cache != NULL) {
        ld_entry_release(&part->entry);
    } else if (part != NULL) {
        destroy(part);
    }
}
