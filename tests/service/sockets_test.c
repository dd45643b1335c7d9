#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "service/process/heap.h"
#include "service/server/listen.h"
#include "service/server/region_socket.h"
#include "tests/unit.h"

static char folder[] = "/tmp/logitd-sockets-XXXXXX";
static struct sockaddr_un address = {.sun_family = AF_UNIX};

static int make_folder(void **state) {
    (void)state;
    return mkdtemp(folder) == NULL ||
           snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder) < 0;
}

static int remove_folder(void **state) {
    (void)state;
    return rmdir(folder);
}

static int connect_peer(void) {
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(peer, (const struct sockaddr *)&address, sizeof address), 0);
    return peer;
}

static void a_listener_with_a_full_queue_still_holds_its_path(void **state) {
    (void)state;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 0), 0);
    int peer = connect_peer();
    assert_true(ld_socket_is_served(address.sun_path));
    close(peer);
    close(listener);
    assert_false(ld_socket_is_served(address.sun_path));
    unlink(address.sun_path);
}

static void the_region_socket_takes_peers_again_once_there_is_memory(void **state) {
    (void)state;
    uv_loop_t loop;
    struct ld_region_pool pool = {0};
    struct ld_region_socket server;
    struct ld_error error;
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_true(ld_region_socket_open(&server, &loop, address.sun_path, &pool, &error));
    int first = connect_peer();
    int second = connect_peer();

    ld_heap_set_ceiling(0);
    uv_run(&loop, UV_RUN_ONCE);
    ld_heap_set_ceiling(SIZE_MAX);
    assert_int_equal(server.peer_count, 0);
    /* The alarm ends the wait for a socket that never recovers. */
    alarm(60);
    while (server.peer_count < 2) {
        uv_run(&loop, UV_RUN_NOWAIT);
    }
    alarm(0);

    close(first);
    close(second);
    ld_region_socket_close(&server);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listener_with_a_full_queue_still_holds_its_path),
        cmocka_unit_test(the_region_socket_takes_peers_again_once_there_is_memory),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
