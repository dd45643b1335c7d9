#include "service/server/channel.h"

#include <grpc/support/log.h>
#include <stdlib.h>
#include <string.h>

#include "service/process/journal.h"

#define SHORTEST_PING_MILLISECONDS 1000

#ifdef LD_HAS_GPR_LOG_FUNCTION
static void log_for_grpc(gpr_log_func_args *event) {
    enum ld_level level = event->severity == GPR_LOG_SEVERITY_ERROR ? LD_WARNING : LD_DEBUG;
    if (ld_journal_has_room(level)) {
        /* This report goes on to quote a header. */
        bool quotes = strstr(event->message, "Error parsing metadata") != NULL;
        ld_journal(level, LD_FIELDS({"detail", quotes ? "a malformed header" : event->message}),
                   "gRPC reports a fault");
    }
}
#endif

void ld_channel_take_over_log(void) {
#ifdef LD_HAS_GPR_LOG_FUNCTION
    gpr_set_log_function(log_for_grpc);
#else
    /* Newer releases log through Abseil, which C cannot redirect. Its lines would be in no format
     * of ours, come at any rate, and quote a client's headers. */
    setenv("GRPC_VERBOSITY", "NONE", false);
#endif
}

static grpc_arg integer_argument(const char *key, int value) {
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)key, .value.integer = value};
}

grpc_server *ld_channel_create_server(const struct ld_server_settings *settings,
                                      grpc_resource_quota *quota) {
    int keepalive = (int)settings->keepalive * 1000;
    grpc_arg arguments[] = {
        integer_argument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, (int)settings->max_message_size),
        /* Otherwise a second server would share the port in silence. */
        integer_argument(GRPC_ARG_ALLOW_REUSEPORT, 0),
        /* gRPC inflates a message before it checks the size. */
        integer_argument(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET,
                         1 << GRPC_COMPRESS_NONE),
        /* Clients may ping a quiet connection to see that the service is alive. */
        integer_argument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1),
        integer_argument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                         SHORTEST_PING_MILLISECONDS),
        integer_argument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0),
        /* A peer that is silent for that long is pinged, and after as long again dropped. */
        integer_argument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive),
        integer_argument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive),
        integer_argument("grpc.http2.ping_timeout_ms", keepalive),
        integer_argument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
        integer_argument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 2 * keepalive),
        {.type = GRPC_ARG_POINTER,
         .key = GRPC_ARG_RESOURCE_QUOTA,
         .value.pointer = {quota, grpc_resource_quota_arg_vtable()}},
    };
    return grpc_server_create(&(grpc_channel_args){LD_COUNT_OF(arguments), arguments}, NULL);
}
