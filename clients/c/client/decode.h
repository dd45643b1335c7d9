/* Turns the service's messages into results and errors. Nothing in them is trusted to lie in range.
 */
#pragma once

#include "library/backend.h"
#include "logitd/v1/sampler.pb-c.h"

/* How far the columns that run on from row to row have been read. */
struct ld_column_offsets {
    size_t pieces;
    size_t texts;
    size_t top;
    size_t top_pieces;
    size_t wanted;
    size_t items;
    size_t item_strings;
};

/* Returns NULL if it is no such message, or memory runs out. */
void *ld_unpack_into(struct ld_arena *arena, const ProtobufCMessageDescriptor *type,
                     struct ld_bytes message);

void ld_reply_error(const Logitd__V1__Error *reply, struct ld_error *error);

/* Fills in all that a command's result has. False when memory runs out. */
bool ld_reply_state(const Logitd__V1__CommandResult *reply, logitd_result *result,
                    struct ld_arena *arena);

/* Whether each column is as long as the others say. */
bool ld_columns_agree(const Logitd__V1__RowResults *rows);
/* Reads the next row of columns that agree, but for its wanted tokens. False when memory runs out.
 */
bool ld_reply_draw(const Logitd__V1__RowResults *rows, size_t index,
                   struct ld_column_offsets *offsets, logitd_result *result,
                   struct ld_arena *arena);
