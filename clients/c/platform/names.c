/* Looking up a host's addresses. */
#include <netdb.h>
#include <stdio.h>

#include "clients/c/platform/system.h"

/* False when memory runs out. */
static bool add_answer(ld_replicas *found, const struct addrinfo *answer) {
    char host[INET6_ADDRSTRLEN + sizeof "%interface-name"];
    char port[sizeof "65535"];
    if (getnameinfo(answer->ai_addr, answer->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return true;
    }
    struct ld_replica replica = {0};
    snprintf(replica.target, sizeof replica.target,
             answer->ai_family == AF_INET6 ? "ipv6:[%s]:%s" : "ipv4:%s:%s", host, port);
    return LD_ARRAY_PUSH(found, replica);
}

bool ld_system_look_up(const char *host, const char *port, ld_replicas *found,
                       struct ld_error *error) {
    struct addrinfo *answers;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, port, &hints, &answers);
    if (status != 0) {
        return LD_FAIL(error, LD_UNAVAILABLE, "cannot look up %s: %s",
                       ld_quote(ld_bytes_of(host)).text, gai_strerror(status));
    }
    bool added = true;
    for (const struct addrinfo *each = answers; added && each != NULL; each = each->ai_next) {
        added = add_answer(found, each);
    }
    freeaddrinfo(answers);
    return added || ld_out_of_memory(error);
}
