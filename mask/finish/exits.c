#include "mask/finish/exits.h"

#include "base/utf8.h"
#include "mask/tokens/nodes.h"

static void destroy(void *object) {
    struct ld_exits *exits = object;
    ld_trie_free(&exits->trie);
    free(exits->broken.items);
    free(exits);
}

/* Says whether the token ends inside a character, after it has dropped the start that loops. */
static bool skip_loop(struct ld_spelling *token, const struct ld_trie_summary *summary,
                      struct ld_loop loop) {
    while (token->size > 0 && (summary->of_byte[token->data[0]] & loop.classes) != 0) {
        uint32_t size = 1;
        if (token->data[0] > INT8_MAX && loop.unfinished > 0) {
            struct ld_utf8 next = ld_utf8_decode(token->data, token->size);
            if (next.status != LD_UTF8_WHOLE) {
                return next.size == token->size && (loop.classes & LD_CLASS_BROKEN) != 0;
            }
            if ((loop.classes & LD_CLASS_WIDE_SPACE) == 0 &&
                ld_count_wide_spaces(next.character, next.character) > 0) {
                return false;
            }
            size = next.size;
        }
        token->data += size;
        token->size -= size;
    }
    return false;
}

static bool fill(struct ld_exits *exits, const struct ld_index *index,
                 const struct ld_trie_summary *summary, struct ld_loop loop,
                 struct ld_meter *meter) {
    ld_spellings rests = {0};
    bool listed = true;
    for (uint32_t id = 0; id < index->size && listed; id++) {
        struct ld_spelling token = ld_index_spelling(index, id);
        if (index->roles[id] == LD_ROLE_TEXT) {
            listed = skip_loop(&token, summary, loop)
                         ? LD_ARRAY_PUSH(&exits->broken, id)
                         : token.size == 0 || LD_ARRAY_PUSH(&rests, token);
        }
    }
    bool built = ld_meter_allocated(meter, listed && LD_ARRAY_RESERVE(&rests, 1)) &&
                 ld_trie_build(&exits->trie, rests.items, rests.count, meter);
    free(rests.items);
    return built;
}

struct ld_exits *ld_exits_get(const struct ld_index *index, const struct ld_trie_summary *summary,
                              struct ld_loop loop, struct ld_meter *meter) {
    struct ld_key key = ld_key_with_bytes(summary->entry.key, &loop, sizeof loop);
    struct ld_exits *exits = ld_cache_find(index->entry.cache, key);
    if (exits != NULL) {
        return exits;
    }
    /* The job is not charged, so that no limit depends on what the cache holds. */
    struct ld_meter own = {.job = meter->job, .work_limit = UINT64_MAX};
    exits = calloc(1, sizeof *exits);
    if (exits != NULL && fill(exits, index, summary, loop, &own)) {
        size_t size =
            sizeof *exits + exits->trie.memory + exits->broken.capacity * sizeof(uint32_t);
        exits->entry = (struct ld_entry){key, size, .destroy = destroy};
        exits = ld_cache_add(index->entry.cache, &exits->entry);
    } else if (exits != NULL) {
        free(exits->broken.items);
        free(exits);
        exits = NULL;
    }
    ld_meter_allocated(meter, exits != NULL);
    return exits;
}
