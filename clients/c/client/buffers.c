#include "clients/c/client/buffers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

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

/* Returns the descriptor that the ticket buys, or -1 with errno set. */
static int redeem(int connection, ProtobufCBinaryData ticket) {
    int descriptor;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(send(connection, ticket.data, ticket.len, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) < 0) {
        return -1;
    }
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header == NULL || header->cmsg_type != SCM_RIGHTS) {
        errno = ECONNRESET;
        return -1;
    }
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

static bool locate_socket(const struct ld_client *client, const Logitd__V1__Region *region,
                          struct sockaddr_un *address) {
    const char *dialled = ld_replica_socket(&client->connection.replica);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = dialled != NULL
                     ? snprintf(address->sun_path, sizeof address->sun_path, "%s.shm", dialled)
                     : snprintf(address->sun_path, sizeof address->sun_path, "%.*s",
                                (int)region->socket.len, (const char *)region->socket.data);
    errno = ENAMETOOLONG;
    return (size_t)length < sizeof address->sun_path;
}

static int fetch(const struct ld_client *client, const Logitd__V1__Region *region,
                 struct ld_error *error) {
    struct timeval patience = {.tv_sec = (time_t)ceil(fmin(client->patience, INT32_MAX))};
    struct sockaddr_un address;
    int connection = locate_socket(client, region, &address)
                         ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)
                         : -1;
    bool connected =
        connection >= 0 &&
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0;
    int descriptor = connected ? redeem(connection, region->ticket) : -1;
    if (descriptor < 0) {
        ld_error_set(error, LD_UNSUPPORTED, "cannot fetch a region from %s: %s",
                     ld_quote(ld_bytes_of(address.sun_path)).text, strerror(errno));
    }
    if (connection >= 0) {
        close(connection);
    }
    return descriptor;
}

/* Maps private memory when `descriptor` is -1. */
static bool map(struct ld_client_buffer *buffer, int descriptor, struct ld_error *error) {
    void *memory = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
                        descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
    buffer->memory = memory;
    return memory != MAP_FAILED ||
           LD_FAIL(error, LD_EXHAUSTED, "cannot map %zu bytes: %s", buffer->size, strerror(errno));
}

static void release_region(struct ld_client *client, uint64_t id) {
    Logitd__V1__ReleaseRegion release = LOGITD__V1__RELEASE_REGION__INIT;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    release.id = id;
    command.action_case = LOGITD__V1__COMMAND__ACTION_RELEASE_REGION;
    command.release_region = &release;
    /* The wait makes sure that the quota has the room back before more is asked for. */
    struct ld_error unreported;
    ld_stream_ask(client, &command, &unreported);
}

static bool map_region(struct ld_client *client, struct ld_client_buffer *buffer,
                       struct ld_error *error) {
    Logitd__V1__CreateRegion create = LOGITD__V1__CREATE_REGION__INIT;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    create.size = buffer->size;
    command.action_case = LOGITD__V1__COMMAND__ACTION_CREATE_REGION;
    command.create_region = &create;
    const Logitd__V1__CommandResult *result = ld_stream_ask(client, &command, error);
    if (result == NULL || result->region == NULL) {
        return result != NULL && LD_FAIL(error, LD_UNSUPPORTED, "the service sent no region");
    }
    int descriptor = fetch(client, result->region, error);
    bool mapped = descriptor >= 0 && map(buffer, descriptor, error);
    if (descriptor >= 0) {
        close(descriptor);
    }
    if (mapped) {
        buffer->region = result->region->id;
    } else {
        release_region(client, result->region->id);
    }
    return mapped;
}

/* True with no region in the buffer where the client can do without. */
static bool try_sharing(struct ld_client *client, struct ld_client_buffer *buffer,
                        struct ld_error *error) {
    if (!client->shares || map_region(client, buffer, error)) {
        return true;
    }
    if (!ld_stream_check(client, error)) {
        return false;
    }
    if (must_share(client)) {
        ld_error_prefix(error, "no shared memory");
        return false;
    }
    client->shares = error->code != LD_UNSUPPORTED;
    client->next_region_at = ld_link_now() + SECONDS_BETWEEN_REFUSALS;
    return true;
}

struct ld_client_buffer *ld_buffer_new(struct ld_client *client, size_t size,
                                       struct ld_error *error) {
    struct ld_client_buffer *buffer = calloc(1, sizeof *buffer);
    if (buffer == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    buffer->size = size;
    if (!try_sharing(client, buffer, error) || (buffer->region == 0 && !map(buffer, -1, error))) {
        free(buffer);
        return NULL;
    }
    LIST_INSERT_HEAD(&client->buffers, buffer, link);
    return buffer;
}

void ld_buffer_free(struct ld_client *client, struct ld_client_buffer *buffer) {
    munmap(buffer->memory, buffer->size);
    if (buffer->region != 0) {
        release_region(client, buffer->region);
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
        if (buffer->staging && buffer->rows > 0) {
            ++*busy;
        } else if (buffer->staging && (largest == NULL || buffer->size > largest->size)) {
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

bool ld_buffers_await_staging(struct ld_client *client, struct ld_error *error) {
    size_t busy;
    while (idle_staging(client, &busy) == NULL && busy >= MAX_STAGINGS &&
           ld_stream_advance(client)) {
    }
    return ld_stream_check(client, error);
}

bool ld_buffer_for_staging(struct ld_client *client, size_t size, struct ld_client_buffer **staging,
                           struct ld_error *error) {
    *staging = NULL;
    /* With top_n, a row that would have to be copied is cheaper to send sparse. */
    if (!client->shares || client->options.top_n > 0) {
        return true;
    }
    size_t busy;
    struct ld_client_buffer *idle = idle_staging(client, &busy);
    if (idle != NULL && idle->size >= size) {
        *staging = idle;
        return true;
    }
    if (ld_link_now() < client->next_region_at || (idle == NULL && busy >= MAX_STAGINGS)) {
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
    for (struct ld_client_buffer *each = LIST_FIRST(&client->buffers), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        each->region = 0;
        if (each->staging) {
            ld_buffer_free(client, each);
        }
    }
}

bool ld_buffers_start(struct ld_client *client, struct ld_error *error) {
    forget_regions(client);
    client->next_region_at = 0;
    client->shares = must_share(client) || (client->options.transport == LOGITD_TRANSPORT_AUTO &&
                                            ld_replica_socket(&client->connection.replica) != NULL);
    struct ld_client_buffer *trial;
    return !must_share(client) || add_staging(client, SMALLEST_STAGING, &trial, error);
}
