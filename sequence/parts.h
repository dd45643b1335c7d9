/* The parts of a sequence's rules that can be large, interned by content: the sequences of one
 * account that ask for an equal part get the same one, and the account pays for it once.
 *
 * A client rebuilds a request's eight samples as eight opens, each with the same allow list. The
 * first builds the list, and the other seven find it by the key of what they sent. */
#pragma once

#include "base/search.h"
#include "mask/catalog/selection.h"
#include "sampling/parameters.h"
#include "sequence/account.h"
#include "sequence/bad_words.h"

enum ld_rule_part_kind {
    LD_RULE_VOCABULARY,
    LD_RULE_BIASES,
    LD_RULE_BREAKERS,
    LD_RULE_ALLOW_LIST,
    LD_RULE_END_TOKENS,
    LD_RULE_SELECTION,
    LD_RULE_STOP_STRINGS,
    LD_RULE_BAD_WORDS,
    LD_RULE_BANNED_STRINGS,
    LD_RULE_CONSTRAINT,
    LD_RULE_PART_KINDS,
};

/* Each kind sets the members that it needs, and the part owns them. Once shared it never changes.
 */
struct ld_rule_part {
    struct ld_entry entry;
    struct ld_arena arena;
    size_t other_memory; /* what it holds, or keeps alive, outside its arena and its search */
    struct ld_vocabulary *vocabulary;
    const struct ld_bias *biases;
    struct ld_token_list tokens;
    struct ld_token_list stop_tokens;
    struct ld_selection selection;
    struct ld_search *search;
    struct ld_bad_words bad_words;
};

/* All three return a reference, or NULL. `account` may be NULL, and then nothing is shared. */
struct ld_rule_part *ld_rule_part_find(struct ld_account *account, struct ld_key key);
struct ld_rule_part *ld_rule_part_new(void);
/* Takes a new part that has been filled in. The result may be an equal one that came first. */
struct ld_rule_part *ld_rule_part_share(struct ld_account *account, struct ld_key key,
                                        struct ld_rule_part *part);

/* Takes NULL too. */
void ld_rule_part_release(struct ld_rule_part *part);
