#include "service/server/ticket_office.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "service/server/listen.h"

enum {
    /* A visit takes microseconds, so past this many the oldest has stalled and is sent away. */
    MAX_VISITORS = 256,
    RETRY_MILLISECONDS = 10,
};

struct ld_visitor {
    struct ld_ticket_office *office;
    uv_pipe_t pipe;
    uint8_t ticket[LD_TICKET_SIZE];
    size_t received;
    TAILQ_ENTRY(ld_visitor) link;
};

static void free_visitor(uv_handle_t *pipe) {
    free(pipe->data);
}

static void dismiss(struct ld_visitor *visitor) {
    TAILQ_REMOVE(&visitor->office->visitors, visitor, link);
    visitor->office->visitor_count--;
    uv_close((uv_handle_t *)&visitor->pipe, free_visitor);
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

static void lend_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer) {
    struct ld_visitor *visitor = pipe->data;
    (void)suggested;
    *buffer = uv_buf_init((char *)visitor->ticket + visitor->received,
                          (unsigned)(LD_TICKET_SIZE - visitor->received));
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer) {
    struct ld_visitor *visitor = pipe->data;
    (void)buffer;
    if (size < 0) {
        dismiss(visitor);
        return;
    }
    visitor->received += (size_t)size;
    if (visitor->received < LD_TICKET_SIZE) {
        return;
    }
    int descriptor = ld_region_pool_redeem(visitor->office->pool, visitor->ticket);
    if (descriptor >= 0) {
        int socket;
        uv_fileno((uv_handle_t *)pipe, &socket);
        send_descriptor(socket, descriptor);
        close(descriptor);
    }
    dismiss(visitor);
}

/* libuv reports no further connection until this one is accepted, so it is never given up. */
static void admit(uv_timer_t *retry) {
    struct ld_ticket_office *office = retry->data;
    uv_stream_t *listener = (uv_stream_t *)&office->listener;
    struct ld_visitor *visitor = calloc(1, sizeof *visitor);
    if (visitor == NULL) {
        uv_timer_start(retry, admit, RETRY_MILLISECONDS, 0);
        return;
    }
    if (office->visitor_count == MAX_VISITORS) {
        dismiss(TAILQ_FIRST(&office->visitors));
    }
    visitor->office = office;
    visitor->pipe.data = visitor;
    uv_pipe_init(listener->loop, &visitor->pipe, 0);
    TAILQ_INSERT_TAIL(&office->visitors, visitor, link);
    office->visitor_count++;
    uv_stream_t *pipe = (uv_stream_t *)&visitor->pipe;
    if (uv_accept(listener, pipe) != 0 || uv_read_start(pipe, lend_buffer, on_read) != 0) {
        dismiss(visitor);
    }
}

static void on_connection(uv_stream_t *listener, int status) {
    struct ld_ticket_office *office = listener->data;
    if (status == 0) {
        admit(&office->retry);
    }
}

static void remove_if_abandoned(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) && !ld_socket_is_served(path)) {
        unlink(path);
    }
}

bool ld_ticket_office_open(struct ld_ticket_office *office, uv_loop_t *loop, const char *path,
                           struct ld_region_pool *pool, struct ld_error *error) {
    *office =
        (struct ld_ticket_office){.pool = pool, .listener.data = office, .retry.data = office};
    TAILQ_INIT(&office->visitors);
    snprintf(office->path, sizeof office->path, "%s", path);
    uv_pipe_init(loop, &office->listener, 0);
    uv_timer_init(loop, &office->retry);
    remove_if_abandoned(path);
    int status = uv_pipe_bind(&office->listener, path);
    if (status == 0) {
        status = uv_listen((uv_stream_t *)&office->listener, SOMAXCONN, on_connection);
    }
    return status == 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot offer shared memory on %s: %s",
                   ld_quote(ld_bytes_of(path)).text, uv_strerror(status));
}

void ld_ticket_office_close(struct ld_ticket_office *office) {
    while (!TAILQ_EMPTY(&office->visitors)) {
        dismiss(TAILQ_FIRST(&office->visitors));
    }
    uv_close((uv_handle_t *)&office->listener, NULL);
    uv_close((uv_handle_t *)&office->retry, NULL);
}
