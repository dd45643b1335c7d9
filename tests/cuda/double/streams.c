/* The double's streams, events and graphs. Work runs as soon as it can, in the calling thread. A
 * test holds a stream up with cuStreamWaitValue32, as it would a real one. */
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "tests/cuda/double/state.h"
#include "tests/cuda/double/threads.h"

enum {
    /* No test holds a stream for this long while another thread waits for it. */
    PATIENCE_MICROSECONDS = 60000000,
    POLL_MICROSECONDS = 500,
};

/* The point where a stream has done this much of its work. */
struct CUevent_st {
    const struct CUstream_st *stream;
    uint64_t done;
};

struct work {
    enum {
        COPY,
        LAUNCH,
        FREE,
        AWAIT_EVENT,
        AWAIT_VALUE,
    } kind;
    CUdeviceptr target;
    CUdeviceptr source;
    size_t size; /* or the value awaited, or the threads of a block */
    kernel *body;
    struct index grid;
    struct CUevent_st event;
    STAILQ_ENTRY(work) link;
};

STAILQ_HEAD(works, work);

struct CUgraph_st {
    struct works works;
};

struct CUstream_st {
    struct works waiting;
    uint64_t given;
    uint64_t done;
    struct CUgraph_st *capture;
    struct CUstream_st *next;
};

static struct CUstream_st default_stream = {.waiting =
                                                STAILQ_HEAD_INITIALIZER(default_stream.waiting)};

static _Thread_local CUstreamCaptureMode capture_mode;

static CUstream resolve(CUstream stream) {
    return stream == NULL || stream == CU_STREAM_LEGACY ? &default_stream : stream;
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (memory == NULL) {
        misuse("a lack of memory");
    }
    return memory;
}

static bool has_passed(struct CUevent_st event) {
    return event.stream == NULL || event.stream->done >= event.done;
}

static bool try_to_do(const struct work *work) {
    switch (work->kind) {
    case COPY:
        memcpy(host_pointer(work->target), host_pointer(work->source), work->size);
        return true;
    case LAUNCH:
        run_kernel(work->body, work->grid, (uint32_t)work->size, host_pointer(work->source));
        return true;
    case FREE:
        release_memory(work->target);
        return true;
    case AWAIT_EVENT:
        return has_passed(work->event);
    default:
        return __atomic_load_n((uint32_t *)host_pointer(work->source), __ATOMIC_ACQUIRE) >=
               work->size;
    }
}

/* Returns whether all streams are idle. */
static bool advance(void) {
    bool is_idle = true;
    for (CUstream stream = &default_stream; stream != NULL;) {
        struct work *work = STAILQ_FIRST(&stream->waiting);
        if (work != NULL && try_to_do(work)) {
            STAILQ_REMOVE_HEAD(&stream->waiting, link);
            free(work);
            stream->done++;
            stream = &default_stream;
            is_idle = true;
        } else {
            is_idle = is_idle && work == NULL;
            stream = stream->next;
        }
    }
    return is_idle;
}

static CUresult give(CUstream handle, struct work work) {
    CUstream stream = resolve(handle);
    struct work *kept = memcpy(allocate(sizeof work), &work, sizeof work);
    if (stream->capture != NULL) {
        STAILQ_INSERT_TAIL(&stream->capture->works, kept, link);
        return CUDA_SUCCESS;
    }
    STAILQ_INSERT_TAIL(&stream->waiting, kept, link);
    stream->given++;
    advance();
    return CUDA_SUCCESS;
}

/* Without an event, for all streams. */
static bool is_over(const struct CUevent_st *event) {
    ENTER(false);
    for (CUstream stream = &default_stream; stream != NULL; stream = stream->next) {
        if (stream->capture != NULL && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
            misuse("a wait or a query that would spoil a capture");
        }
    }
    bool is_idle = advance();
    return event == NULL ? is_idle : has_passed(*event);
}

static CUresult wait_for(const struct CUevent_st *event) {
    for (int waited = 0; !is_over(event); waited += POLL_MICROSECONDS) {
        if (waited > PATIENCE_MICROSECONDS) {
            misuse("a wait for a stream that is held up");
        }
        usleep(POLL_MICROSECONDS);
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return wait_for(NULL);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    (void)Flags;
    CALL()
    CUstream stream = *phStream = allocate(sizeof *stream);
    STAILQ_INIT(&stream->waiting);
    stream->next = default_stream.next;
    default_stream.next = stream;
    return CUDA_SUCCESS;
}

/* Its memory stays, since events may outlive it. */
CUresult cuStreamDestroy(CUstream hStream) {
    (void)hStream;
    ENTER(false);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    struct CUevent_st end;
    cuEventRecord(&end, hStream);
    return wait_for(&end);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
    CALL()
    return flags != CU_STREAM_WAIT_VALUE_GEQ
               ? CUDA_ERROR_NOT_SUPPORTED
               : give(stream, (struct work){.kind = AWAIT_VALUE, .source = addr, .size = value});
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    (void)Flags;
    CALL()
    return give(hStream, (struct work){.kind = AWAIT_EVENT, .event = *hEvent});
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    CALL()
    if (kind_of_memory(dst, ByteCount) == UNKNOWN_MEMORY ||
        kind_of_memory(src, ByteCount) == UNKNOWN_MEMORY) {
        misuse("a copy of memory that is not pinned, which would make the host wait");
    }
    return give(hStream,
                (struct work){.kind = COPY, .target = dst, .source = src, .size = ByteCount});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    return cuMemcpyAsync(dstDevice, (CUdeviceptr)srcHost, ByteCount, hStream);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    cuCtxSynchronize();
    memcpy(host_pointer(dst), host_pointer(src), ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    ENTER(false);
    return give(hStream, (struct work){.kind = FREE, .target = dptr});
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    CALL()
    if (config->gridDimX == 0 || config->gridDimY == 0 || config->gridDimY > UINT16_MAX ||
        config->gridDimZ * config->blockDimY * config->blockDimZ != 1 ||
        config->sharedMemBytes != 0 || extra != NULL) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    return give(config->hStream, (struct work){.kind = LAUNCH,
                                               .source = *(CUdeviceptr *)kernelParams[0],
                                               .size = config->blockDimX,
                                               .body = *(kernel **)f,
                                               .grid = {config->gridDimX, config->gridDimY}});
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    (void)Flags;
    CALL()
    *phEvent = allocate(sizeof **phEvent);
    count_holding(1);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER(false);
    free(hEvent);
    count_holding(-1);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER(false);
    *hEvent = (struct CUevent_st){resolve(hStream), resolve(hStream)->given};
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
    return is_over(hEvent) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    return wait_for(hEvent);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    CALL()
    *captureStatus = resolve(hStream)->capture != NULL ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                       : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    (void)mode;
    CALL()
    if (resolve(hStream) == &default_stream) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    hStream->capture = allocate(sizeof *hStream->capture);
    STAILQ_INIT(&hStream->capture->works);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    CALL()
    *phGraph = hStream->capture;
    hStream->capture = NULL;
    return CUDA_SUCCESS;
}

/* The executable graph is the graph itself, and lasts no longer. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    (void)flags;
    *phGraphExec = (CUgraphExec)hGraph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    CALL()
    struct work *work;
    STAILQ_FOREACH(work, &((CUgraph)hGraphExec)->works, link) {
        give(hStream, *work);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    for (struct work *work = STAILQ_FIRST(&hGraph->works), *next; work != NULL; work = next) {
        next = STAILQ_NEXT(work, link);
        free(work);
    }
    free(hGraph);
    return CUDA_SUCCESS;
}
