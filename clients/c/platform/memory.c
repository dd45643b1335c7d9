/* Maps private memory, and the service's regions. */
#include <errno.h>
#include <math.h>
#include <poll.h>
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

/* A claim is a connection that has sent its ticket. */
int ld_claim_region(const char *path, struct ld_bytes ticket, struct ld_error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = (size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    errno = ENAMETOOLONG;
    int claim = length < sizeof address.sun_path
                    ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                    : -1;
    if (claim >= 0 && connect(claim, (const struct sockaddr *)&address, sizeof address) == 0 &&
        send(claim, ticket.data, ticket.size, MSG_NOSIGNAL) >= 0) {
        return claim;
    }
    /* EAGAIN is a full backlog, as a replica has once it hangs. */
    ld_error_set(error, errno == EAGAIN ? LD_TIMEOUT : LD_UNSUPPORTED,
                 "cannot fetch a region from %s: %s", ld_quote(ld_bytes_of(path)).text,
                 strerror(errno));
    if (claim >= 0) {
        close(claim);
    }
    return -1;
}

static int milliseconds_until(double deadline) {
    return (int)fmin(fmax(ceil((deadline - ld_system_now()) * 1e3), 0), INT32_MAX);
}

bool ld_await_claim(int claim, double seconds) {
    double deadline = ld_system_now() + seconds;
    struct pollfd answer = {claim, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&answer, 1, milliseconds_until(deadline))) > 0;
}

void ld_end_claim(int claim) {
    close(claim);
}

/* Returns -1 if the answer has none. */
static int receive_descriptor(int claim) {
    int descriptor = -1;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const struct cmsghdr *header =
        recvmsg(claim, &message, MSG_CMSG_CLOEXEC) < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (header != NULL && header->cmsg_type == SCM_RIGHTS) {
        memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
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

void *ld_map_region(int claim, size_t size, struct ld_error *error) {
    int descriptor = receive_descriptor(claim);
    if (descriptor < 0) {
        ld_error_set(error, LD_UNSUPPORTED, "cannot fetch a region: its socket sent none");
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
