#include "clients/c/client/buffers.h"

#include <limits.h>
#include <stdio.h>

#include "clients/c/client/decode.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/stream.h"

enum {
    SMALLEST_STAGING = 64 << 10,
    /* Each step in flight needs one; past this many, a step waits for an earlier one. */
    MAX_STAGINGS = 16,
    SECONDS_BETWEEN_REFUSALS = 1,
};

static bool must_share(const struct ld_client *client) {
    return client->options.transport == LOGITD_TRANSPORT_SHARED;
}

/* With top_n, a row that would have to be copied is cheaper to send sparse. */
static bool copies_to_regions(const struct ld_client *client) {
    return client->shares && client->options.top_n == 0;
}

/* A command on a region, and its message. */
struct region_command {
    Logitd__V1__Command command;
    Logitd__V1__CreateRegion create;
    Logitd__V1__ReleaseRegion release;
};

#define REGION_COMMAND                                                                             \
    (&(struct region_command){LOGITD__V1__COMMAND__INIT, LOGITD__V1__CREATE_REGION__INIT,          \
                              LOGITD__V1__RELEASE_REGION__INIT})

static Logitd__V1__Command *to_create(struct region_command *room, size_t size) {
    room->create.size = size;
    room->command.action_case = LOGITD__V1__COMMAND__ACTION_CREATE_REGION;
    room->command.create_region = &room->create;
    return &room->command;
}

static Logitd__V1__Command *to_release(struct region_command *room, uint64_t id) {
    room->release.id = id;
    room->command.action_case = LOGITD__V1__COMMAND__ACTION_RELEASE_REGION;
    room->command.release_region = &room->release;
    return &room->command;
}

static void take_release(void *context, const Logitd__V1__CommandResult *result) {
    (void)result;
    ((struct ld_client *)context)->releasing = false;
}

/* For a region that cannot be fetched. Only the answer tells a replica that does not share from one
 * that has just died. */
static void release_unfetched(struct ld_client *client, uint64_t region) {
    struct ld_error unreported;
    struct ld_callback callback = {.take = take_release, .context = client};
    client->releasing =
        ld_outbox_add_command(client, to_release(REGION_COMMAND, region), callback, &unreported);
}

static bool start_claim(struct ld_client *client, struct ld_claim *claim,
                        const Logitd__V1__CommandResult *result, struct ld_error *error) {
    const Logitd__V1__Region *region = result->region;
    if (result->error != NULL) {
        ld_reply_error(result->error, error);
        return false;
    }
    if (region == NULL || region->id == 0) {
        return LD_FAIL(error, LD_UNSUPPORTED, "the service sent no region");
    }
    const char *dialled = ld_replica_socket(&client->connection.replica);
    char socket[PATH_MAX];
    if (dialled != NULL) {
        snprintf(socket, sizeof socket, "%s.shm", dialled);
    } else {
        snprintf(socket, sizeof socket, "%.*s", (int)region->socket.len,
                 (const char *)region->socket.data);
    }
    int handle = client->platform->claim_region(
        socket, (struct ld_bytes){region->ticket.data, region->ticket.len}, error);
    if (handle < 0) {
        release_unfetched(client, region->id);
        return false;
    }
    *claim = (struct ld_claim){region->id, handle, client->waited + client->patience};
    return true;
}

/* Waits for up to `seconds`, and is true if the claim has ended. The buffer then has its region, or
 * else the error is set. */
static bool await_claim(struct ld_client *client, struct ld_claim *claim, double seconds,
                        struct ld_client_buffer *buffer, struct ld_error *error) {
    const struct ld_platform *platform = client->platform;
    double left = fmin(claim->hung_at - client->waited, ld_client_time_left(client));
    double start = ld_client_now(client);
    bool answered = platform->await_claim(claim->handle, fmin(seconds, left));
    ld_client_waited(client, ld_client_now(client) - start);
    if (answered) {
        buffer->memory = platform->map_region(claim->handle, buffer->size, error);
    } else if (seconds < left) {
        return false;
    } else {
        ld_error_set(error, LD_TIMEOUT, "cannot fetch a region: its socket does not answer");
    }
    platform->end_claim(claim->handle);
    if (buffer->memory != NULL) {
        buffer->region = claim->region;
    } else {
        release_unfetched(client, claim->region);
    }
    claim->region = 0;
    return true;
}

