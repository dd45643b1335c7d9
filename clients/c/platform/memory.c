/* Maps private memory, and the service's regions. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "clients/c/platform/system.h"

struct mapped_region {
    void *memory;
    size_t size;
    LIST_ENTRY(mapped_region) link;
};

/* Those of the whole process, which a forked child must not be able to write to. */
static LIST_HEAD(, mapped_region) regions;
static pthread_mutex_t regions_mutex = PTHREAD_MUTEX_INITIALIZER;

void ld_mappings_lock(void) {
    pthread_mutex_lock(&regions_mutex);
}

void ld_mappings_unlock(void) {
    pthread_mutex_unlock(&regions_mutex);
}

void ld_mappings_disown(void) {
    const struct mapped_region *each;
    LIST_FOREACH(each, &regions, link) {
        if (mmap(each->memory, each->size, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
            mprotect(each->memory, each->size, PROT_READ);
        }
    }
    ld_mappings_unlock();
}

/* Gives the socket what is left of the time. Each try calls it, so signals cannot prolong a wait.
 */
static bool allow_until(int connection, double deadline) {
    double left = fmin(deadline - ld_system_now(), INT32_MAX);
    if (left < 1e-6) {
        errno = ETIMEDOUT;
        return false;
    }
    struct timeval limit = {(time_t)left, (suseconds_t)((left - floor(left)) * 1e6)};
    return setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}

#define SUCCEEDS_BY(deadline, connection, call)                                                    \
    (TEMP_FAILURE_RETRY(allow_until(connection, deadline) ? (call) : -1) >= 0)

/* Returns the descriptor that the ticket buys, or -1 with errno set. */
static int redeem(int connection, const struct sockaddr_un *address, struct ld_bytes ticket,
                  double deadline) {
    int descriptor;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (!SUCCEEDS_BY(deadline, connection,
                     connect(connection, (const struct sockaddr *)address, sizeof *address)) ||
        !SUCCEEDS_BY(deadline, connection,
                     send(connection, ticket.data, ticket.size, MSG_NOSIGNAL)) ||
        !SUCCEEDS_BY(deadline, connection, recvmsg(connection, &message, MSG_CMSG_CLOEXEC))) {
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

static int fetch(const char *path, struct ld_bytes ticket, double seconds, struct ld_error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = (size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    errno = ENAMETOOLONG;
    int connection =
        length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    int descriptor =
        connection < 0 ? -1 : redeem(connection, &address, ticket, ld_system_now() + seconds);
    if (descriptor < 0) {
        ld_error_set(error, errno == ETIMEDOUT || errno == EAGAIN ? LD_TIMEOUT : LD_UNSUPPORTED,
                     "cannot fetch a region from %s: %s", ld_quote(ld_bytes_of(path)).text,
                     strerror(errno));
    }
    if (connection >= 0) {
        close(connection);
    }
    return descriptor;
}

static void *map(size_t size, int flags, int descriptor, struct ld_error *error) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (memory == MAP_FAILED) {
        ld_error_set(error, LD_EXHAUSTED, "cannot map %zu bytes: %s", size, strerror(errno));
        return NULL;
    }
    return memory;
}

void *ld_map_private(size_t size, struct ld_error *error) {
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, error);
}

static void *map_listed(int descriptor, size_t size, struct ld_error *error) {
    struct mapped_region *region = malloc(sizeof *region);
    if (region == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    ld_mappings_lock();
    void *memory = map(size, MAP_SHARED, descriptor, error);
    if (memory == NULL) {
        free(region);
    } else {
        *region = (struct mapped_region){.memory = memory, .size = size};
        LIST_INSERT_HEAD(&regions, region, link);
    }
    ld_mappings_unlock();
    return memory;
}

void *ld_map_region(const char *socket, struct ld_bytes ticket, size_t size, double seconds,
                    struct ld_error *error) {
    int descriptor = fetch(socket, ticket, seconds, error);
    if (descriptor < 0) {
        return NULL;
    }
    void *memory = map_listed(descriptor, size, error);
    close(descriptor);
    return memory;
}

void ld_unmap(void *memory, size_t size) {
    ld_mappings_lock();
    struct mapped_region *region = LIST_FIRST(&regions);
    while (region != NULL && region->memory != memory) {
        region = LIST_NEXT(region, link);
    }
    if (region != NULL) {
        LIST_REMOVE(region, link);
        free(region);
    }
    ld_mappings_unlock();
    munmap(memory, size);
}
