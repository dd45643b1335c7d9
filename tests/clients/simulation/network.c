#include "tests/clients/simulation/network.h"

#include <math.h>

#include "logitd/v1/sampler.pb-c.h"
#include "tests/clients/simulation/dice.h"
#include "tests/clients/simulation/replica.h"
#include "tests/sequence/failing.h"
#include "tests/unit.h"

#define LONGEST_DELAY 0.002

enum {
    MOST_REPLICAS = 3,
    /* Both are small, so that steps are cut into several requests. */
    MESSAGE_SIZE = 32 << 10,
    ROWS_IN_A_REQUEST = 7,
};

struct host {
    struct simulated_replica replica;
    double down_until;
    double stalled_until;
    double draining_until;
};

/* A message on its way. Parts that the client lent are read only when it arrives. */
struct packet {
    double arrives_at;
    ld_buffer bytes;
    LD_ARRAY(struct ld_bytes) lent;
    STAILQ_ENTRY(packet) link;
};

STAILQ_HEAD(packets, packet);

struct simulated_link {
    struct ld_link base;
    struct served_stream stream;
    struct host *host;
    bool streams;
    bool wrote; /* and the client is yet to hear of it */
    bool writing;
    bool ended; /* once its replies have been read, with `status` */
    enum ld_code status;
    struct packets requests;
    struct packets replies;
    struct packet *read; /* the last reply */
    LIST_ENTRY(simulated_link) link;
};

const char *const network_addresses[MOST_REPLICAS] = {"unix:0", "unix:1", "unix:2"};
size_t network_faults[FAULT_KINDS];
struct simulation simulation;

static struct network_settings settings;
static struct host hosts[MOST_REPLICAS];
static LIST_HEAD(, simulated_link) links;

static struct packet *add_packet(struct packets *packets) {
    struct packet *packet = calloc(1, sizeof *packet);
    assert_non_null(packet);
    packet->arrives_at = dice_time(LONGEST_DELAY);
    STAILQ_INSERT_TAIL(packets, packet, link);
    return packet;
}

static void free_packet(struct packet *packet) {
    if (packet != NULL) {
        free(packet->bytes.items);
        free(packet->lent.items);
        free(packet);
    }
}

static struct packet *take_packet(struct packets *packets) {
    struct packet *first = STAILQ_FIRST(packets);
    STAILQ_REMOVE_HEAD(packets, link);
    return first;
}

static void drop_packets(struct packets *packets) {
    while (!STAILQ_EMPTY(packets)) {
        free_packet(take_packet(packets));
    }
}

static double next_arrival(const struct packets *packets) {
    return STAILQ_EMPTY(packets) ? INFINITY : STAILQ_FIRST(packets)->arrives_at;
}

static void end_link(struct simulated_link *link, enum ld_code status) {
    served_stream_close(&link->stream);
    drop_packets(&link->requests);
    link->ended = true;
    link->status = status;
}

static void cut_links(const struct host *host) {
    struct simulated_link *link;
    LIST_FOREACH(link, &links, link) {
        if (link->host == host) {
            end_link(link, LD_UNAVAILABLE);
            if (dice_below(2) == 0) {
                drop_packets(&link->replies);
            }
        }
    }
}

static void strike(struct host *host, enum fault fault) {
    double until = dice_time(settings.longest_fault);
    double *const ends[FAULT_KINDS] = {[KILL] = &host->down_until,
                                       [STALL] = &host->stalled_until,
                                       [DRAIN] = &host->draining_until,
                                       [FULL] = &host->replica.full_until,
                                       [SLOW] = &host->replica.slow_until};
    if (fault == CUT || fault == KILL) {
        cut_links(host);
    }
    if (fault == KILL) {
        replica_stop(&host->replica);
        replica_start(&host->replica, settings.refuses_commands);
    }
    if (ends[fault] != NULL) {
        *ends[fault] = until;
    }
    network_faults[fault]++;
}

