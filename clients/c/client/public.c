/* The functions of <logitd/client.h>. */
#include "clients/c/client/buffers.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/vocabularies.h"

/* The two libraries share their handles' layout, which is private to a release. */
static bool check_release(struct ld_error *error) {
    return strcmp(logitd_version(), LD_VERSION) == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "liblogitd is %s and liblogitd-client " LD_VERSION
                   "; install both from one release",
                   logitd_version());
}

static bool check_options(const logitd_client_options *options, struct ld_error *error) {
    if ((unsigned)options->transport > LOGITD_TRANSPORT_SHARED) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "transport is %d; it must be LOGITD_TRANSPORT_AUTO, _INLINE or _SHARED",
                       (int)options->transport);
    }
    if (options->top_n > 0 && options->transport == LOGITD_TRANSPORT_SHARED) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "top_n is for rows that go inline; leave it 0 with shared memory");
    }
    return options->timeout > 0 || LD_FAIL(error, LD_INVALID_ARGUMENT,
                                           "timeout is %g; it must be above 0", options->timeout);
}

static struct ld_client *new_client(const char *address, const logitd_client_options *options,
                                    struct ld_error *error) {
    struct ld_client *client = calloc(1, sizeof *client);
    char *copy = strdup(address);
    struct ld_link *link = client == NULL || copy == NULL ? NULL : ld_link_new(address);
    if (link == NULL) {
        free(client);
        free(copy);
        ld_out_of_memory(error);
        return NULL;
    }
    client->base.backend = &ld_client_backend;
    client->options = *options;
    client->address = copy;
    client->link = link;
    TAILQ_INIT(&client->unsent);
    TAILQ_INIT(&client->unsent_rows);
    TAILQ_INIT(&client->sent);
    return client;
}

logitd_sampler *logitd_connect(const char *address, const logitd_client_options *options,
                               logitd_error *error) {
    struct ld_error cause;
    logitd_client_options taken = logitd_client_options_default();
    bool valid = check_release(&cause) && ld_check_given(address, "the address", &cause) &&
                 ld_take_struct(options, &taken, "logitd_client_options", &cause) &&
                 check_options(&taken, &cause);
    struct ld_client *client = valid ? new_client(address, &taken, &cause) : NULL;
    if (client == NULL) {
        return ld_report(&cause, error);
    }
    if (!ld_client_start(client, &cause) || !ld_buffers_start(client, &cause)) {
        logitd_sampler_free(&client->base);
        return ld_report(&cause, error);
    }
    return &client->base;
}

static bool is_client(const logitd_sampler *sampler) {
    return sampler != NULL && sampler->backend == &ld_client_backend;
}

static bool check_client(logitd_sampler *sampler, struct ld_error *error) {
    return is_client(sampler)
               ? ld_client_check(ld_client_of(sampler), error)
               : LD_FAIL(error, LD_INVALID_ARGUMENT, "the sampler is not from logitd_connect");
}

logitd_vocabulary *logitd_vocabulary_named(logitd_sampler *client, const char *name,
                                           logitd_error *error) {
    struct ld_error cause;
    logitd_vocabulary *vocabulary =
        check_client(client, &cause) && ld_check_given(name, "the name", &cause)
            ? ld_client_resolve(ld_client_of(client), name, &cause)
            : NULL;
    return vocabulary != NULL ? vocabulary : ld_report(&cause, error);
}

void *logitd_buffer_new(logitd_sampler *client, size_t size, logitd_error *error) {
    struct ld_error cause;
    bool valid = check_client(client, &cause) &&
                 (size > 0 || LD_FAIL(&cause, LD_INVALID_ARGUMENT, "a buffer cannot be empty"));
    struct ld_client_buffer *buffer =
        valid ? ld_buffer_new(ld_client_of(client), size, &cause) : NULL;
    return buffer != NULL ? buffer->memory : ld_report(&cause, error);
}

void logitd_buffer_free(logitd_sampler *client, void *buffer) {
    struct ld_client_buffer *found =
        is_client(client) ? ld_buffer_around(ld_client_of(client), buffer, 1) : NULL;
    if (found != NULL) {
        ld_buffer_free(ld_client_of(client), found);
    }
}

static bool ping(struct ld_client *client, struct ld_error *error) {
    ld_client_flush(client);
    if (!ld_outbox_add_empty(client, error)) {
        return false;
    }
    uint64_t id = client->last_request;
    while (ld_client_advance(client) && ld_outbox_find(client, id) != NULL) {
    }
    return ld_client_check(client, error);
}

bool logitd_ping(logitd_sampler *client, logitd_error *error) {
    struct ld_error cause;
    return (check_client(client, &cause) && ping(ld_client_of(client), &cause)) ||
           ld_report(&cause, error);
}

const logitd_statistics *logitd_client_statistics(const logitd_sampler *client) {
    return is_client(client) ? &((const struct ld_client *)client)->statistics : NULL;
}
