#include "cli/load/run.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "cli/load/clock.h"
#include "cli/load/worker.h"

/* Streams go through these together. */
enum phase {
    CONNECTING,
    STEPPING,
    CHECKING
};

struct stream {
    struct run *run;
    pthread_t thread;
    struct ld_worker worker;
};

struct run {
    const struct ld_workload *plan;
    struct stream *streams;
    size_t stream_count; /* that have a thread */

    pthread_mutex_t lock;
    pthread_cond_t stream_waits;
    pthread_cond_t phase_begins;
    enum phase phase;
    size_t waiting; /* streams that are through with the phase */

    uint64_t start;
    uint64_t measured_from;
    uint64_t end;

    /* For progress. */
    _Atomic uint64_t tokens;
    _Atomic uint64_t slowest_step;
};

static atomic_bool stopping;

static void stop(int signal_number) {
    (void)signal_number;
    stopping = true;
}

static void await_phase(struct run *run, enum phase phase) {
    pthread_mutex_lock(&run->lock);
    run->waiting++;
    pthread_cond_signal(&run->stream_waits);
    while (run->phase != phase) {
        pthread_cond_wait(&run->phase_begins, &run->lock);
    }
    pthread_mutex_unlock(&run->lock);
}

static void begin_phase(struct run *run, enum phase phase) {
    pthread_mutex_lock(&run->lock);
    run->waiting = 0;
    run->phase = phase;
    pthread_mutex_unlock(&run->lock);
    pthread_cond_broadcast(&run->phase_begins);
}

/* Returns whether they are all through by `deadline`. */
static bool await_streams(struct run *run, uint64_t deadline) {
    struct timespec until = ld_timespec_of(deadline);
    pthread_mutex_lock(&run->lock);
    while (run->waiting < run->stream_count &&
           pthread_cond_timedwait(&run->stream_waits, &run->lock, &until) == 0) {
    }
    bool through = run->waiting == run->stream_count;
    pthread_mutex_unlock(&run->lock);
    return through;
}

