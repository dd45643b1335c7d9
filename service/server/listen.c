#include "service/server/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_HOST_SIZE = 255
};

/* gRPC also takes the URI form, unix:///PATH. */
const char *ld_socket_path(const char *address) {
    if (strncmp(address, "unix:", strlen("unix:")) != 0) {
        return NULL;
    }
    return address +
           strlen(strncmp(address, "unix:///", strlen("unix:///")) == 0 ? "unix://" : "unix:");
}

bool ld_socket_path_check(const char *path, struct ld_error *error) {
    return (*path != '\0' && strlen(path) <= LD_MAX_SOCKET_PATH) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "a socket's path has from 1 to %d bytes",
                   LD_MAX_SOCKET_PATH);
}

bool ld_address_check(const char *address, struct ld_error *error) {
    const char *path = ld_socket_path(address);
    if (path != NULL) {
        /* gRPC reads an address as a URI, so it or its clients would take another path. */
        return ld_socket_path_check(path, error) &&
               (strpbrk(path, "%?#,") == NULL ||
                LD_FAIL(error, LD_INVALID_ARGUMENT, "a socket's path can have none of %%?#,"));
    }
    const char *colon = strrchr(address, ':');
    const char *port = colon == NULL ? "" : colon + 1;
    size_t host_size = colon == NULL ? 0 : (size_t)(colon - address);
    bool bare_ipv6 = strchr(address, ':') != colon && address[0] != '[';
    return (host_size > 0 && host_size <= MAX_HOST_SIZE && !bare_ipv6 && *port != '\0' &&
            strspn(port, "0123456789") == strlen(port) && strtoul(port, NULL, 10) <= UINT16_MAX) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "expected HOST:PORT, such as 127.0.0.1:50051 or [::]:50051, or unix:PATH");
}

static bool is_loopback(const struct addrinfo *answer) {
    const void *address = answer->ai_addr;
    if (answer->ai_family == AF_INET) {
        in_addr_t ip = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
        return ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(ip) ||
           (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

bool ld_address_is_local(const char *address) {
    if (ld_socket_path(address) != NULL) {
        return true;
    }
    int brackets = address[0] == '[';
    char host[MAX_HOST_SIZE + 1];
    snprintf(host, sizeof host, "%.*s", (int)(strrchr(address, ':') - address) - 2 * brackets,
             address + brackets);
    struct addrinfo *answers;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &answers) != 0) {
        return false;
    }
    bool local = true;
    for (const struct addrinfo *each = answers; each != NULL; each = each->ai_next) {
        local &= is_loopback(each);
    }
    freeaddrinfo(answers);
    return local;
}

bool ld_socket_is_served(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) {
        return false;
    }
    /* EAGAIN is from a listener whose queue is full. */
    bool served =
        connect(probe, (const struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN;
    close(probe);
    return served;
}

bool ld_listen(grpc_server *server, const char *address, struct ld_tls *tls,
               struct ld_listener *listener, struct ld_error *error) {
    const char *path = ld_socket_path(address);
    struct ld_quoted quoted = ld_quote(ld_bytes_of(address));
    /* gRPC replaces a socket file without asking whether anyone still serves on it. */
    if (path != NULL && ld_socket_is_served(path)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot listen on %s: it is in use",
                       quoted.text);
    }
    char target[sizeof listener->address];
    snprintf(target, sizeof target, "%s%s",
             path == NULL ? "" : "unix:", path == NULL ? address : path);
    listener->tls = (struct ld_tls_listener){.tls = tls};
    grpc_server_credentials *credentials = tls != NULL && path == NULL
                                               ? ld_tls_credentials(&listener->tls)
                                               : grpc_insecure_server_credentials_create();
    int port = grpc_server_add_http2_port(server, target, credentials);
    grpc_server_credentials_release(credentials);
    if (port == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot listen on %s: %s", quoted.text,
                       path == NULL
                           ? "it is in use, or is not an address of this machine"
                           : "its folder is missing or read-only, or a file is in the way");
    }
    if (path == NULL) {
        snprintf(listener->address, sizeof listener->address, "%.*s:%d",
                 (int)(strrchr(address, ':') - address), address, port);
    } else {
        memcpy(listener->address, target, sizeof target);
    }
    return true;
}
