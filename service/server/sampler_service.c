/* logitd.v1.SamplerService. */
#include "service/server/methods.h"
#include "service/server/state.h"
#include "service/wire/decode.h"
#include "service/wire/encode.h"
#include "service/wire/encode_info.h"
#include "service/wire/unpack.h"

static void reply_stream(struct ld_call *call, const struct ld_reply *reply) {
    struct ld_arena arena = {0};
    ld_call_send(call, ld_encode_stream_response(reply, &arena));
    ld_arena_free(&arena);
}

static void submit_and_end(struct ld_call *call, struct ld_request *request) {
    ld_call_submit(call, request);
    ld_call_end(call, GRPC_STATUS_OK, "");
}

static void reply_sample(struct ld_call *call, const struct ld_reply *reply) {
    struct ld_arena arena = {0};
    ld_call_send(call, ld_encode_sample_response(reply->request, &arena));
    ld_arena_free(&arena);
}

static void reply_upload(struct ld_call *call, const struct ld_reply *reply) {
    const struct ld_operation *upload = STAILQ_FIRST(reply->operations);
    if (ld_operation_failed(upload)) {
        ld_call_fail(call, &upload->error);
        return;
    }
    struct ld_arena arena = {0};
    Logitd__V1__UploadVocabularyResponse response = LOGITD__V1__UPLOAD_VOCABULARY_RESPONSE__INIT;
    response.vocabulary = ld_encode_vocabulary(upload->vocabulary, &arena);
    ld_call_send(call, response.vocabulary == NULL ? NULL : &response.base);
    ld_arena_free(&arena);
}

static void send_info(struct ld_call *call, struct ld_arena *arena) {
    const struct ld_server_settings *settings = ld_call_server(call)->settings;
    struct ld_service_info info = {settings->registry, settings->simd, settings->threads,
                                   settings->max_message_size};
    ld_call_send(call, ld_encode_info(&info, arena));
}

static void receive_get_info(struct ld_call *call, struct ld_request *request) {
    const void *message =
        ld_method_unpack(call, request, &logitd__v1__get_info_request__descriptor);
    struct ld_error error;
    if (!ld_check_all_fields(message, &error)) {
        ld_call_fail(call, &error);
    } else if (message != NULL) {
        send_info(call, &request->arena);
        ld_call_end(call, GRPC_STATUS_OK, "");
    }
    ld_request_free(request);
}

const struct ld_method ld_sampler_methods[] = {
    {"/logitd.v1.SamplerService/Stream", .client_streams = true, .receive = ld_call_submit,
     .reply = reply_stream, .decode = ld_decode_stream_request},
    {"/logitd.v1.SamplerService/Sample", .receive = submit_and_end, .reply = reply_sample,
     .decode = ld_decode_sample_request},
    {"/logitd.v1.SamplerService/UploadVocabulary", .receive = submit_and_end, .reply = reply_upload,
     .decode = ld_decode_upload_request},
    {"/logitd.v1.SamplerService/GetInfo", .receive = receive_get_info},
    {0},
};
