/* The real service, as a child of the test. */
#pragma once

#include <logitd/client.h>
#include <stdio.h>
#include <sys/types.h>

#define FLAGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct service {
    pid_t process;
    FILE *log;
    char folder[64];
    char unix_address[96];
    char tcp_address[96];
};

/* Listens on a unix socket and on loopback. `flags` ends with NULL, or is NULL. */
struct service service_start(const char *const *flags);
/* Starts one that has ended again, at the same unix address. */
void service_restart(struct service *service, const char *const *flags);
/* Fails unless it exits with 0, as it does not after a sanitizer's report. */
void service_stop(struct service *service);
/* The same for one that has had its signal. */
void service_await_exit(struct service *service);
void service_kill(struct service *service);
/* Returns once it can do nothing more. */
void service_freeze(const struct service *service);

/* For cmocka: one service for a group of tests. */
int service_set_up(void **state);
int service_tear_down(void **state);

logitd_sampler *connect_with(const char *address, logitd_transport transport, uint32_t top_n);
