#include "clients/c/client/scout.h"

#include <signal.h>
#include <xxhash.h>

static void *look(void *context) {
    struct ld_scout *scout = context;
    struct ld_error unreported;
    bool resolved = ld_replicas_resolve(&scout->replicas, scout->addresses, &unreported);
    for (size_t i = 0; resolved && i < scout->replicas.count && !scout->cancelled; i++) {
        scout->found.replica = scout->replicas.items[i];
        if (scout->found.replica.rank == scout->current_rank ||
            ld_connection_open(&scout->found, scout->options, scout->options->patience,
                               &scout->cancelled, &unreported)) {
            break;
        }
    }
    scout->back = true;
    return NULL;
}

/* From a half to one and a half periods, so that a fleet's clients do not all move at once. */
static void schedule(struct ld_scout *scout) {
    scout->looks++;
    uint64_t bits = XXH3_64bits_withSeed(&scout->looks, sizeof scout->looks, scout->addresses->key);
    scout->due_at = ld_link_now() + scout->options->rebalance * (0.5 + (double)bits * 0x1p-64);
}

/* The thread takes none of the program's signals. */
static void set_out(struct ld_scout *scout, const struct ld_replica *current) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    scout->current_rank = current->rank;
    scout->back = false;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    scout->away = pthread_create(&scout->thread, NULL, look, scout) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool report(struct ld_scout *scout, const struct ld_replica *current,
                   struct ld_connection *better) {
    pthread_join(scout->thread, NULL);
    scout->away = false;
    if (scout->current_rank != current->rank) {
        ld_connection_close(&scout->found);
    }
    *better = scout->found;
    scout->found.link = NULL;
    return better->link != NULL;
}

bool ld_scout_poll(struct ld_scout *scout, const struct ld_replica *current,
                   struct ld_connection *better) {
    if (scout->away) {
        return scout->back && report(scout, current, better);
    }
    if (scout->options->rebalance > 0 && ld_link_now() >= scout->due_at) {
        if (scout->looks > 0) {
            set_out(scout, current);
        }
        schedule(scout);
    }
    return false;
}

void ld_scout_free(struct ld_scout *scout) {
    scout->cancelled = true;
    if (scout->away) {
        pthread_join(scout->thread, NULL);
    }
    ld_connection_close(&scout->found);
    free(scout->replicas.items);
}
