/* One RPC, of any method: reading, writing, back-pressure and its ending. All on the loop.
 *
 * A call frees itself, once gRPC has closed it and its session has no work left. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "service/batch/scheduler.h"
#include "service/server/poller.h"

struct ld_call;
struct ld_server;

struct ld_method {
    const char *path;
    bool client_streams; /* otherwise one message is read */
    /* Takes the request, whose message is not yet decoded unless the method has `decode`. */
    void (*receive)(struct ld_call *call, struct ld_request *request);
    /* For a method that submits requests. */
    void (*reply)(struct ld_call *call, const struct ld_reply *reply);
    /* Optional. The server is no longer ready. */
    void (*warn)(struct ld_call *call);
    /* Optional. It may run on any thread, and its failure ends the call. */
    bool (*decode)(struct ld_request *request, struct ld_error *error);
    bool is_probe; /* of the health service */
};

/* What calls ask of their server. */
struct ld_call_callbacks {
    /* Returns NULL with LD_UNSUPPORTED. */
    const struct ld_method *(*find_method)(struct ld_bytes path, struct ld_error *error);
    void (*accepted)(struct ld_server *server);
    void (*freed)(struct ld_server *server);
};

LIST_HEAD(ld_calls, ld_call);

/* Asks gRPC for the server's next call. */
bool ld_call_await(struct ld_server *server);
struct ld_server *ld_call_server(const struct ld_call *call);

/* Its turn at the read gate has come. */
void ld_call_resume(struct ld_call *call);

/* Takes the request, which may use the call's shared memory. Its answers come to the method's
 * `reply`. */
void ld_call_submit(struct ld_call *call, struct ld_request *request);
/* Queues a message. NULL stands for one that could not be built, and aborts the call. */
void ld_call_send(struct ld_call *call, const ProtobufCMessage *message);

/* Both stop reading. The status follows the answers to all that was read, and the first status
 * other than OK stands. */
void ld_call_end(struct ld_call *call, grpc_status_code code, const char *message);
void ld_call_fail(struct ld_call *call, const struct ld_error *error);

/* Ends the calls whose credentials have left their files, and resumes those whose are back. */
void ld_calls_check_access(struct ld_calls *calls);
void ld_calls_warn(struct ld_calls *calls);
/* Ends with UNAVAILABLE every call that would otherwise go on reading or waiting. */
void ld_calls_drain(struct ld_calls *calls);