/* For a region that could not be had. True where the client can do without. */
static bool do_without(struct ld_client *client, struct ld_error *error) {
    if (must_share(client)) {
        ld_error_prefix(error, "no shared memory");
        return false;
    }
    client->shares = error->code != LD_UNSUPPORTED;
    client->next_region_at = ld_client_now(client) + SECONDS_BETWEEN_REFUSALS;
    return true;
}

/* True with no region in the buffer where the client can do without. */
static bool try_sharing(struct ld_client *client, struct ld_client_buffer *buffer,
                        struct ld_error *error) {
    if (!client->shares) {
        return true;
    }
    const Logitd__V1__CommandResult *result =
        ld_stream_ask(client, to_create(REGION_COMMAND, buffer->size), error);
    struct ld_claim claim;
    if (result != NULL && start_claim(client, &claim, result, error) &&
        await_claim(client, &claim, INFINITY, buffer, error) && buffer->region != 0) {
        return true;
    }
    /* The replica has hung since it made the region. */
    if (ld_client_has_stream(client) && error->code == LD_TIMEOUT) {
        ld_stream_lose(client, error);
    }
    while (client->releasing && ld_client_has_stream(client)) {
        ld_stream_advance(client);
    }
    return ld_stream_check(client, error) && do_without(client, error);
}

struct ld_client_buffer *ld_buffer_new(struct ld_client *client, size_t size,
                                       struct ld_error *error) {
    struct ld_client_buffer *buffer = calloc(1, sizeof *buffer);
    if (buffer == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    buffer->size = size;
    if (try_sharing(client, buffer, error) && buffer->region == 0) {
        buffer->memory = client->platform->map_private(size, error);
    }
    if (buffer->memory == NULL) {
        free(buffer);
        return NULL;
    }
    LIST_INSERT_HEAD(&client->buffers, buffer, link);
    return buffer;
}

void ld_buffer_free(struct ld_client *client, struct ld_client_buffer *buffer) {
    client->platform->unmap(buffer->memory, buffer->size);
    if (buffer->region != 0) {
        /* The wait makes sure that the quota has the room back before more is asked for. */
        struct ld_error unreported;
        ld_stream_ask(client, to_release(REGION_COMMAND, buffer->region), &unreported);
    }
    LIST_REMOVE(buffer, link);
    free(buffer);
}

bool ld_buffers_are_in_place(const struct ld_client *client) {
    const struct ld_client_buffer *buffer;
    LIST_FOREACH(buffer, &client->buffers, link) {
        if (!buffer->staging && buffer->region != 0) {
            break;
        }
    }
    return buffer != NULL;
}

struct ld_client_buffer *ld_buffer_around(const struct ld_client *client, const void *start,
                                          size_t size) {
    struct ld_client_buffer *buffer;
    LIST_FOREACH(buffer, &client->buffers, link) {
        size_t offset = (uintptr_t)start - (uintptr_t)buffer->memory;
        if (!buffer->staging && offset < buffer->size && size <= buffer->size - offset) {
            break;
        }
    }
    return buffer;
}

/* Returns the largest that is idle, or NULL. */
static struct ld_client_buffer *idle_staging(const struct ld_client *client, size_t *busy) {
    struct ld_client_buffer *largest = NULL;
    struct ld_client_buffer *buffer;
    *busy = 0;
    LIST_FOREACH(buffer, &client->buffers, link) {
        bool usable = buffer->staging && buffer->region != 0;
        if (usable && buffer->rows > 0) {
            ++*busy;
        } else if (usable && (largest == NULL || buffer->size > largest->size)) {
            largest = buffer;
        }
    }
    return largest;
}

static bool add_staging(struct ld_client *client, size_t size, struct ld_client_buffer **staging,
                        struct ld_error *error) {
    struct ld_client_buffer *buffer = ld_buffer_new(client, size, error);
    if (buffer != NULL && buffer->region == 0) {
        ld_buffer_free(client, buffer);
    } else if (buffer != NULL) {
        buffer->staging = true;
        *staging = buffer;
    }
    return buffer != NULL;
}

/* One from an earlier stream stays for as long as it holds the only copy of some row. */
static void free_old_staging(struct ld_client *client) {
    for (struct ld_client_buffer *each = LIST_FIRST(&client->buffers), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->staging && each->region == 0 && each->rows == 0) {
            ld_buffer_free(client, each);
        }
    }
}

