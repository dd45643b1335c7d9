/* Which calls the server takes: those with credentials, up to a limit. */
#pragma once

#include "service/server/state.h"

/* Reads the clients' credentials again. */
void ld_admission_poll(struct ld_server *server);

/* What ld_access_check needs to know of a new call. */
struct ld_caller ld_identify(struct ld_server *server, const struct ld_method *method,
                             grpc_call *call, const grpc_metadata_array *metadata);

/* Counts a call that has been granted access, until ld_admission_release. Fails if there is no
 * room. */
bool ld_admit(struct ld_server *server, const struct ld_method *method, struct ld_error *error);
void ld_admission_release(struct ld_server *server, const struct ld_method *method);
