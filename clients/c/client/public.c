/* The functions of <logitd/client.h>, but for the two that choose a platform. */
#include "clients/c/client/buffers.h"
#include "clients/c/client/credentials.h"
#include "clients/c/client/failover.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/stream.h"
#include "clients/c/client/uploads.h"

LD_ENDS_WITH(logitd_client_options, allow_cleartext_token);

/* The two libraries share their handles' layout, which is private to a release. */
static bool check_release(struct ld_error *error) {
    return strcmp(logitd_version(), LD_VERSION) == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "liblogitd is %s and liblogitd-client " LD_VERSION
                   "; install both from one release",
                   logitd_version());
}

static bool check_seconds(const char *name, double seconds, struct ld_error *error) {
    return seconds > 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is %g; it must be above 0", name, seconds);
}

static bool check_options(const logitd_client_options *options, struct ld_error *error) {
    if ((unsigned)options->transport > LOGITD_TRANSPORT_SHARED) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "transport is %d; it must be LOGITD_TRANSPORT_AUTO, _INLINE or _SHARED",
                       (int)options->transport);
    }
    if (!(options->rebalance >= 0)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "rebalance is %g; it must be 0 or more",
                       options->rebalance);
    }
    return check_seconds("timeout", options->timeout, error) &&
           check_seconds("patience", options->patience, error);
}

static struct ld_client *new_client(const struct ld_platform *platform,
                                    const logitd_client_options *options, struct ld_error *error) {
    struct ld_client *client = calloc(1, sizeof *client);
    if (!(client != NULL || ld_out_of_memory(error)) || !platform->start(error)) {
        free(client);
        return NULL;
    }
    client->base.backend = &ld_client_backend;
    client->base.top_n = options->top_n;
    client->base.plans_at_open = options->wait_for_open;
    client->platform = platform;
    client->options = *options;
    client->patience = options->patience;
    client->dialer = client->rebalancer.dialer = (struct ld_dialer){
        .platform = platform, .addresses = &client->addresses, .options = &client->options};
    TAILQ_INIT(&client->held_rows);
    TAILQ_INIT(&client->unanswered);
    TAILQ_INIT(&client->unsent);
    TAILQ_INIT(&client->unsent_rows);
    TAILQ_INIT(&client->sent);
    return client;
}

logitd_sampler *ld_client_new(const struct ld_platform *platform, const char *const *addresses,
                              size_t count, const logitd_client_options *options,
                              logitd_error *error) {
    struct ld_error cause;
    logitd_client_options taken = logitd_client_options_default();
    bool valid = check_release(&cause) &&
                 ld_take_struct(options, &taken, "logitd_client_options", &cause) &&
                 check_options(&taken, &cause);
    struct ld_client *client = valid ? new_client(platform, &taken, &cause) : NULL;
    if (client == NULL) {
        return ld_report(&cause, error);
    }
    if (!ld_addresses_take(&client->addresses, addresses, count, &cause) ||
        !platform->random(&client->addresses.key, &cause) ||
        !ld_credentials_keep(&client->options, &client->strings, &cause) ||
        !ld_client_start(client, &cause)) {
        logitd_sampler_free(&client->base);
        return ld_report(&cause, error);
    }
    return &client->base;
}

static bool is_client(const logitd_sampler *sampler) {
    return sampler != NULL && sampler->backend == &ld_client_backend;
}

static bool check_client(const logitd_sampler *sampler, struct ld_error *error) {
    return is_client(sampler) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "the sampler is not from logitd_connect");
}

/* What one of the calls below takes and gives. */
struct client_call {
    const char *name;
    void *result;
};

static void *carry_out(logitd_sampler *client, ld_attempt *attempt, struct client_call call,
                       logitd_error *error) {
    struct ld_error cause;
    return check_client(client, &cause) &&
                   ld_client_call(ld_client_of(client), attempt, &call, &cause)
               ? call.result
               : ld_report(&cause, error);
}

static bool try_naming(struct ld_client *client, void *context, struct ld_error *error) {
    struct client_call *call = context;
    const struct ld_upload_state *asked = &client->upload;
    if (!ld_check_given(call->name, "the name", error) ||
        !ld_stream_ask_by_name(client, call->name, error)) {
        return false;
    }
    while (asked->busy && ld_stream_advance(client)) {
    }
    *error = asked->error;
    if (!ld_stream_check(client, error) || error->code != LD_OK) {
        return false;
    }
    logitd_vocabulary *vocabulary = call->result = malloc(sizeof *vocabulary);
    if (vocabulary == NULL) {
        return ld_out_of_memory(error);
    }
    *vocabulary = (logitd_vocabulary){.references = 1, .size = asked->size};
    memcpy(vocabulary->hash, asked->hash.bytes, sizeof vocabulary->hash);
    return true;
}

logitd_vocabulary *logitd_vocabulary_named(logitd_sampler *client, const char *name,
                                           logitd_error *error) {
    return carry_out(client, try_naming, (struct client_call){.name = name}, error);
}

void *logitd_buffer_new(logitd_sampler *client, size_t size, logitd_error *error) {
    struct ld_error cause;
    void *buffer =
        check_client(client, &cause) ? client->backend->new_buffer(client, size, &cause) : NULL;
    return buffer != NULL ? buffer : ld_report(&cause, error);
}

void logitd_buffer_free(logitd_sampler *client, void *buffer) {
    if (is_client(client)) {
        client->backend->free_buffer(client, buffer);
    }
}

static bool try_ping(struct ld_client *client, void *context, struct ld_error *error) {
    ld_stream_flush(client);
    if (!ld_outbox_add_empty(client, error)) {
        return false;
    }
    uint64_t id = client->last_request;
    while (ld_stream_advance(client) && ld_outbox_find(client, id) != NULL) {
    }
    ((struct client_call *)context)->result = client;
    return ld_stream_check(client, error);
}

bool logitd_ping(logitd_sampler *client, logitd_error *error) {
    return carry_out(client, try_ping, (struct client_call){0}, error) != NULL;
}

const char *logitd_client_replica(const logitd_sampler *client) {
    const struct ld_client *own = (const struct ld_client *)client;
    struct ld_error unreported;
    return is_client(client) && own->platform->check_process(&unreported) &&
                   ld_client_has_stream(own)
               ? ld_replica_address(&own->connection.replica)
               : NULL;
}

const logitd_statistics *logitd_client_statistics(const logitd_sampler *client) {
    return is_client(client) ? &((const struct ld_client *)client)->statistics : NULL;
}