bool ld_buffers_await_staging(struct ld_client *client, struct ld_error *error) {
    free_old_staging(client);
    size_t busy;
    while (idle_staging(client, &busy) == NULL && busy >= MAX_STAGINGS &&
           ld_stream_advance(client)) {
    }
    return ld_stream_check(client, error);
}

bool ld_buffer_for_staging(struct ld_client *client, size_t size, struct ld_client_buffer **staging,
                           struct ld_error *error) {
    *staging = NULL;
    if (!copies_to_regions(client)) {
        return true;
    }
    size_t busy;
    struct ld_client_buffer *idle = idle_staging(client, &busy);
    if (idle != NULL && idle->size >= size) {
        *staging = idle;
        return true;
    }
    if (ld_client_now(client) < client->next_region_at || (idle == NULL && busy >= MAX_STAGINGS)) {
        return true;
    }
    /* Room to spare keeps a batch that grows row by row from asking at every step. */
    size_t grown = idle == NULL ? SMALLEST_STAGING : idle->size + idle->size / 4;
    if (idle != NULL) {
        ld_buffer_free(client, idle);
    }
    return add_staging(client, size > grown ? size : grown, staging, error) &&
           ld_stream_check(client, error);
}

/* The caller may be writing to its buffers, so they cannot be swapped for new regions. */
static void forget_regions(struct ld_client *client) {
    struct ld_client_buffer *buffer;
    LIST_FOREACH(buffer, &client->buffers, link) {
        buffer->region = 0;
    }
    free_old_staging(client);
}

static void do_without_first(struct ld_client *client) {
    struct ld_error *error = &client->first_region_error;
    client->first_region_size = 0;
    if (error->code != LD_TIMEOUT && do_without(client, error)) {
        error->code = LD_OK;
    }
}

static void take_first_region(void *context, const Logitd__V1__CommandResult *result) {
    struct ld_client *client = context;
    if (!start_claim(client, &client->first_claim, result, &client->first_region_error)) {
        do_without_first(client);
    }
}

bool ld_buffers_await_first(struct ld_client *client, double seconds) {
    struct ld_client_buffer fetched = {.size = client->first_region_size, .staging = true};
    if (!await_claim(client, &client->first_claim, seconds, &fetched,
                     &client->first_region_error)) {
        return false;
    }
    if (fetched.region == 0) {
        do_without_first(client);
        return true;
    }
    client->first_region_size = 0;
    struct ld_client_buffer *buffer = malloc(sizeof *buffer);
    if (buffer == NULL) {
        client->platform->unmap(fetched.memory, fetched.size);
        ld_out_of_memory(&client->first_region_error);
    } else {
        *buffer = fetched;
        LIST_INSERT_HEAD(&client->buffers, buffer, link);
    }
    return true;
}

bool ld_buffers_start(struct ld_client *client, size_t size, struct ld_error *error) {
    forget_regions(client);
    client->next_region_at = 0;
    client->first_region_size = 0;
    client->first_region_error.code = LD_OK;
    client->releasing = false;
    client->shares = must_share(client) || (client->options.transport == LOGITD_TRANSPORT_AUTO &&
                                            ld_replica_socket(&client->connection.replica) != NULL);
    size = copies_to_regions(client) ? size : 0;
    if (size == 0 && !must_share(client)) {
        return true;
    }
    client->first_region_size = size > SMALLEST_STAGING ? size : SMALLEST_STAGING;
    return ld_outbox_add_command(client, to_create(REGION_COMMAND, client->first_region_size),
                                 (struct ld_callback){.take = take_first_region, .context = client},
                                 error);
}

bool ld_buffers_are_starting(const struct ld_client *client) {
    return client->first_region_size > 0 || client->releasing;
}

struct ld_client_buffer *ld_buffers_first_staging(const struct ld_client *client) {
    size_t busy;
    return copies_to_regions(client) ? idle_staging(client, &busy) : NULL;
}
