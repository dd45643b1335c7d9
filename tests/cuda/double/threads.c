#include "tests/cuda/double/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    LANES = 32,
    MAX_THREADS = 1024,
    STACK_SIZE = 64 << 10,
};

enum stop {
    AT_WARP_MEETING,
    AT_BARRIER,
    AT_END,
};

struct fibre {
    void *place[5]; /* for __builtin_setjmp, which unlike swapcontext makes no system call */
    bool exists;
    enum stop stop;
    int line;
    uint64_t value;
};

struct index threadIdx;
struct index blockIdx;

static struct fibre fibres[MAX_THREADS];
static struct meeting meetings[MAX_THREADS / LANES];
static uint32_t votes;
static void *scheduler[5];
static kernel *current_body;
static const struct ld_job *current_jobs;

void kernel_fault(const char *cause) {
    fprintf(stderr, "%s in thread %u of block (%u, %u)\n", cause, threadIdx.x, blockIdx.x,
            blockIdx.y);
    abort();
}

static uint32_t random_below(uint32_t limit) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % limit;
}

__attribute__((noinline)) static void jump(void **to) {
    __builtin_longjmp(to, 1);
}

__attribute__((noinline)) static void stop_at(enum stop stop, uint64_t value, int line) {
    struct fibre *fibre = &fibres[threadIdx.x];
    fibre->stop = stop;
    fibre->value = value;
    fibre->line = line;
    if (__builtin_setjmp(fibre->place) == 0) {
        jump(scheduler);
    }
}

const struct meeting *wait_for_warp(uint64_t value, int line) {
    stop_at(AT_WARP_MEETING, value, line);
    return &meetings[threadIdx.x / LANES];
}

uint32_t meet_block(bool vote, int line) {
    stop_at(AT_BARRIER, vote, line);
    return votes;
}

static void live(void) {
    for (;;) {
        current_body(current_jobs);
        stop_at(AT_END, 0, 0);
    }
}

static void start(struct fibre *fibre) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    static void *stacks[MAX_THREADS];
    stacks[fibre - fibres] = context.uc_stack.ss_sp;
    if (stacks[fibre - fibres] == NULL) {
        kernel_fault("no memory for a stack");
    }
    makecontext(&context, live, 0);
    fibre->exists = true;
    setcontext(&context);
}

__attribute__((noinline)) static void resume(uint32_t thread) {
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler) == 0) {
        if (!fibres[threadIdx.x].exists) {
            start(&fibres[threadIdx.x]);
        }
        jump(fibres[threadIdx.x].place);
    }
}

static void check_together(const struct fibre *one, const struct fibre *other) {
    if (one->stop != other->stop || one->line != other->line) {
        fprintf(stderr, "threads wait at lines %d and %d: ", one->line, other->line);
        kernel_fault("a barrier that not all reach");
    }
}

/* Runs each lane to its next stop. */
static enum stop run_warp(uint32_t warp) {
    const struct fibre *lanes = &fibres[warp * LANES];
    uint32_t scramble = random_below(LANES);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        resume(warp * LANES + (lane ^ scramble));
    }
    struct meeting *meeting = &meetings[warp];
    *meeting = (struct meeting){.lowest = UINT32_MAX};
    for (uint32_t lane = 0; lane < LANES; lane++) {
        check_together(lanes, &lanes[lane]);
        uint32_t value = (uint32_t)(meeting->values[lane] = lanes[lane].value);
        meeting->ballot |= (uint32_t)(value != 0) << lane;
        meeting->sum += value;
        meeting->highest = value > meeting->highest ? value : meeting->highest;
        meeting->lowest = value < meeting->lowest ? value : meeting->lowest;
    }
    return lanes->stop;
}

/* A warp usually keeps its turn, so that it can get far ahead of the others. */
static void run_to_barrier(uint32_t warp_count) {
    uint32_t running[MAX_THREADS / LANES];
    for (uint32_t warp = 0; warp < warp_count; warp++) {
        running[warp] = warp;
    }
    for (uint32_t count = warp_count; count > 0;) {
        uint32_t turn = random_below(count);
        enum stop stop;
        do {
            stop = run_warp(running[turn]);
        } while (stop == AT_WARP_MEETING && random_below(16) > 0);
        if (stop != AT_WARP_MEETING) {
            running[turn] = running[--count];
        }
    }
}

static void run_block(uint32_t threads) {
    do {
        run_to_barrier(threads / LANES);
        votes = 0;
        for (uint32_t thread = 0; thread < threads; thread++) {
            check_together(fibres, &fibres[thread]);
            votes += (uint32_t)fibres[thread].value;
        }
    } while (fibres->stop == AT_BARRIER);
}

/* From the last block to the first, so that none can rely on the usual order. */
void run_kernel(kernel *body, struct index grid, uint32_t threads, const struct ld_job *jobs) {
    current_body = body;
    current_jobs = jobs;
    for (blockIdx.y = grid.y; blockIdx.y-- > 0;) {
        for (blockIdx.x = grid.x; blockIdx.x-- > 0;) {
            run_block(threads);
        }
    }
}
