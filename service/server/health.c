/* grpc.health.v1.Health. The server is serving until it is told to stop. */
#include "grpc/health/v1/health.pb-c.h"
#include "service/server/methods.h"
#include "service/server/state.h"

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

static void send_status(struct ld_call *call,
                        Grpc__Health__V1__HealthCheckResponse__ServingStatus status) {
    Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    response.status = status;
    ld_call_send(call, &response.base);
}

static void send_readiness(struct ld_call *call) {
    send_status(call, ld_call_server(call)->ready ? STATUS(SERVING) : STATUS(NOT_SERVING));
}

/* Takes the request. Returns false having failed the call. */
static bool read_service(struct ld_call *call, struct ld_request *request, bool *known) {
    const Grpc__Health__V1__HealthCheckRequest *message =
        ld_method_unpack(call, request, &grpc__health__v1__health_check_request__descriptor);
    bool valid = message != NULL;
    *known = valid && (strcmp(message->service, "") == 0 ||
                       strcmp(message->service, "logitd.v1.SamplerService") == 0);
    ld_request_free(request);
    return valid;
}

static void receive_check(struct ld_call *call, struct ld_request *request) {
    bool known;
    if (!read_service(call, request, &known)) {
        return;
    }
    if (known) {
        send_readiness(call);
        ld_call_end(call, GRPC_STATUS_OK, "");
    } else {
        ld_call_end(call, GRPC_STATUS_NOT_FOUND,
                    "no such service; name logitd.v1.SamplerService, or none");
    }
}

static void receive_watch(struct ld_call *call, struct ld_request *request) {
    bool known;
    if (!read_service(call, request, &known)) {
        return;
    }
    if (known) {
        send_readiness(call);
    } else {
        send_status(call, STATUS(SERVICE_UNKNOWN));
    }
}

const struct ld_method ld_health_methods[] = {
    {"/grpc.health.v1.Health/Check", .receive = receive_check, .is_probe = true},
    {"/grpc.health.v1.Health/Watch", .receive = receive_watch, .warn = send_readiness,
     .is_probe = true},
    {0},
};
