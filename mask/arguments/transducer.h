/* Runs a style's rules over a text, and feeds the JSON that they write to a schema's recogniser.
 *
 * The rules are not deterministic: after <parameter=note>a< the "<" may be the note's, or start
 * </parameter>. So every reading is followed at once, as a thread of a pushdown transducer, and a
 * thread ends when its text or its JSON is refused. The recogniser keeps sets of threads as its
 * states. The parser also keeps what each thread has written. */
#pragma once

#include "mask/arguments/styles.h"
#include "mask/json/machine.h"

/* The `count` of a thread between a string's margins. So that a text has one reading, no string
 * takes a line break that a margin could. */
enum ld_margin {
    LD_MARGIN_FREE,
    LD_MARGIN_SKIPPED, /* the first read nothing, so the string cannot start with a line break */
    LD_MARGIN_OWED,    /* the string so far ends with one, so the last must read another */
};

/* It waits at an instruction that reads. There is no padding, so threads compare as bytes. */
struct ld_style_thread {
    const struct ld_instruction *at; /* NULL once the root rule has returned */
    ld_state json;
    ld_state unique; /* where items are compared, the state that holds `json`; or else LD_DEAD */
    uint32_t stack;  /* the link that its rule returns to, or 0 */
    uint32_t key;    /* the link with the last byte of its rule's key, if the style repeats keys */
    uint32_t count;  /* of the bytes that the instruction has read, where that matters */
    ld_continuation
        continuation; /* a container is copied as a document of its own, and this comes after it */
};

/* The last byte that was written. */
struct ld_written {
    const struct ld_written *previous;
    uint8_t byte;
};

struct ld_translation {
    struct ld_style_thread thread;
    uint64_t cost;
    const struct ld_written *written;
};

struct ld_style_link;

struct ld_transducer {
    const struct ld_style *style;
    struct ld_json_machine *json;
    uint32_t most_whitespace;
    bool keeps_written;
    LD_ARRAY(struct ld_translation)
    readings;                             /* what the calls below add to; no thread comes twice */
    LD_ARRAY(struct ld_style_link) links; /* of stacks and keys; equal ones are stored once */
    struct ld_table link_ids;
};

/* Fails the meter, and is then still to be freed. */
bool ld_transducer_init(struct ld_transducer *transducer, const struct ld_language *language,
                        struct ld_meter *meter);
void ld_transducer_free(struct ld_transducer *transducer);

/* Where the thread goes on once its rule has returned. */
struct ld_style_thread ld_transducer_caller(const struct ld_transducer *transducer,
                                            const struct ld_style_thread *thread);

uint32_t ld_transducer_key_size(const struct ld_transducer *transducer, uint32_t key);
/* A key of as many bytes as that one, all of which are `byte`. */
uint32_t ld_transducer_blank_key(struct ld_transducer *transducer, uint32_t key, uint8_t byte);

/* Adds a reading as it is. */
void ld_transducer_keep(struct ld_transducer *transducer, struct ld_translation reading);
/* Add the readings before any text, those that one leads to without more text, and those after one
 * more byte. */
void ld_transducer_start(struct ld_transducer *transducer);
void ld_transducer_follow(struct ld_transducer *transducer, struct ld_translation reading);
void ld_transducer_read(struct ld_transducer *transducer, struct ld_translation reading,
                        uint8_t byte);

/* Adds every byte that the thread reads, and perhaps others. */
void ld_transducer_next_bytes(struct ld_transducer *transducer,
                              const struct ld_style_thread *thread, struct ld_byte_set *bytes);

/* How a byte is spelt in a JSON string. */
struct ld_bytes ld_escape_for_json(uint8_t byte, char room[8]);
/* What LD_OP_STRING or LD_OP_KEY writes for a byte; nothing, if it does not read it. */
struct ld_bytes ld_instruction_escape(const struct ld_style *style, const struct ld_instruction *at,
                                      uint8_t byte, char room[8]);

/* Once LD_OP_STRING or LD_OP_KEY has read the byte. */
static inline enum ld_margin ld_margin_after(const struct ld_instruction *at, uint8_t byte) {
    return byte == '\n' && at[2].opcode == LD_OP_MARGIN ? LD_MARGIN_OWED : LD_MARGIN_FREE;
}

static inline const char *ld_instruction_marker(const struct ld_style *style,
                                                const struct ld_instruction *read) {
    return read->text != NULL ? read->text : style->value_end;
}