/* A fault now and then takes every replica at once. */
static void risk_fault(struct host *host) {
    if (settings.calm == 0 || dice_below(settings.calm) != 0) {
        return;
    }
    enum fault fault = dice_below(FAULT_KINDS);
    bool everywhere = dice_below(4) == 0;
    for (size_t i = 0; i < settings.replicas; i++) {
        if (everywhere || &hosts[i] == host) {
            strike(&hosts[i], fault);
        }
    }
}

static void send_reply(struct served_stream *stream, const ProtobufCMessage *reply) {
    struct simulated_link *link =
        (struct simulated_link *)((char *)stream - offsetof(struct simulated_link, stream));
    ld_buffer *bytes = &add_packet(&link->replies)->bytes;
    assert_true(LD_ARRAY_RESERVE(bytes, protobuf_c_message_get_packed_size(reply)));
    bytes->count = protobuf_c_message_pack(reply, bytes->items);
}

static void send_info(struct simulated_link *link) {
    Logitd__V1__GetInfoResponse info = LOGITD__V1__GET_INFO_RESPONSE__INIT;
    Logitd__V1__Limits limits = LOGITD__V1__LIMITS__INIT;
    limits.message_size = MESSAGE_SIZE;
    limits.rows = ROWS_IN_A_REQUEST;
    limits.sequences = 64;
    info.limits = &limits;
    send_reply(&link->stream, &info.base);
    end_link(link, LD_OK);
}

static void deliver(struct simulated_link *link) {
    struct packet *packet = take_packet(&link->requests);
    for (size_t i = 0; i < packet->lent.count; i++) {
        struct ld_bytes part = packet->lent.items[i];
        assert_true(LD_ARRAY_APPEND(&packet->bytes, part.data, part.size));
    }
    assert_in_range(packet->bytes.count, 0, MESSAGE_SIZE);
    link->wrote = true;
    if (link->streams) {
        if (link->stream.session == NULL) {
            served_stream_open(&link->stream, &link->host->replica);
        }
        served_stream_receive(&link->stream, packet->bytes.items, packet->bytes.count);
        packet->bytes.items = NULL;
    } else {
        send_info(link);
    }
    free_packet(packet);
}

/* Returns when it next has something to do. */
static double serve(struct simulated_link *link) {
    const struct host *host = link->host;
    if (simulation.now < host->draining_until || simulation.now < host->down_until) {
        const struct ld_session *session = link->stream.session;
        if (!link->ended && (session == NULL || ld_session_is_idle(session))) {
            end_link(link, LD_UNAVAILABLE);
        }
        return fmax(host->draining_until, host->down_until);
    }
    if (next_arrival(&link->requests) <= simulation.now) {
        deliver(link);
        risk_fault(link->host);
        return simulation.now;
    }
    return next_arrival(&link->requests);
}

static double run_host(struct host *host) {
    if (simulation.now < host->stalled_until) {
        return host->stalled_until;
    }
    double next = replica_work(&host->replica);
    struct simulated_link *link;
    LIST_FOREACH(link, &links, link) {
        next = link->host == host ? fmin(next, serve(link)) : next;
    }
    return ld_scheduler_is_due(&host->replica.scheduler) ? simulation.now : next;
}

static double next_event(const struct simulated_link *link) {
    bool at_once = link->wrote || (link->ended && STAILQ_EMPTY(&link->replies));
    return at_once ? simulation.now : next_arrival(&link->replies);
}

/* Stops early once the link, which may be NULL, has an event. */
static void run_until(double end, const struct simulated_link *link) {
    for (;;) {
        double next = INFINITY;
        for (size_t i = 0; i < settings.replicas; i++) {
            next = fmin(next, run_host(&hosts[i]));
        }
        double stop = link == NULL ? end : fmin(end, next_event(link));
        if (isinf(fmin(next, stop))) {
            fail_msg("the client waits for ever");
        }
        simulation.now = fmax(simulation.now, fmin(next, stop));
        if (stop <= next) {
            return;
        }
    }
}

/* Each wait takes some time, as a real one does. */
static double after(double seconds) {
    return simulation.now + fmax(seconds, 0) + 1e-6;
}

