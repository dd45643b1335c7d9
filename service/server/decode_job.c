#include "service/server/decode_job.h"

#include "logitd/v1/sampler.pb-c.h"
#include "service/process/heap.h"
#include "service/wire/unpack.h"

/* Bytes that take a few milliseconds. */
#define LONG_DECODE (512 << 10)

static void decode_on_thread(uv_work_t *work) {
    struct ld_decode_job *job = work->data;
    ld_heap_set_ceiling(job->heap_ceiling);
    job->succeeded = job->decode(job->request, &job->error);
}

static void after_decoding(uv_work_t *work, int status) {
    struct ld_decode_job *job = work->data;
    (void)status;
    job->done(job->context);
}

/* Every request that has logits has them in the same field. */
static bool is_long(struct ld_slices message) {
    return ld_slices_size(message) >= LONG_DECODE &&
           ld_size_without_logits(&logitd__v1__stream_request__descriptor, message) >= LONG_DECODE;
}

bool ld_decode_job_run(struct ld_decode_job *job, uv_loop_t *loop) {
    job->work.data = job;
    if (is_long(job->request->message) &&
        uv_queue_work(loop, &job->work, decode_on_thread, after_decoding) == 0) {
        return false;
    }
    job->succeeded = job->decode(job->request, &job->error);
    return true;
}
