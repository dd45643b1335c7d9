/* gRPC 1.51 stops listening for good when accept4 fails for want of a descriptor, and the service
 * would then look healthy and take no one. So the program brings its own accept4, which the
 * libraries call in place of libc's. It turns away the connections that there is no room for.
 *
 * That release has no supported way round this. It has no limit on connections, and one that the
 * program accepted itself and gave to grpc_server_add_channel_from_fd could not use TLS. gRPC's
 * pull request 33656 makes it try again, so accept4 can go once every supported gRPC has that. */
#include "service/server/descriptors.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "service/process/journal.h"

static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static int spare = -1; /* given up for a moment, since refusing a connection takes a descriptor */

void ld_descriptors_prepare(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    spare = eventfd(0, EFD_CLOEXEC);
}

/* No listener blocks, so this ends with its queue. */
static void turn_away(int listener) {
    bool refused = false;
    pthread_mutex_lock(&spare_lock);
    if (spare >= 0) {
        close(spare);
    }
    for (int peer; (peer = (int)syscall(SYS_accept4, listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        close(peer);
        refused = true;
    }
    spare = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_unlock(&spare_lock);
    if (refused && ld_journal_has_room(LD_WARNING)) {
        ld_journal(LD_WARNING, NULL, "refused a connection: raise the limit on open files");
    }
}

int ld_accept(int listener, struct sockaddr *address, socklen_t *size,
              int flags) __asm__("accept4");

int ld_accept(int listener, struct sockaddr *address, socklen_t *size, int flags) {
    int peer = (int)syscall(SYS_accept4, listener, address, size, flags);
    if (peer < 0 && (errno == EMFILE || errno == ENFILE)) {
        turn_away(listener);
        errno = EAGAIN;
    }
    return peer;
}
