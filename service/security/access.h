/* Decides whether a call's credentials are in their files: its bearer token in --token-file, and
 * its certificate's authority in --tls-client-ca. It is asked when a call starts, and again at each
 * poll of the files, so a revocation reaches open streams. One thread uses it.
 *
 * A file that is being rewritten in place, or swapped, can look empty for a moment. So a call whose
 * credential is missing from a file that has just changed is neither served nor refused: it waits
 * until the credential is back, or the file has been still for a second.
 *
 * A file that is empty, deleted, unreadable or too large admits no one, and neither does one with a
 * damaged revocation list. One with a bad line or a damaged certificate admits the clients of its
 * other lines and certificates. Each of these is logged, and stops a service that is starting. */
#pragma once

#include <grpc/grpc.h>

#include "service/security/authorities.h"
#include "service/security/tokens.h"
#include "service/security/watched_file.h"

#define LD_ACCESS_POLL_MILLISECONDS 200

struct ld_access {
    struct ld_watched_file token_file;
    struct ld_watched_file authority_file;
    ld_bearer_tokens tokens;
    struct ld_authorities authorities;
    struct ld_error token_fault; /* what is wrong with each file, or LD_OK */
    struct ld_error authority_fault;
    uint64_t version;     /* of the two files, from 1 */
    unsigned quiet_polls; /* since they last changed */
};

/* Either path may be NULL, and is borrowed. Fails at any fault in a file; later, whatever is good
 * in it counts. Close it whether or not it opens. */
bool ld_access_open(struct ld_access *access, const char *token_path, const char *authority_path,
                    struct ld_error *error);
void ld_access_close(struct ld_access *access);

/* Reads the files. Call it every LD_ACCESS_POLL_MILLISECONDS. */
void ld_access_poll(struct ld_access *access);
/* Reads them if they have visibly changed. Call it before a new call's check. */
void ld_access_catch_up(struct ld_access *access);

/* What a call shows, and how that has fared. Zeros but for the first three, at first. */
struct ld_caller {
    grpc_call *call;
    const grpc_metadata_array *metadata;
    bool needs_token;
    uint64_t version;    /* of the files that it was last checked against */
    const char *refusal; /* what is missing from those, as a sentence for the client, or NULL */
    unsigned waits;      /* undecided checks in a row */
};

enum ld_access_verdict {
    LD_ACCESS_GRANTED,
    LD_ACCESS_PENDING,
    LD_ACCESS_DENIED,
};

enum ld_access_verdict ld_access_check(struct ld_access *access, struct ld_caller *caller);
