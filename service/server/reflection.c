/* grpc.reflection.v1.ServerReflection, and v1alpha, whose messages are the same. It is asked
 * seldom, so the built-in descriptors are unpacked for each request and cost no memory in between.
 */
#include "google/protobuf/descriptor.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "service/server/methods.h"
#include "service/wire/unpack.h"

extern const unsigned char ld_descriptors[];
extern const size_t ld_descriptors_size;

#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define ANSWERS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name

typedef Google__Protobuf__FileDescriptorSet file_set;
typedef Google__Protobuf__FileDescriptorProto proto_file;
typedef Grpc__Reflection__V1__ServerReflectionResponse server_response;

/* One request being answered. */
struct query {
    struct ld_call *call;
    struct ld_arena *arena;
    const file_set *files;
    server_response blank; /* lacks only the answer */
};

/* What follows `scope` and a dot in `symbol`: "" when they are equal, NULL when it is elsewhere. */
static const char *within(const char *symbol, const char *scope) {
    size_t size = strlen(scope);
    if (strncmp(symbol, scope, size) != 0 || (symbol[size] != '.' && symbol[size] != '\0')) {
        return NULL;
    }
    return symbol + size + (symbol[size] == '.');
}

static bool declares(const proto_file *file, const char *symbol) {
    const char *name = within(symbol, file->package);
    bool found = false;
    for (size_t i = 0; name != NULL && i < file->n_service; i++) {
        found = found || within(name, file->service[i]->name) != NULL;
    }
    for (size_t i = 0; name != NULL && i < file->n_message_type; i++) {
        found = found || within(name, file->message_type[i]->name) != NULL;
    }
    for (size_t i = 0; name != NULL && i < file->n_enum_type; i++) {
        found = found || within(name, file->enum_type[i]->name) != NULL;
    }
    return found;
}

static bool is_named(const proto_file *file, const char *name) {
    return strcmp(file->name, name) == 0;
}

static const proto_file *find(const file_set *files, const char *name,
                              bool (*fits)(const proto_file *, const char *)) {
    for (size_t i = 0; i < files->n_file; i++) {
        if (fits(files->file[i], name)) {
            return files->file[i];
        }
    }
    return NULL;
}

static void send_not_found(struct query *query) {
    Grpc__Reflection__V1__ErrorResponse error = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
    error.error_code = GRPC_STATUS_NOT_FOUND;
    error.error_message = "the service has no such file, symbol or extension";
    server_response response = query->blank;
    response.message_response_case = ANSWERS(ERROR_RESPONSE);
    response.error_response = &error;
    ld_call_send(query->call, &response.base);
}

/* Sends the file and those that it imports, which import nothing themselves. */
static void send_file(struct query *query, const proto_file *file) {
    if (file == NULL) {
        send_not_found(query);
        return;
    }
    Grpc__Reflection__V1__FileDescriptorResponse files =
        GRPC__REFLECTION__V1__FILE_DESCRIPTOR_RESPONSE__INIT;
    size_t count = 1 + file->n_dependency;
    files.file_descriptor_proto = LD_ARENA_NEW(query->arena, ProtobufCBinaryData, count);
    for (size_t i = 0; files.file_descriptor_proto != NULL && i < count; i++) {
        const proto_file *next =
            i == 0 ? file : find(query->files, file->dependency[i - 1], is_named);
        uint8_t *bytes =
            LD_ARENA_NEW(query->arena, uint8_t, protobuf_c_message_get_packed_size(&next->base));
        if (bytes != NULL) {
            files.file_descriptor_proto[files.n_file_descriptor_proto++] =
                ld_bytes_to_wire(bytes, protobuf_c_message_pack(&next->base, bytes));
        }
    }
    server_response response = query->blank;
    response.message_response_case = ANSWERS(FILE_DESCRIPTOR_RESPONSE);
    response.file_descriptor_response = &files;
    ld_call_send(query->call, files.n_file_descriptor_proto == count ? &response.base : NULL);
}

static void send_services(struct query *query) {
    static const char *const names[] = {
        "grpc.health.v1.Health",
        "grpc.reflection.v1.ServerReflection",
        "grpc.reflection.v1alpha.ServerReflection",
        "logitd.v1.SamplerService",
    };
    Grpc__Reflection__V1__ServiceResponse services[LD_COUNT_OF(names)];
    Grpc__Reflection__V1__ServiceResponse *pointers[LD_COUNT_OF(names)];
    for (size_t i = 0; i < LD_COUNT_OF(names); i++) {
        pointers[i] = &services[i];
        grpc__reflection__v1__service_response__init(&services[i]);
        services[i].name = (char *)names[i];
    }
    Grpc__Reflection__V1__ListServiceResponse list =
        GRPC__REFLECTION__V1__LIST_SERVICE_RESPONSE__INIT;
    list.service = pointers;
    list.n_service = LD_COUNT_OF(names);
    server_response response = query->blank;
    response.message_response_case = ANSWERS(LIST_SERVICES_RESPONSE);
    response.list_services_response = &list;
    ld_call_send(query->call, &response.base);
}

/* No message has extensions. */
static void send_extensions(struct query *query, char *type) {
    if (find(query->files, type, declares) == NULL) {
        send_not_found(query);
        return;
    }
    Grpc__Reflection__V1__ExtensionNumberResponse none =
        GRPC__REFLECTION__V1__EXTENSION_NUMBER_RESPONSE__INIT;
    none.base_type_name = type;
    server_response response = query->blank;
    response.message_response_case = ANSWERS(ALL_EXTENSION_NUMBERS_RESPONSE);
    response.all_extension_numbers_response = &none;
    ld_call_send(query->call, &response.base);
}

static void answer(struct query *query, Grpc__Reflection__V1__ServerReflectionRequest *message) {
    grpc__reflection__v1__server_reflection_response__init(&query->blank);
    query->blank.valid_host = message->host;
    query->blank.original_request = message;
    switch (message->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        send_file(query, find(query->files, message->file_by_filename, is_named));
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        send_file(query, find(query->files, message->file_containing_symbol, declares));
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        send_extensions(query, message->all_extension_numbers_of_type);
        break;
    case ASKS(LIST_SERVICES):
        send_services(query);
        break;
    default:
        send_not_found(query);
    }
}

static void receive(struct ld_call *call, struct ld_request *request) {
    void *message = ld_method_unpack(call, request,
                                     &grpc__reflection__v1__server_reflection_request__descriptor);
    struct ld_slices_part descriptors = {ld_descriptors, ld_descriptors_size};
    struct ld_unpacked files;
    struct ld_error error;
    if (!ld_unpack(&google__protobuf__file_descriptor_set__descriptor,
                   (struct ld_slices){&descriptors, 1}, &request->arena, &files, &error)) {
        ld_call_fail(call, &error);
    } else if (message != NULL) {
        struct query query = {.call = call, .arena = &request->arena, .files = files.message};
        answer(&query, message);
    }
    ld_request_free(request);
}

const struct ld_method ld_reflection_methods[] = {
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", .client_streams = true,
     .receive = receive},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", .client_streams = true,
     .receive = receive},
    {0},
};
