#include "clients/c/client/connection.h"

#include <math.h>

#include "clients/c/client/credentials.h"
#include "clients/c/client/decode.h"

#define SECONDS_TO_NOTICE_CANCELLING 0.05

bool ld_hashes_have(const ld_hashes *hashes, const uint8_t *hash) {
    for (size_t i = 0; i < hashes->count; i++) {
        if (memcmp(hashes->items[i].bytes, hash, sizeof hashes->items[i].bytes) == 0) {
            return true;
        }
    }
    return false;
}

bool ld_hashes_add(ld_hashes *hashes, const uint8_t *hash) {
    struct ld_content_hash added;
    memcpy(added.bytes, hash, sizeof added.bytes);
    return LD_ARRAY_PUSH(hashes, added);
}

static bool add_named(struct ld_connection *connection, ProtobufCBinaryData hash) {
    return hash.len != sizeof(struct ld_content_hash) ||
           ld_hashes_add(&connection->named, hash.data);
}

/* False when memory runs out. */
static bool take_info(struct ld_connection *connection, struct ld_bytes message) {
    struct ld_arena arena = {0};
    const Logitd__V1__GetInfoResponse *info =
        ld_unpack_into(&arena, &logitd__v1__get_info_response__descriptor, message);
    bool taken = !arena.starved;
    if (info != NULL && info->limits != NULL) {
        connection->limits = *info->limits;
        for (size_t i = 0; taken && i < info->n_vocabularies; i++) {
            taken = add_named(connection, info->vocabularies[i]->hash);
        }
        for (size_t i = 0; taken && i < info->n_catalogs; i++) {
            taken = add_named(connection, info->catalogs[i]->hash);
        }
    }
    ld_arena_free(&arena);
    return taken;
}

static bool ask_for_info(struct ld_connection *connection, const struct ld_platform *platform,
                         double seconds, const atomic_bool *cancelled, struct ld_error *error) {
    struct ld_link *link = connection->link;
    double deadline = platform->now() + seconds;
    connection->limits = (Logitd__V1__Limits){0};
    link->call(link, "/logitd.v1.SamplerService/GetInfo");
    link->write(link, (struct ld_outgoing){.last = true});
    for (enum ld_link_event event = LD_LINK_PROGRESS; event != LD_LINK_ENDED;) {
        double left = deadline - platform->now();
        struct ld_bytes message;
        event = link->wait(link, fmin(left, SECONDS_TO_NOTICE_CANCELLING), &message, error);
        if (event == LD_LINK_MESSAGE && !take_info(connection, message)) {
            return ld_out_of_memory(error);
        }
        if (event == LD_LINK_SILENT && (left <= 0 || *cancelled)) {
            return LD_FAIL(error, LD_TIMEOUT, "no answer within %.3g s", seconds);
        }
    }
    return error->code == LD_OK && ((connection->limits.message_size > LD_REQUEST_OVERHEAD &&
                                     connection->limits.rows > 0) ||
                                    LD_FAIL(error, LD_UNAVAILABLE, "it does not state its limits"));
}

bool ld_connection_open(struct ld_connection *connection, const struct ld_platform *platform,
                        const logitd_client_options *options, double seconds,
                        const atomic_bool *cancelled, struct ld_error *error) {
    if (!ld_credentials_check_replica(options, &connection->replica, error)) {
        return false;
    }
    connection->link = platform->dial(&connection->replica, options, error);
    if (connection->link != NULL && ask_for_info(connection, platform, seconds, cancelled, error)) {
        return true;
    }
    ld_credentials_explain_hang_up(options, &connection->replica, error);
    ld_connection_close(connection);
    return false;
}

void ld_connection_close(struct ld_connection *connection) {
    if (connection->link != NULL) {
        connection->link->free(connection->link);
    }
    free(connection->named.items);
    connection->named = (ld_hashes){0};
    connection->link = NULL;
}