void network_sleep(double seconds) {
    spare_allocations(true);
    run_until(after(seconds), NULL);
    spare_allocations(false);
}

static enum ld_link_event await_event(struct ld_link *base, double seconds,
                                      struct ld_bytes *message, struct ld_error *status) {
    struct simulated_link *link = (struct simulated_link *)base;
    free_packet(link->read);
    link->read = NULL;
    spare_allocations(true);
    run_until(after(seconds), link);
    spare_allocations(false);
    if (link->wrote) {
        link->wrote = link->writing = false;
        return LD_LINK_PROGRESS;
    }
    if (next_arrival(&link->replies) <= simulation.now) {
        link->read = take_packet(&link->replies);
        *message = (struct ld_bytes){link->read->bytes.items, link->read->bytes.count};
        return LD_LINK_MESSAGE;
    }
    if (link->ended && STAILQ_EMPTY(&link->replies)) {
        ld_error_set(status, link->status, "the replica ended the call");
        return LD_LINK_ENDED;
    }
    return LD_LINK_SILENT;
}

static void start_call(struct ld_link *base, const char *method) {
    struct simulated_link *link = (struct simulated_link *)base;
    link->streams = strstr(method, "/Stream") != NULL;
    link->ended = link->ended && link->status != LD_OK;
}

static bool is_writing(const struct ld_link *base) {
    return ((const struct simulated_link *)base)->writing;
}

static void write_message(struct ld_link *base, struct ld_outgoing message) {
    struct simulated_link *link = (struct simulated_link *)base;
    assert_false(link->writing);
    link->writing = true;
    if (link->ended) {
        return;
    }
    spare_allocations(true);
    struct packet *packet = add_packet(&link->requests);
    for (size_t i = 0; i < message.count; i++) {
        struct ld_bytes part = message.parts[i];
        assert_true(i < message.copied ? LD_ARRAY_APPEND(&packet->bytes, part.data, part.size)
                                       : LD_ARRAY_PUSH(&packet->lent, part));
    }
    spare_allocations(false);
}

static void free_link(struct ld_link *base) {
    struct simulated_link *link = (struct simulated_link *)base;
    end_link(link, LD_UNAVAILABLE);
    drop_packets(&link->replies);
    free_packet(link->read);
    LIST_REMOVE(link, link);
    free(link);
}

struct ld_link *network_dial(const struct ld_replica *replica, const logitd_client_options *options,
                             struct ld_error *error) {
    (void)options;
    struct simulated_link *link = calloc(1, sizeof *link);
    if (link == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    link->base = (struct ld_link){start_call, is_writing, write_message, await_event, free_link};
    link->stream.send = send_reply;
    link->host = &hosts[replica->target[strlen("unix:")] - '0'];
    STAILQ_INIT(&link->requests);
    STAILQ_INIT(&link->replies);
    LIST_INSERT_HEAD(&links, link, link);
    return &link->base;
}

bool network_await_host(const char *socket, double seconds) {
    const struct host *host = &hosts[socket[0] - '0'];
    network_sleep(fmin(seconds, host->stalled_until - simulation.now));
    return simulation.now >= host->stalled_until;
}

int network_redeem(const char *socket, const uint8_t *ticket) {
    return ld_region_pool_redeem(&hosts[socket[0] - '0'].replica.pool, ticket);
}

void network_start(struct network_settings given) {
    settings = given;
    LIST_INIT(&links);
    simulation = (struct simulation){.random = settings.seed, .now = 1};
    for (size_t i = 0; i < settings.replicas; i++) {
        hosts[i] = (struct host){0};
        replica_start(&hosts[i].replica, settings.refuses_commands);
    }
}

void network_set_calm(uint32_t calm) {
    settings.calm = calm;
}

void network_calm_down(void) {
    settings.calm = 0;
    network_sleep(2 * settings.longest_fault + 10);
}

void network_stop(void) {
    assert_true(LIST_EMPTY(&links));
    spare_allocations(true);
    for (size_t i = 0; i < settings.replicas; i++) {
        replica_stop(&hosts[i].replica);
    }
    spare_allocations(false);
}
