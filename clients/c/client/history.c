#include "clients/c/client/history.h"

#include "clients/c/client/decode.h"

struct ld_packed_open {
    size_t references;
    bool pinned;
    uint8_t catalog_hash[LD_CATALOG_HASH_SIZE];
    size_t size;
    uint8_t bytes[];
};

bool ld_client_history_start(struct ld_client_history *history, const Logitd__V1__Open *open) {
    history->first_open =
        malloc(sizeof *history->first_open + logitd__v1__open__get_packed_size(open));
    if (history->first_open != NULL) {
        history->first_open->references = 1;
        history->first_open->pinned = false;
        history->first_open->size = logitd__v1__open__pack(open, history->first_open->bytes);
    }
    return history->first_open != NULL;
}

bool ld_client_history_copy(struct ld_client_history *copy,
                            const struct ld_client_history *history) {
    *copy = (struct ld_client_history){.first_open = history->first_open};
    copy->first_open->references++;
    if (!LD_ARRAY_APPEND(&copy->output, history->output.items, history->output.count) ||
        !LD_ARRAY_APPEND(&copy->checkpoints, history->checkpoints.items,
                         history->checkpoints.count)) {
        ld_client_history_free(copy);
        return false;
    }
    return true;
}

void ld_client_history_free(struct ld_client_history *history) {
    if (history->first_open != NULL && --history->first_open->references == 0) {
        free(history->first_open);
    }
    free(history->output.items);
    free(history->checkpoints.items);
    *history = (struct ld_client_history){0};
}

void ld_client_history_pin(struct ld_client_history *history,
                           const Logitd__V1__CatalogInfo *catalog) {
    if (catalog != NULL && catalog->hash.len == LD_CATALOG_HASH_SIZE) {
        history->first_open->pinned = true;
        memcpy(history->first_open->catalog_hash, catalog->hash.data, LD_CATALOG_HASH_SIZE);
    }
}

static void name_by_hash(struct ld_packed_open *first_open, Logitd__V1__Constraint *constraint) {
    if (first_open->pinned && constraint != NULL &&
        constraint->kind_case == LOGITD__V1__CONSTRAINT__KIND_CATALOG &&
        constraint->catalog->source_case == LOGITD__V1__CATALOG__SOURCE_NAME) {
        constraint->catalog->source_case = LOGITD__V1__CATALOG__SOURCE_HASH;
        constraint->catalog->hash =
            (ProtobufCBinaryData){LD_CATALOG_HASH_SIZE, first_open->catalog_hash};
    }
}

bool ld_client_history_edit(struct ld_client_history *history, struct ld_edit edit,
                            struct ld_error *error) {
    uint32_t length = (uint32_t)history->output.count;
    if (edit.tokens == NULL) {
        bool rewound =
            ld_checkpoints_rewind(&history->checkpoints, length - edit.rewind_count, error);
        history->output.count -= rewound ? edit.rewind_count : 0;
        return rewound;
    }
    if (!LD_ARRAY_APPEND(&history->output, edit.tokens->ids, edit.tokens->count)) {
        return ld_out_of_memory(error);
    }
    bool read = ld_checkpoints_read(&history->checkpoints, edit.checkpoint, length,
                                    (uint32_t)history->output.count, error);
    history->output.count = read ? history->output.count : length;
    return read;
}

/* All of them, so that the sequence can still be rewound to any length. */
static bool save_checkpoints(const ld_checkpoints *checkpoints, Logitd__V1__Open *open,
                             struct ld_arena *arena) {
    ld_buffer bytes = {0};
    struct ld_error unreported;
    bool written = true;
    for (size_t i = 0; written && i < checkpoints->count; i++) {
        written = ld_checkpoint_write(checkpoints->items[i], &bytes, &unreported);
    }
    open->checkpoint =
        (ProtobufCBinaryData){bytes.count, ld_arena_copy(arena, bytes.items, bytes.count, 1)};
    free(bytes.items);
    return written && open->checkpoint.data != NULL;
}

static bool save_beams(const struct ld_beam_history *beams, Logitd__V1__BeamSearch *search,
                       struct ld_arena *arena) {
    search->n_beams = beams->running.count;
    search->n_finished_scores = beams->finished.count;
    search->beams = LD_ARENA_NEW(arena, Logitd__V1__Beam *, search->n_beams);
    search->finished_scores = LD_ARENA_NEW(arena, double, search->n_finished_scores);
    Logitd__V1__Beam *saved = LD_ARENA_NEW(arena, Logitd__V1__Beam, search->n_beams);
    int32_t *tokens = LD_ARENA_NEW(arena, int32_t, search->n_beams * beams->length);
    if (!search->beams || !search->finished_scores || !saved || !tokens) {
        return false;
    }
    for (size_t i = 0; i < search->n_beams; i++) {
        search->beams[i] = &saved[i];
        logitd__v1__beam__init(&saved[i]);
        saved[i].score = beams->running.items[i].score;
        saved[i].tokens = tokens + i * beams->length;
        saved[i].n_tokens = beams->length;
        ld_beam_history_spell(beams, i, saved[i].tokens);
    }
    for (size_t i = 0; i < search->n_finished_scores; i++) {
        search->finished_scores[i] = beams->finished.items[i]->score;
    }
    return true;
}

Logitd__V1__Open *ld_client_history_open(const struct ld_client_history *history,
                                         const logitd_sequence *sequence, struct ld_arena *arena) {
    struct ld_bytes packed = {history->first_open->bytes, history->first_open->size};
    Logitd__V1__Open *open = ld_unpack_into(arena, &logitd__v1__open__descriptor, packed);
    if (open == NULL) {
        return NULL;
    }
    name_by_hash(history->first_open, open->constraint);
    open->parameters->seed = sequence->seed;
    open->output = history->output.items;
    open->n_output = history->output.count;
    bool saved = sequence->beams == NULL ? save_checkpoints(&history->checkpoints, open, arena)
                                         : save_beams(sequence->beams, open->beam_search, arena);
    return saved ? open : NULL;
}

const uint8_t *ld_client_history_catalog(const struct ld_client_history *history) {
    return history->first_open->pinned ? history->first_open->catalog_hash : NULL;
}
