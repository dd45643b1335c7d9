#include "service/server/region_socket.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "service/server/listen.h"

enum {
    /* An exchange takes microseconds, so past this many the oldest has stalled and is disconnected.
     */
    MAX_PEERS = 256,
    RETRY_MILLISECONDS = 10,
};

struct ld_region_peer {
    struct ld_region_socket *server;
    uv_pipe_t pipe;
    uint8_t ticket[LD_TICKET_SIZE];
    size_t received;
    TAILQ_ENTRY(ld_region_peer) link;
};

static void free_peer(uv_handle_t *pipe) {
    free(pipe->data);
}

static void disconnect(struct ld_region_peer *peer) {
    TAILQ_REMOVE(&peer->server->peers, peer, link);
    peer->server->peer_count--;
    uv_close((uv_handle_t *)&peer->pipe, free_peer);
}

/* One byte always fits a new socket's buffer. If it is lost, the client sees the socket close. */
static void send_descriptor(int socket, int descriptor) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(socket, &message, MSG_NOSIGNAL);
}

static void provide_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer) {
    struct ld_region_peer *peer = pipe->data;
    (void)suggested;
    *buffer = uv_buf_init((char *)peer->ticket + peer->received,
                          (unsigned)(LD_TICKET_SIZE - peer->received));
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer) {
    struct ld_region_peer *peer = pipe->data;
    (void)buffer;
    if (size < 0) {
        disconnect(peer);
        return;
    }
    peer->received += (size_t)size;
    if (peer->received < LD_TICKET_SIZE) {
        return;
    }
    int descriptor = ld_region_pool_redeem(peer->server->pool, peer->ticket);
    if (descriptor >= 0) {
        int socket;
        uv_fileno((uv_handle_t *)pipe, &socket);
        send_descriptor(socket, descriptor);
        close(descriptor);
    }
    disconnect(peer);
}

/* libuv reports no further connection until this one is accepted, so it is never given up. */
static void accept_peer(uv_timer_t *retry) {
    struct ld_region_socket *server = retry->data;
    uv_stream_t *listener = (uv_stream_t *)&server->listener;
    struct ld_region_peer *peer = calloc(1, sizeof *peer);
    if (peer == NULL) {
        uv_timer_start(retry, accept_peer, RETRY_MILLISECONDS, 0);
        return;
    }
    if (server->peer_count == MAX_PEERS) {
        disconnect(TAILQ_FIRST(&server->peers));
    }
    peer->server = server;
    peer->pipe.data = peer;
    uv_pipe_init(listener->loop, &peer->pipe, 0);
    TAILQ_INSERT_TAIL(&server->peers, peer, link);
    server->peer_count++;
    uv_stream_t *pipe = (uv_stream_t *)&peer->pipe;
    if (uv_accept(listener, pipe) != 0 || uv_read_start(pipe, provide_buffer, on_read) != 0) {
        disconnect(peer);
    }
}

static void on_connection(uv_stream_t *listener, int status) {
    struct ld_region_socket *server = listener->data;
    if (status == 0) {
        accept_peer(&server->retry);
    }
}

static void remove_if_abandoned(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) && !ld_socket_is_served(path)) {
        unlink(path);
    }
}

bool ld_region_socket_open(struct ld_region_socket *server, uv_loop_t *loop, const char *path,
                           struct ld_region_pool *pool, struct ld_error *error) {
    *server =
        (struct ld_region_socket){.pool = pool, .listener.data = server, .retry.data = server};
    TAILQ_INIT(&server->peers);
    snprintf(server->path, sizeof server->path, "%s", path);
    uv_pipe_init(loop, &server->listener, 0);
    uv_timer_init(loop, &server->retry);
    remove_if_abandoned(path);
    int status = uv_pipe_bind(&server->listener, path);
    if (status == 0) {
        status = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    }
    return status == 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot offer shared memory on %s: %s",
                   ld_quote(ld_bytes_of(path)).text, uv_strerror(status));
}

void ld_region_socket_close(struct ld_region_socket *server) {
    while (!TAILQ_EMPTY(&server->peers)) {
        disconnect(TAILQ_FIRST(&server->peers));
    }
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->retry, NULL);
}
