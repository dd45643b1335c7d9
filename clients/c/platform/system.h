/* The parts of the real platform. clients/c/client/platform.h has their contracts. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "clients/c/client/platform.h"

extern const struct ld_platform ld_system_platform;

struct ld_link *ld_grpc_dial(const struct ld_replica *replica, const logitd_client_options *options,
                             struct ld_error *error);

bool ld_system_look_up(const char *host, const char *port, ld_replicas *found,
                       struct ld_error *error);

double ld_system_now(void);
void ld_system_sleep(double seconds);
/* Blocks, in this thread, all but those of its own faults. Returns the mask that it had. */
sigset_t ld_signals_block(void);
/* The thread takes none of the program's signals. */
bool ld_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);
struct ld_background_job *ld_job_start(void (*work)(void *context), void *context);

void *ld_map_private(size_t size, struct ld_error *error);
int ld_claim_region(const char *path, struct ld_bytes ticket, struct ld_error *error);
bool ld_await_claim(int claim, double seconds);
void ld_end_claim(int claim);
void *ld_map_region(int claim, size_t size, struct ld_error *error);
void ld_unmap(void *memory, size_t size);
/* For pthread_atfork. The last gives a child zeros of its own in place of each region. */
void ld_mappings_lock(void);
void ld_mappings_unlock(void);
void ld_mappings_disown(void);
