#include "clients/c/client/rebalance.h"

#include <xxhash.h>

#include "clients/c/client/buffers.h"
#include "clients/c/client/rebuild.h"
#include "clients/c/client/stream.h"
#include "mask/catalog/builder.h"

/* From a half to one and a half periods, so that a fleet's clients do not all move at once. */
static void schedule(struct ld_client *client) {
    struct ld_rebalancer *rebalancer = &client->rebalancer;
    uint64_t searches = ++rebalancer->searches;
    uint64_t bits = XXH3_64bits_withSeed(&searches, sizeof searches, client->addresses.key);
    rebalancer->due_at =
        ld_client_now(client) + client->options.rebalance * (0.5 + (double)bits * 0x1p-64);
}

/* Whether it has what the client could not bring along. */
static bool can_take(const struct ld_connection *connection, logitd_sequence *sequence) {
    const logitd_vocabulary *vocabulary = sequence->vocabulary;
    const uint8_t *catalog = ld_client_history_catalog(&ld_client_sequence_of(sequence)->history);
    bool brings_catalog =
        catalog == NULL || sequence->catalog == NULL ||
        (sequence->catalog->items != NULL &&
         ld_catalog_facts(sequence->catalog->items)->item_count <= LD_MAX_UPLOADED_ITEMS);
    return (vocabulary->tokens != NULL || ld_hashes_have(&connection->named, vocabulary->hash)) &&
           (brings_catalog || ld_hashes_have(&connection->named, catalog));
}

static bool is_better(const struct ld_client *client, const struct ld_connection *found) {
    bool better = found->link != NULL &&
                  client->rebalancer.dialer.current_rank == client->connection.replica.rank;
    logitd_sequence *each;
    LIST_FOREACH(each, &client->base.sequences, link) {
        better = better && can_take(found, each);
    }
    return better;
}

static void take_outcome(struct ld_client *client, struct ld_connection found) {
    if (!is_better(client, &found)) {
        ld_connection_close(&found);
        return;
    }
    /* Should the move fail, the client's list must have the new replica to mark it. */
    ld_replicas before = client->replicas;
    client->replicas = client->rebalancer.replicas;
    client->rebalancer.replicas = before;
    ld_stream_end(client);
    ld_move_start(client, found);
}

void ld_client_rebalance(struct ld_client *client) {
    struct ld_rebalancer *rebalancer = &client->rebalancer;
    struct ld_connection found;
    /* A move would cost every later step a copy of such buffers, which balance is not worth. */
    if (client->options.rebalance == 0 || !ld_client_is_ready(client) ||
        ld_buffers_are_in_place(client)) {
        return;
    }
    if (rebalancer->dialer.busy) {
        if (ld_dialer_finish(&rebalancer->dialer, 0, &found)) {
            take_outcome(client, found);
        }
    } else if (ld_client_now(client) >= rebalancer->due_at) {
        if (rebalancer->searches > 0) {
            ld_dialer_start_above(&rebalancer->dialer, &rebalancer->replicas,
                                  &client->connection.replica);
        }
        schedule(client);
    }
}
