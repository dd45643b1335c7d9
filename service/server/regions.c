#include "service/server/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct ld_region {
    struct ld_region_pool *pool;
    size_t references; /* its stream's, and one for each request that reads it */
    uint64_t id;
    struct ld_slices_part memory;
    int descriptor; /* -1 once it is fetched */
    uint8_t ticket[LD_TICKET_SIZE];
    LIST_ENTRY(ld_region) stream_link;
    LIST_ENTRY(ld_region) unfetched_link;
};

static int take_descriptor(struct ld_region *region) {
    int descriptor = region->descriptor;
    region->descriptor = -1;
    LIST_REMOVE(region, unfetched_link);
    return descriptor;
}

int ld_region_pool_redeem(struct ld_region_pool *pool, const uint8_t *ticket) {
    struct ld_region *region;
    LIST_FOREACH(region, &pool->unfetched, unfetched_link) {
        if (CRYPTO_memcmp(region->ticket, ticket, LD_TICKET_SIZE) == 0) {
            return take_descriptor(region);
        }
    }
    return -1;
}

static void drop_reference(void *context) {
    struct ld_region *region = context;
    if (--region->references == 0) {
        munmap((void *)region->memory.data, region->memory.end);
        region->pool->size -= region->memory.end;
        region->pool->count--;
        free(region);
    }
}

static void release(struct ld_regions *regions, struct ld_region *region) {
    if (region->descriptor >= 0) {
        close(take_descriptor(region));
    }
    LIST_REMOVE(region, stream_link);
    regions->count--;
    drop_reference(region);
}

void ld_regions_release(struct ld_regions *regions) {
    struct ld_region *next;
    for (struct ld_region *region = LIST_FIRST(&regions->held); region != NULL; region = next) {
        next = LIST_NEXT(region, stream_link);
        release(regions, region);
    }
}

static bool check_room(const struct ld_regions *regions, const struct ld_region_pool *pool,
                       uint64_t size, struct ld_error *error) {
    if (pool->socket == NULL) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "this service offers no shared memory; that takes a unix: listener or "
                       "--shared-memory-socket, and a quota above 0");
    }
    if (size == 0 || size > pool->quota) {
        return LD_FAIL(error, size == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the region's size is %" PRIu64 "; it must be from 1 to %zu bytes", size,
                       pool->quota);
    }
    if (regions->count == LD_MAX_STREAM_REGIONS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "this stream has the limit of %d regions",
                       LD_MAX_STREAM_REGIONS);
    }
    return (size <= pool->quota - pool->size && pool->count < LD_MAX_REGIONS) ||
           LD_FAIL(error, LD_EXHAUSTED,
                   "shared memory is used up: %zu regions of %d hold %zu bytes of %zu", pool->count,
                   LD_MAX_REGIONS, pool->size, pool->quota);
}

/* Without the seals, a client could shrink the region and kill its reader with SIGBUS. */
static bool map(struct ld_region *region, size_t size, struct ld_error *error) {
    void *memory = MAP_FAILED;
    region->descriptor = memfd_create("logitd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (region->descriptor >= 0 && ftruncate(region->descriptor, (off_t)size) == 0 &&
        fcntl(region->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        getrandom(region->ticket, LD_TICKET_SIZE, 0) == LD_TICKET_SIZE) {
        memory = mmap(NULL, size, PROT_READ, MAP_SHARED, region->descriptor, 0);
    }
    if (memory != MAP_FAILED) {
        region->memory = (struct ld_slices_part){memory, size};
        return true;
    }
    char buffer[128];
    ld_error_set(error, LD_EXHAUSTED, "cannot make the region: %s",
                 strerror_r(errno, buffer, sizeof buffer));
    if (region->descriptor >= 0) {
        close(region->descriptor);
    }
    return false;
}

static bool create(struct ld_regions *regions, struct ld_region_pool *pool,
                   struct ld_region_info *info, struct ld_error *error) {
    if (!check_room(regions, pool, info->size, error)) {
        return false;
    }
    struct ld_region *region = malloc(sizeof *region);
    if (region == NULL) {
        return ld_out_of_memory(error);
    }
    *region = (struct ld_region){.pool = pool, .references = 1, .id = ++regions->last_id};
    if (!map(region, info->size, error)) {
        free(region);
        return false;
    }
    LIST_INSERT_HEAD(&regions->held, region, stream_link);
    LIST_INSERT_HEAD(&pool->unfetched, region, unfetched_link);
    regions->count++;
    pool->count++;
    pool->size += info->size;
    info->id = region->id;
    info->socket = pool->socket;
    memcpy(info->ticket, region->ticket, LD_TICKET_SIZE);
    return true;
}

static struct ld_region *find(const struct ld_regions *regions, uint64_t id,
                              struct ld_error *error) {
    struct ld_region *region;
    LIST_FOREACH(region, &regions->held, stream_link) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): LIST_REMOVE has unlinked a freed region */
        if (region->id == id) {
            return region;
        }
    }
    ld_error_set(error, LD_INVALID_ARGUMENT, "this stream has no region %" PRIu64, id);
    return NULL;
}

static bool bind_rows(const struct ld_regions *regions, struct ld_request *request) {
    struct ld_shared_rows *rows = request->shared;
    struct ld_region *region = find(regions, rows->region_id, &request->error);
    if (region == NULL) {
        return false;
    }
    if (rows->offset > region->memory.end || rows->size > region->memory.end - rows->offset) {
        return LD_FAIL(&request->error, LD_INVALID_ARGUMENT,
                       "the rows take %zu bytes from offset %" PRIu64 ", but their region has %zu",
                       rows->size, rows->offset, region->memory.end);
    }
    region->references++;
    rows->holder = (struct ld_holder){region, drop_reference};
    rows->bytes = (struct ld_slices_part){region->memory.data + rows->offset, rows->size};
    return true;
}

void ld_regions_serve(struct ld_regions *regions, struct ld_region_pool *pool,
                      struct ld_request *request) {
    size_t commands = 0;
    for (; commands < request->operation_count; commands++) {
        struct ld_operation *command = &request->operations[commands];
        if (command->action == LD_ACTION_ROW) {
            break;
        }
        if (ld_operation_failed(command)) {
            continue;
        }
        if (command->action == LD_ACTION_CREATE_REGION) {
            create(regions, pool, &command->region, &command->error);
        } else if (command->action == LD_ACTION_RELEASE_REGION) {
            struct ld_region *region = find(regions, command->region.id, &command->error);
            if (region != NULL) {
                release(regions, region);
            }
        }
    }
    if (request->shared != NULL && !bind_rows(regions, request)) {
        request->operation_count = commands;
    }
}
