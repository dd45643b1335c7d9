#include "clients/c/client/replicas.h"

#include <stdio.h>
#include <xxhash.h>

#include "library/arguments.h"

#define SECONDS_AVOIDED 30
#define MAX_PATH_SIZE 107 /* what a sockaddr_un holds */

struct endpoint {
    char host[LD_MAX_ADDRESS_SIZE];
    const char *port;
};

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* NULL unless it is unix:PATH, or the URI form of that. */
static const char *socket_path(const char *address) {
    const char *path = after_prefix(address, "unix:");
    return path != NULL && after_prefix(path, "///") != NULL ? path + 2 : path;
}

/* gRPC reads an address as a URI with a list of paths, in which these signs mean something else. */
static bool check_socket_path(const char *address, struct ld_error *error) {
    const char *path = socket_path(address);
    return (*path != '\0' && strlen(path) <= MAX_PATH_SIZE && strpbrk(path, "%?#,") == NULL) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the address is %s; its path must have from 1 to %d bytes, and none of %%?#,",
                   ld_quote(ld_bytes_of(address)).text, MAX_PATH_SIZE);
}

/* False unless it is HOST:PORT or [HOST]:PORT. */
static bool split(const char *address, struct endpoint *endpoint) {
    const char *colon = strrchr(address, ':');
    if (colon == NULL || colon == address) {
        return false;
    }
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)(colon - address) - 2 * bracketed,
             address + bracketed);
    endpoint->port = colon + 1;
    long port = strtol(endpoint->port, NULL, 10);
    return endpoint->port[strspn(endpoint->port, "0123456789")] == '\0' && port > 0 &&
           port <= UINT16_MAX && strpbrk(endpoint->host, bracketed ? "/, " : "/, :") == NULL;
}

static bool add_name(struct ld_addresses *addresses, const char *address, struct ld_error *error) {
    if (!ld_check_given(address, "the address", error)) {
        return false;
    }
    const char *name = after_prefix(address, "dns:///");
    name = name == NULL ? address : name;
    if (strlen(name) >= LD_MAX_ADDRESS_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "an address has %zu bytes; the limit is %d",
                       strlen(name), LD_MAX_ADDRESS_SIZE - 1);
    }
    if (socket_path(name) != NULL && !check_socket_path(name, error)) {
        return false;
    }
    if (socket_path(name) == NULL && !split(name, &(struct endpoint){0})) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the address is %s; it must be one HOST:PORT or unix:PATH",
                       ld_quote(ld_bytes_of(address)).text);
    }
    char *copy = ld_arena_copy(&addresses->text, name, strlen(name) + 1, 1);
    return (copy != NULL && LD_ARRAY_PUSH(&addresses->names, copy)) || ld_out_of_memory(error);
}

bool ld_addresses_take(struct ld_addresses *addresses, const char *const *given, size_t count,
                       struct ld_error *error) {
    if (count == 0 || count > LD_MAX_ADDRESSES) {
        return LD_FAIL(error, count == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "there are %zu addresses; give from 1 to %d", count, LD_MAX_ADDRESSES);
    }
    bool taken = ld_check_list(given, count, "addresses", error);
    for (size_t i = 0; taken && i < count; i++) {
        taken = add_name(addresses, given[i], error);
    }
    return taken;
}

void ld_addresses_free(struct ld_addresses *addresses) {
    ld_arena_free(&addresses->text);
    free(addresses->names.items);
}

static struct ld_replica *find(const ld_replicas *replicas, uint64_t rank) {
    for (size_t i = 0; i < replicas->count; i++) {
        if (replicas->items[i].rank == rank) {
            return &replicas->items[i];
        }
    }
    return NULL;
}

struct replica_search {
    const struct ld_platform *platform;
    const ld_replicas *known;
    ld_replicas found;
    uint64_t key;
    struct ld_error *error;
};

static bool add(struct replica_search *lookup, struct ld_replica replica) {
    replica.rank = XXH3_64bits_withSeed(replica.target, strlen(replica.target), lookup->key);
    const struct ld_replica *known = find(lookup->known, replica.rank);
    replica.failed_at = known == NULL ? 0 : known->failed_at;
    return find(&lookup->found, replica.rank) != NULL || LD_ARRAY_PUSH(&lookup->found, replica);
}

static bool add_known(struct replica_search *lookup, const char *name) {
    bool added = true;
    for (size_t i = 0; added && i < lookup->known->count; i++) {
        added = lookup->known->items[i].name != name || add(lookup, lookup->known->items[i]);
    }
    return added;
}

/* False when memory runs out. */
static bool look_up(struct replica_search *lookup, const char *name) {
    struct endpoint endpoint;
    if (socket_path(name) != NULL || !split(name, &endpoint)) {
        struct ld_replica replica = {.name = name};
        snprintf(replica.target, sizeof replica.target, "%s", name);
        return add(lookup, replica);
    }
    ld_replicas answers = {0};
    bool added = lookup->platform->look_up(endpoint.host, endpoint.port, &answers, lookup->error) ||
                 (lookup->error->code != LD_EXHAUSTED && add_known(lookup, name));
    for (size_t i = 0; added && i < answers.count; i++) {
        answers.items[i].name = name;
        added = add(lookup, answers.items[i]);
    }
    free(answers.items);
    return added;
}

static int compare_ranks(const void *left, const void *right) {
    uint64_t a = ((const struct ld_replica *)left)->rank;
    uint64_t b = ((const struct ld_replica *)right)->rank;
    return (a > b) - (a < b);
}

bool ld_replicas_resolve(ld_replicas *replicas, const struct ld_addresses *addresses,
                         const struct ld_platform *platform, struct ld_error *error) {
    struct replica_search lookup = {
        .platform = platform, .known = replicas, .key = addresses->key, .error = error};
    ld_error_set(error, LD_UNAVAILABLE, "no address has a replica");
    for (size_t i = 0; i < addresses->names.count; i++) {
        if (!look_up(&lookup, addresses->names.items[i])) {
            free(lookup.found.items);
            return ld_out_of_memory(error);
        }
    }
    free(replicas->items);
    *replicas = lookup.found;
    if (replicas->count > 0) {
        qsort(replicas->items, replicas->count, sizeof *replicas->items, compare_ranks);
    }
    return replicas->count > 0;
}

const struct ld_replica *ld_replicas_choose(const ld_replicas *replicas, double now) {
    const struct ld_replica *best = replicas->items;
    for (size_t i = 0; i < replicas->count; i++) {
        const struct ld_replica *replica = &replicas->items[i];
        if (replica->failed_at == 0 || now - replica->failed_at > SECONDS_AVOIDED) {
            return replica;
        }
        best = replica->failed_at < best->failed_at ? replica : best;
    }
    return best;
}

void ld_replicas_mark_failed(ld_replicas *replicas, const struct ld_replica *replica, double now) {
    struct ld_replica *listed = find(replicas, replica->rank);
    if (listed != NULL) {
        listed->failed_at = now;
    }
}

const char *ld_replica_address(const struct ld_replica *replica) {
    return replica->target + (ld_replica_socket(replica) != NULL ? 0 : strlen("ipv4:"));
}

const char *ld_replica_socket(const struct ld_replica *replica) {
    return socket_path(replica->target);
}
