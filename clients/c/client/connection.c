#include "clients/c/client/connection.h"

#include <math.h>

#define SECONDS_BETWEEN_LOOKS 0.05

static bool make_link(struct ld_connection *connection, const logitd_client_options *options,
                      struct ld_error *error) {
    const struct ld_replica *replica = &connection->replica;
    struct ld_arena arena = {0};
    struct ld_credentials credentials;
    bool made = ld_credentials_check_replica(options, replica, error) &&
                ld_credentials_read(options, &credentials, &arena, error);
    if (made) {
        /* A unix socket is guarded by its folder, and the service speaks no TLS on one. */
        bool remote = ld_replica_socket(replica) == NULL;
        credentials.tls &= remote;
        if (credentials.server_name == NULL && remote) {
            credentials.server_name = replica->name;
        }
        connection->link = ld_link_new(replica->target, &credentials);
        made = connection->link != NULL || ld_out_of_memory(error);
    }
    ld_arena_free(&arena);
    return made;
}

static void take_limits(struct ld_connection *connection, struct ld_bytes message) {
    Logitd__V1__GetInfoResponse *info =
        logitd__v1__get_info_response__unpack(NULL, message.size, message.data);
    if (info != NULL && info->limits != NULL) {
        connection->limits = *info->limits;
    }
    logitd__v1__get_info_response__free_unpacked(info, NULL);
}

static bool learn_limits(struct ld_connection *connection, double seconds,
                         const atomic_bool *cancelled, struct ld_error *error) {
    double deadline = ld_link_now() + seconds;
    grpc_slice empty = grpc_empty_slice();
    connection->limits = (Logitd__V1__Limits){0};
    ld_link_call(connection->link, "/logitd.v1.SamplerService/GetInfo");
    ld_link_write(connection->link, &empty, 1, true);
    for (enum ld_link_event event = LD_LINK_PROGRESS; event != LD_LINK_ENDED;) {
        double left = deadline - ld_link_now();
        struct ld_bytes message;
        event = ld_link_wait(connection->link, fmin(left, SECONDS_BETWEEN_LOOKS), &message, error);
        if (event == LD_LINK_MESSAGE) {
            take_limits(connection, message);
        } else if (event == LD_LINK_SILENT && (left <= 0 || (cancelled != NULL && *cancelled))) {
            return LD_FAIL(error, LD_TIMEOUT, "no answer within %.3g s", seconds);
        }
    }
    return error->code == LD_OK && ((connection->limits.message_size > LD_REQUEST_OVERHEAD &&
                                     connection->limits.rows > 0) ||
                                    LD_FAIL(error, LD_UNAVAILABLE, "it does not state its limits"));
}

bool ld_connection_open(struct ld_connection *connection, const logitd_client_options *options,
                        double seconds, const atomic_bool *cancelled, struct ld_error *error) {
    if (make_link(connection, options, error) &&
        learn_limits(connection, seconds, cancelled, error)) {
        return true;
    }
    ld_credentials_explain_hang_up(options, &connection->replica, error);
    ld_connection_close(connection);
    return false;
}

void ld_connection_close(struct ld_connection *connection) {
    ld_link_free(connection->link);
    connection->link = NULL;
}
