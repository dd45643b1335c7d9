#include "service/wire/decode_beams.h"

#include "service/wire/decode_open.h"
#include "service/wire/unpack.h"

static enum ld_early_stopping decode_early_stopping(Logitd__V1__EarlyStopping early_stopping) {
    switch (early_stopping) {
    case LOGITD__V1__EARLY_STOPPING__EARLY_STOPPING_AT_ONCE:
        return LD_STOP_AT_ONCE;
    case LOGITD__V1__EARLY_STOPPING__EARLY_STOPPING_NEVER:
        return LD_STOP_NEVER;
    default:
        return LD_STOP_UNLIKELY;
    }
}

const struct ld_beam_options *ld_decode_beam_search(const Logitd__V1__BeamSearch *search,
                                                    struct ld_arena *arena,
                                                    struct ld_error *error) {
    struct ld_beam_options *options = LD_ARENA_NEW(arena, struct ld_beam_options, 1);
    struct ld_saved_beam *saved = LD_ARENA_NEW(arena, struct ld_saved_beam, search->n_beams);
    if (options == NULL || saved == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < search->n_beams; i++) {
        const Logitd__V1__Beam *beam = search->beams[i];
        saved[i] =
            (struct ld_saved_beam){ld_decode_tokens(beam->tokens, beam->n_tokens), beam->score};
    }
    *options = (struct ld_beam_options){
        .settings =
            {
                .width = search->width,
                .length_penalty =
                    search->length_penalty_option_case == 0 ? 1 : search->length_penalty,
                .normalise_after_mask =
                    search->normalise == LOGITD__V1__NORMALISE__NORMALISE_AFTER_MASK,
                .early_stopping = decode_early_stopping(search->early_stopping),
            },
        .saved = saved,
        .saved_count = search->n_beams,
        .finished_scores = search->finished_scores,
        .finished_count = search->n_finished_scores,
    };
    return options;
}
