/* Who may make a call. */
#pragma once

#include "service/server/state.h"

/* Returns GRPC_STATUS_OK, or the status to refuse the call with, and then why in `error`. An
 * admitted call holds a place until it is released. */
grpc_status_code ld_admit(struct ld_server *server, const struct ld_method *method,
                          const grpc_metadata_array *metadata, struct ld_error *error);
void ld_admission_release(struct ld_server *server, const struct ld_method *method);
