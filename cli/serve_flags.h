/* What the flags of logitd serve set. */
#pragma once

#include "cli/command.h"
#include "cli/vocabulary_flag.h"
#include "service/process/journal.h"
#include "service/server/server.h"

#define LD_MAX_NAMED_VOCABULARIES 256
/* A size that no flag gave, and that the budget decides. */
#define LD_UNSET_SIZE UINT64_MAX

struct ld_serve_settings {
    struct ld_server_settings server;
    uint64_t memory;
    uint64_t max_message_size;
    uint64_t shared_memory;
    bool allow_unauthenticated;
    bool log_json;
    enum ld_level log_level;
    struct ld_vocabulary_flag vocabularies[LD_MAX_NAMED_VOCABULARIES];
    size_t vocabulary_count;
    struct ld_arena arena;
};

extern const struct ld_flag ld_serve_flags[];
