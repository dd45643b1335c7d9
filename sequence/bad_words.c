/* Words are sorted by their last token but one, so a step looks only at the words of one token and
 * at those which the history's last token leads into. */
#include "sequence/bad_words.h"

#include <stdlib.h>

#include "base/bitset.h"
#include "sequence/limits.h"

#define NO_TRIGGER UINT32_MAX

static bool copy_word(struct ld_bad_word *copy, struct ld_token_list word,
                      const struct ld_vocabulary *vocabulary, struct ld_arena *arena,
                      struct ld_error *error) {
    if (word.count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the word is empty; give it at least one token");
    }
    if (!ld_tokens_check(word, LD_MAX_BAD_WORD_LENGTH, "the word", vocabulary, error)) {
        return false;
    }
    size_t last = word.count - 1;
    *copy = (struct ld_bad_word){
        .trigger = last == 0 ? NO_TRIGGER : word.ids[last - 1],
        .banned = word.ids[last],
        .prefix = {ld_arena_copy(arena, word.ids, last, sizeof *word.ids), last},
    };
    return copy->prefix.ids != NULL || ld_out_of_memory(error);
}

bool ld_bad_words_build(struct ld_bad_words *bad_words, const struct ld_token_list *words,
                        size_t count, const struct ld_vocabulary *vocabulary,
                        struct ld_arena *arena, struct ld_error *error) {
    if (count > LD_MAX_BAD_WORDS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "bad_words_ids has %zu words; the limit is %u",
                       count, LD_MAX_BAD_WORDS);
    }
    struct ld_bad_word *copies = LD_ARENA_NEW(arena, struct ld_bad_word, count);
    if (copies == NULL) {
        return ld_out_of_memory(error);
    }
    size_t context = 0;
    for (size_t i = 0; i < count; i++) {
        if (!copy_word(&copies[i], words[i], vocabulary, arena, error)) {
            ld_error_prefix(error, "bad_words_ids[%zu]", i);
            return false;
        }
        context = copies[i].prefix.count > context ? copies[i].prefix.count : context;
    }
    qsort(copies, count, sizeof *copies, ld_tokens_compare);
    *bad_words = (struct ld_bad_words){copies, count, context};
    return true;
}

static size_t first_with(const struct ld_bad_words *bad_words, uint32_t trigger) {
    size_t low = 0;
    size_t high = bad_words->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bad_words->words[middle].trigger < trigger) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool ends_with(struct ld_token_list history, struct ld_token_list ending) {
    return ending.count == 0 || (ending.count <= history.count &&
                                 memcmp(history.ids + history.count - ending.count, ending.ids,
                                        ending.count * sizeof *ending.ids) == 0);
}

static void remove_triggered(const struct ld_bad_words *bad_words, uint32_t trigger,
                             struct ld_token_list history, uint32_t *bits) {
    for (size_t i = first_with(bad_words, trigger);
         i < bad_words->count && bad_words->words[i].trigger == trigger; i++) {
        if (ends_with(history, bad_words->words[i].prefix)) {
            ld_bitset_remove(bits, bad_words->words[i].banned);
        }
    }
}

void ld_bad_words_remove(const struct ld_bad_words *bad_words, struct ld_token_list history,
                         uint32_t *bits) {
    remove_triggered(bad_words, NO_TRIGGER, history, bits);
    if (history.count > 0) {
        remove_triggered(bad_words, history.ids[history.count - 1], history, bits);
    }
}
