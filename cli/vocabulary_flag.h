/* The value of --vocabulary: NAME=PATH[,eos=IDS][,special=IDS][,size=N], where IDS are ids and
 * ranges such as 5-9, joined by "+". */
#pragma once

#include "base/arena.h"
#include "mask/vocabulary/vocabulary.h"

struct ld_vocabulary_flag {
    const char *name;
    const char *path;
    struct ld_vocabulary_options options;
};

/* The result lies in the arena. */
bool ld_vocabulary_flag_parse(const char *value, struct ld_arena *arena,
                              struct ld_vocabulary_flag *flag, struct ld_error *error);
/* The same without the name and its "=". */
bool ld_vocabulary_source_parse(const char *value, struct ld_arena *arena,
                                struct ld_vocabulary_flag *flag, struct ld_error *error);