static void sleep_until(uint64_t time) {
    for (uint64_t now; !stopping && (now = ld_now()) < time;) {
        uint64_t look_again = now + LD_SECOND / 10;
        struct timespec until = ld_timespec_of(time < look_again ? time : look_again);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
}

/* At a fixed rate the streams take turns on one timetable, which no slow answer shifts. */
static uint64_t due_time(const struct stream *stream, uint64_t step) {
    const struct ld_workload *plan = stream->run->plan;
    if (plan->rate == 0) {
        return ld_now();
    }
    double tokens_before = (double)(step * plan->streams + stream->worker.index) * plan->batch;
    return stream->run->start + ld_nanoseconds(tokens_before / plan->rate);
}

static bool take_step(struct stream *stream, uint64_t due) {
    struct run *run = stream->run;
    struct ld_worker *worker = &stream->worker;
    uint64_t tokens_before = worker->totals.answered_tokens;
    if (!ld_worker_step(worker, due, run->measured_from)) {
        return false;
    }
    run->tokens += worker->totals.answered_tokens - tokens_before;
    uint64_t latency = worker->answered_at - due;
    uint64_t slowest = run->slowest_step;
    while (latency > slowest &&
           !atomic_compare_exchange_weak(&run->slowest_step, &slowest, latency)) {
    }
    return true;
}

/* Leaving these out would hide the worst of an overload. Each has waited at least until now. */
static void count_unsent_steps(struct stream *stream, uint64_t step) {
    struct ld_totals *totals = &stream->worker.totals;
    uint64_t now = ld_now();
    for (uint64_t due; (due = due_time(stream, step)) < stream->run->end && due < now; step++) {
        totals->unsent_steps++;
        ld_histogram_add(&totals->latency, now - due);
    }
}

static void take_steps(struct stream *stream) {
    const struct run *run = stream->run;
    const struct ld_workload *plan = run->plan;
    for (uint64_t step = 0; plan->steps == 0 || stream->worker.totals.steps < plan->steps; step++) {
        uint64_t due = due_time(stream, step);
        sleep_until(due < run->end ? due : run->end);
        if (stopping || ld_now() >= run->end) {
            count_unsent_steps(stream, step);
            return;
        }
        if (!take_step(stream, due)) {
            stopping = true;
            return;
        }
    }
}

static void *run_stream(void *context) {
    struct stream *stream = context;
    /* By default a sleep may run 50 microseconds over, which would count as latency. */
    prctl(PR_SET_TIMERSLACK, 1);
    if (!ld_worker_start(&stream->worker)) {
        stopping = true;
    }
    await_phase(stream->run, STEPPING);
    take_steps(stream);
    await_phase(stream->run, CHECKING);
    ld_worker_finish(&stream->worker);
    return NULL;
}

static bool start_streams(struct run *run, struct ld_error *error) {
    bool started = true;
    while (started && run->stream_count < run->plan->streams) {
        struct stream *stream = &run->streams[run->stream_count];
        stream->run = run;
        stream->worker.plan = run->plan;
        stream->worker.stopping = &stopping;
        stream->worker.index = run->stream_count;
        started = pthread_create(&stream->thread, NULL, run_stream, stream) == 0 ||
                  LD_FAIL(error, LD_EXHAUSTED, "cannot start stream %zu", run->stream_count);
        run->stream_count += started;
    }
    while (!await_streams(run, ld_now() + LD_SECOND)) {
    }
    for (size_t i = 0; started && i < run->stream_count; i++) {
        *error = run->streams[i].worker.totals.first_fault;
        started = error->code == LD_OK;
    }
    return started;
}

static void show_progress(struct run *run) {
    if (await_streams(run, run->measured_from)) {
        return;
    }
    run->tokens = run->slowest_step = 0;
    fputs("logitd: measuring\n", stderr);
    for (uint64_t second = 1; !await_streams(run, run->measured_from + second * LD_SECOND);
         second++) {
        fprintf(stderr, "logitd: %4" PRIu64 " s %10" PRIu64 " tokens/s, slowest step %.2f ms\n",
                second, atomic_exchange(&run->tokens, 0),
                (double)atomic_exchange(&run->slowest_step, 0) / 1e6);
    }
}

/* Returns the seconds that were measured. */
static double measure(struct run *run) {
    if (!stopping) {
        ld_worker_time_empty_round_trips(&run->streams[0].worker);
    }
    run->start = ld_now();
    run->measured_from = run->start + ld_nanoseconds(run->plan->warmup);
    run->end = run->measured_from + ld_nanoseconds(run->plan->duration);
    bool runs = !stopping;
    begin_phase(run, STEPPING);
    if (runs) {
        show_progress(run);
    }
    while (!await_streams(run, ld_now() + LD_SECOND)) {
    }
    uint64_t now = ld_now();
    if (runs) {
        fputs("logitd: checking the answers\n", stderr);
    }
    return now < run->measured_from ? 0 : (double)(now - run->measured_from) / (double)LD_SECOND;
}

/* A second signal has its usual effect. */
static void stop_on_signals(void) {
    struct sigaction action = {.sa_handler = stop, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void init_timed_condition(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool ld_load_run(const struct ld_workload *plan, struct ld_load_outcome *outcome,
                 struct ld_error *error) {
    struct run run = {.plan = plan,
                      .streams = calloc(plan->streams, sizeof *run.streams),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .phase_begins = PTHREAD_COND_INITIALIZER};
    if (run.streams == NULL) {
        return ld_out_of_memory(error);
    }
    init_timed_condition(&run.stream_waits);
    stop_on_signals();
    bool started = start_streams(&run, error);
    if (!started) {
        stopping = true;
    }
    outcome->seconds = measure(&run);
    begin_phase(&run, CHECKING);
    for (size_t i = 0; i < run.stream_count; i++) {
        pthread_join(run.streams[i].thread, NULL);
        ld_totals_merge(&outcome->totals, &run.streams[i].worker.totals);
    }
    free(run.streams);
    return started;
}
