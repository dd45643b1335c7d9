/* Decodes a request on the loop, or on one of libuv's threads if that would hold the loop up, as
 * the megabytes of tokens in a rebuild would. Logits are never decoded, so a step stays on the
 * loop. */
#pragma once

#include <uv.h>

#include "service/batch/request.h"

struct ld_decode_job {
    bool (*decode)(struct ld_request *request, struct ld_error *error);
    struct ld_request *request;
    size_t heap_ceiling; /* on another thread */
    void (*done)(void *context);
    void *context;

    bool succeeded;
    struct ld_error error;
    uv_work_t work;
};

/* Returns true if the job is done. Otherwise `done` is called later, on the loop. */
bool ld_decode_job_run(struct ld_decode_job *job, uv_loop_t *loop);
