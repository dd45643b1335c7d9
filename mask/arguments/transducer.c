#include "mask/arguments/transducer.h"

#include <stdio.h>

#include "mask/arguments/gap.h"
#include "mask/arguments/narrow.h"
#include "mask/json/branches.h"
#include "mask/json/name.h"
#include "mask/json/string.h"
#include "mask/json/unique/states.h"
#include "mask/json/value.h"

/* A call that has not returned, or a byte of a key. Its id is its index, plus one. */
struct ld_style_link {
    const struct ld_instruction *resume;
    uint32_t previous;
    uint32_t value; /* the caller's key; or the key's size so far, above its byte */
};

static struct ld_meter *meter_of(const struct ld_transducer *transducer) {
    return ld_json_meter(transducer->json);
}

static struct ld_style_link link_at(const struct ld_transducer *transducer, uint32_t id) {
    return id == 0 ? (struct ld_style_link){0} : transducer->links.items[id - 1];
}

static uint32_t link_id(struct ld_transducer *transducer, struct ld_style_link link) {
    struct ld_meter *meter = meter_of(transducer);
    uint64_t hash = ld_hash(&link, sizeof link);
    struct ld_probe probe = ld_table_probe(&transducer->link_ids, hash);
    while (ld_table_next(&transducer->link_ids, &probe)) {
        if (memcmp(&transducer->links.items[probe.value - 1], &link, sizeof link) == 0) {
            return (uint32_t)probe.value;
        }
    }
    bool stored = ld_meter_memory(meter, 2 * sizeof link + 3 * sizeof(struct ld_table_slot)) &&
                  ld_meter_allocated(meter, LD_ARRAY_PUSH(&transducer->links, link) &&
                                                ld_table_insert(&transducer->link_ids, hash,
                                                                transducer->links.count));
    return stored ? (uint32_t)transducer->links.count : 0;
}

uint32_t ld_transducer_key_size(const struct ld_transducer *transducer, uint32_t key) {
    return link_at(transducer, key).value >> 8;
}

static uint8_t key_byte(const struct ld_transducer *transducer, uint32_t key, uint32_t index) {
    ld_meter_work(meter_of(transducer), ld_transducer_key_size(transducer, key) / 16);
    while (ld_transducer_key_size(transducer, key) > index + 1) {
        key = link_at(transducer, key).previous;
    }
    return (uint8_t)link_at(transducer, key).value;
}

uint32_t ld_transducer_blank_key(struct ld_transducer *transducer, uint32_t key, uint8_t byte) {
    uint32_t blank = 0;
    for (uint32_t size = 1; size <= ld_transducer_key_size(transducer, key); size++) {
        blank = link_id(transducer, (struct ld_style_link){NULL, blank, size << 8 | byte});
    }
    return blank;
}

/* ---- Writing ---- */

/* Puts the thread at a state of the JSON that lies outside all arrays. */
static void place(struct ld_transducer *transducer, struct ld_style_thread *thread, ld_state json) {
    thread->json = json;
    thread->unique =
        transducer->json->compares_items ? ld_unique_start(transducer->json, json) : LD_DEAD;
}

static bool write_byte(struct ld_json_machine *machine, struct ld_style_thread *thread,
                       uint8_t byte) {
    if (thread->unique == LD_DEAD) {
        thread->json = ld_json_step(machine, thread->json, byte);
    } else {
        thread->unique = ld_unique_step(machine, thread->unique, byte);
        thread->json =
            thread->unique == LD_DEAD ? LD_DEAD : ld_unique_at(machine, thread->unique)->place.json;
    }
    return thread->json != LD_DEAD;
}

static bool emit(struct ld_transducer *transducer, struct ld_translation *reading,
                 struct ld_bytes text) {
    const ld_state *json = &reading->thread.json;
    for (size_t i = 0; i < text.size && *json != LD_DEAD; i++) {
        write_byte(transducer->json, &reading->thread, text.data[i]);
    }
    for (size_t i = 0; transducer->keeps_written && i < text.size && *json != LD_DEAD; i++) {
        struct ld_written *written = ld_json_allocate(transducer->json, sizeof *written);
        if (written != NULL) {
            *written = (struct ld_written){reading->written, text.data[i]};
            reading->written = written;
        }
    }
    return *json != LD_DEAD;
}

static bool takes_one_of(struct ld_transducer *transducer, const struct ld_style_thread *thread,
                         const char *bytes) {
    for (; *bytes != '\0'; bytes++) {
        struct ld_style_thread trial = *thread;
        if (write_byte(transducer->json, &trial, (uint8_t)*bytes)) {
            return true;
        }
    }
    return false;
}

struct ld_bytes ld_escape_for_json(uint8_t byte, char room[8]) {
    static const char plain[] = "\"\\\n\r\t";
    static const char *const escapes[] = {"\\\"", "\\\\", "\\n", "\\r", "\\t"};
    if (ld_byte_is_among(byte, plain)) {
        return ld_bytes_of(escapes[strchr(plain, byte) - plain]);
    }
    room[0] = (char)byte;
    size_t size = byte < ' ' ? (size_t)snprintf(room, 8, "\\u%04x", byte) : 1;
    return (struct ld_bytes){(const uint8_t *)room, size};
}

struct ld_bytes ld_instruction_escape(const struct ld_style *style, const struct ld_instruction *at,
                                      uint8_t byte, char room[8]) {
    bool is_entity = at->opcode == LD_OP_KEY && ld_byte_is_among(byte, style->escaped);
    return is_entity ? (struct ld_bytes){0} : ld_escape_for_json(byte, room);
}

/* ---- Between bytes ---- */

void ld_transducer_keep(struct ld_transducer *transducer, struct ld_translation reading) {
    struct ld_meter *meter = meter_of(transducer);
    ld_meter_work(meter, 1 + transducer->readings.count / 8);
    for (size_t i = 0; i < transducer->readings.count; i++) {
        struct ld_translation *kept = &transducer->readings.items[i];
        if (memcmp(&kept->thread, &reading.thread, sizeof reading.thread) == 0) {
            *kept = reading.cost < kept->cost ? reading : *kept;
            return;
        }
    }
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&transducer->readings, reading));
}

/* What the next instruction starts with, when the thread goes on without reading. */
static uint32_t next_count(const struct ld_style_thread *thread) {
    switch (thread->at->opcode) {
    case LD_OP_MARGIN:
        return thread->at[1].opcode == LD_OP_STRING ? LD_MARGIN_SKIPPED : 0;
    case LD_OP_STRING:
    case LD_OP_WRITE:
        return thread->count == LD_MARGIN_OWED ? LD_MARGIN_OWED : 0;
    default:
        return 0;
    }
}

static void go_on(struct ld_transducer *transducer, struct ld_translation reading) {
    reading.thread.count = next_count(&reading.thread);
    reading.thread.at++;
    ld_transducer_follow(transducer, reading);
}

static void enter(struct ld_transducer *transducer, struct ld_translation reading, uint32_t rule) {
    const struct ld_instruction *at = transducer->style->rules[rule];
    reading.thread.key = 0;
    for (bool starts = true; at->opcode != LD_OP_RETURN; at++) {
        if (starts) {
            reading.thread.at = at;
            ld_transducer_follow(transducer, reading);
        }
        starts = at->opcode == LD_OP_OR;
    }
}

/* A call that ends its rule leaves nothing on the stack, so a list costs none. */
static void call(struct ld_transducer *transducer, struct ld_translation reading) {
    struct ld_style_thread *thread = &reading.thread;
    if (thread->at[1].opcode > LD_OP_OR) {
        thread->stack =
            link_id(transducer, (struct ld_style_link){thread->at + 1, thread->stack, thread->key});
    }
    enter(transducer, reading, thread->at->number);
}

struct ld_style_thread ld_transducer_caller(const struct ld_transducer *transducer,
                                            const struct ld_style_thread *thread) {
    struct ld_style_link caller = link_at(transducer, thread->stack);
    return (struct ld_style_thread){caller.resume, thread->json, thread->unique, caller.previous,
                                    .key = caller.value};
}

static void leave(struct ld_transducer *transducer, struct ld_translation reading) {
    reading.thread = ld_transducer_caller(transducer, &reading.thread);
    if (reading.thread.at == NULL) {
        ld_transducer_keep(transducer, reading);
    } else {
        ld_transducer_follow(transducer, reading);
    }
}

static bool is_whole_scalar(struct ld_transducer *transducer,
                            const struct ld_style_thread *thread) {
    struct ld_recogniser *json = &transducer->json->recogniser;
    return thread->count > 0 &&
           (takes_one_of(transducer, thread, ",}]") || json->type->is_match(json, thread->json));
}

static bool has_read_all(struct ld_transducer *transducer, const struct ld_style_thread *thread) {
    return thread->at->opcode == LD_OP_READ
               ? ld_instruction_marker(transducer->style, thread->at)[thread->count] == '\0'
               : thread->count == ld_transducer_key_size(transducer, thread->key);
}

/* ---- Costs, which matter only to the parser ---- */

typedef bool strings_test(struct ld_pool *pool, const struct ld_strings *strings, const char *text);

static bool lists(struct ld_pool *pool, const struct ld_strings *strings, const char *text) {
    return strings->listed && ld_term_matches(pool, strings->term, ld_bytes_of(text));
}

static bool starts_with_no_letter(struct ld_pool *pool, const struct ld_strings *strings,
                                  const char *text) {
    (void)text;
    struct ld_bounded_term term = {strings->term, strings->min_length, strings->max_length};
    return ld_term_next_character(pool, term, (struct ld_range){'A', 'z'}) == LD_NO_CHARACTER;
}

/* The thread is before a value. */
static bool has_strings(struct ld_transducer *transducer, const struct ld_style_thread *thread,
                        strings_test *test) {
    struct ld_states slots = ld_branches_of(transducer->json, &thread->json);
    for (size_t i = 0; i < slots.count; i++) {
        const struct ld_slot *slot = ld_json_record(transducer->json, slots.states[i]);
        for (uint32_t j = 0; j < slot->node->shape_count; j++) {
            const struct ld_shape *shape = slot->node->shapes[j];
            if (shape->type == LD_JSON_STRING &&
                test(transducer->json->pool, &shape->strings, thread->at->text)) {
                return true;
            }
        }
    }
    return false;
}

/* Whether the scalar that ends there has a fraction or an exponent. */
static bool ends_float(const struct ld_written *last) {
    const struct ld_written *before = last;
    while (before != NULL && ld_byte_is_among(before->byte, "0123456789+-")) {
        before = before->previous;
    }
    return before != last && before != NULL && ld_byte_is_among(before->byte, ".Ee");
}

/* Of getting past the instruction. */
static uint32_t cost_of(struct ld_transducer *transducer, const struct ld_translation *reading) {
    const struct ld_style_thread *thread = &reading->thread;
    switch (thread->at->opcode) {
    case LD_OP_COST:
        return thread->at->number;
    case LD_OP_YIELD:
        return has_strings(transducer, thread, lists) ? thread->at->number : 0;
    case LD_OP_PROSE:
        return has_strings(transducer, thread, starts_with_no_letter) ? 0 : thread->at->number;
    case LD_OP_SCALAR:
        return ends_float(reading->written) ? thread->at->number : 0;
    default:
        return 0;
    }
}

/* ---- Following the rules ---- */

/* An instruction may want more text, let the next one start, or both. */
void ld_transducer_follow(struct ld_transducer *transducer, struct ld_translation reading) {
    const struct ld_style_thread *thread = &reading.thread;
    const struct ld_instruction *at = thread->at;
    bool waits = false;
    bool passes = ld_meter_work(meter_of(transducer), 1);
    switch (passes ? at->opcode : LD_OP_COST) {
    case LD_OP_RETURN:
    case LD_OP_OR:
        leave(transducer, reading);
        return;
    case LD_OP_CALL:
        call(transducer, reading);
        return;
    case LD_OP_READ:
    case LD_OP_KEY_AGAIN:
        passes = has_read_all(transducer, thread);
        waits = !passes;
        break;
    case LD_OP_WRITE:
        passes = emit(transducer, &reading, ld_bytes_of(at->text));
        break;
    case LD_OP_EXPECT:
        passes = takes_one_of(transducer, thread, at->text);
        break;
    case LD_OP_COST:
    case LD_OP_YIELD:
    case LD_OP_PROSE:
        break;
    case LD_OP_SPACE:
        waits = thread->count < transducer->most_whitespace;
        break;
    case LD_OP_MARGIN:
        waits = true;
        passes = thread->count != LD_MARGIN_OWED;
        break;
    case LD_OP_STRING:
    case LD_OP_KEY:
        waits = true;
        break;
    case LD_OP_SCALAR:
        waits = true;
        passes = is_whole_scalar(transducer, thread);
        break;
    case LD_OP_CONTAINER:
        passes = thread->continuation != LD_DEAD && thread->json == LD_JSON_END;
        waits = !passes;
        if (passes) {
            place(transducer, &reading.thread, thread->continuation);
            reading.thread.continuation = LD_DEAD;
        }
        break;
    }
    if (waits) {
        ld_transducer_keep(transducer, reading);
    }
    if (passes) {
        reading.cost += transducer->keeps_written ? cost_of(transducer, &reading) : 0;
        go_on(transducer, reading);
    }
}

void ld_transducer_start(struct ld_transducer *transducer) {
    struct ld_translation reading = {0};
    place(transducer, &reading.thread, transducer->json->recogniser.start);
    enter(transducer, reading, LD_RULE_ROOT);
}

/* ---- Reading a byte ---- */

static uint8_t awaited_byte(struct ld_transducer *transducer,
                            const struct ld_style_thread *thread) {
    return thread->at->opcode == LD_OP_READ
               ? (uint8_t)ld_instruction_marker(transducer->style, thread->at)[thread->count]
               : key_byte(transducer, thread->key, thread->count);
}

static bool read_character(struct ld_transducer *transducer, struct ld_translation *reading,
                           uint8_t byte) {
    struct ld_style_thread *thread = &reading->thread;
    char room[8];
    struct ld_bytes text = ld_instruction_escape(transducer->style, thread->at, byte, room);
    bool is_margin = byte == '\n' && thread->count == LD_MARGIN_SKIPPED;
    if (text.size == 0 || is_margin || !emit(transducer, reading, text)) {
        return false;
    }
    thread->count = ld_margin_after(thread->at, byte);
    if (thread->at->opcode == LD_OP_KEY && transducer->style->repeats_keys) {
        uint32_t value = (ld_transducer_key_size(transducer, thread->key) + 1) << 8 | byte;
        thread->key = link_id(transducer, (struct ld_style_link){NULL, thread->key, value});
    }
    return true;
}

static bool is_scalar_byte(const struct ld_style_thread *thread, uint8_t byte) {
    return ld_byte_is_among(byte, thread->count == 0 ? thread->at->text : "0123456789+-.Eaelrsu");
}

/* As a document of its own, a container has the masks that the JSON recogniser makes for it, with
 * no token that runs past its end. */
static void open_container(struct ld_transducer *transducer, struct ld_translation reading,
                           uint8_t bracket) {
    struct ld_json_machine *json = transducer->json;
    ld_state before = reading.thread.json;
    struct ld_states slots = ld_branches_of(json, &before);
    for (size_t i = 0; i < slots.count; i++) {
        const struct ld_slot *slot = ld_json_record(json, slots.states[i]);
        struct ld_slot alone = {slot->depth, LD_JSON_END, .node = slot->node};
        struct ld_translation inside = reading;
        inside.thread.continuation = slot->continuation;
        place(transducer, &inside.thread, ld_slot_state(json, LD_PHASE_VALUE, alone));
        if (emit(transducer, &inside, (struct ld_bytes){&bracket, 1})) {
            ld_transducer_keep(transducer, inside);
        }
    }
}

void ld_transducer_read(struct ld_transducer *transducer, struct ld_translation reading,
                        uint8_t byte) {
    struct ld_style_thread *thread = &reading.thread;
    bool taken = false;
    switch (thread->at == NULL ? LD_OP_RETURN : thread->at->opcode) {
    case LD_OP_READ:
    case LD_OP_KEY_AGAIN:
        taken = byte == awaited_byte(transducer, thread);
        thread->count++;
        break;
    case LD_OP_MARGIN:
        taken = byte == '\n';
        thread->at++;
        thread->count = 0;
        break;
    case LD_OP_SPACE:
        taken = ld_json_is_whitespace(byte);
        thread->count++;
        break;
    case LD_OP_STRING:
    case LD_OP_KEY:
        taken = read_character(transducer, &reading, byte);
        break;
    case LD_OP_SCALAR:
        taken =
            is_scalar_byte(thread, byte) && emit(transducer, &reading, (struct ld_bytes){&byte, 1});
        thread->count = 1;
        break;
    case LD_OP_CONTAINER:
        if (thread->continuation != LD_DEAD) {
            taken = emit(transducer, &reading, (struct ld_bytes){&byte, 1});
        } else if (ld_byte_is_among(byte, thread->at->text)) {
            open_container(transducer, reading, byte);
        }
        break;
    default:
        break;
    }
    if (taken) {
        ld_transducer_follow(transducer, reading);
    }
}

/* The first bytes of the characters that may come, without JSON's escapes. */
static void add_character_bytes(struct ld_json_machine *json, ld_state text,
                                struct ld_byte_set *bytes) {
    struct ld_states members = ld_branches_of(json, &text);
    for (size_t i = 0; i < members.count; i++) {
        ld_state member = members.states[i];
        if (ld_json_phase(member) == LD_PHASE_PARTIAL) {
            ld_json_next_bytes(json, member, bytes);
        } else if (ld_json_phase(member) == LD_PHASE_NAME) {
            ld_name_content.first_bytes(json, member, bytes);
        } else {
            ld_string_content.first_bytes(json, member, bytes);
        }
    }
}

void ld_transducer_next_bytes(struct ld_transducer *transducer,
                              const struct ld_style_thread *thread, struct ld_byte_set *bytes) {
    switch (thread->at == NULL ? LD_OP_RETURN : thread->at->opcode) {
    case LD_OP_RETURN:
        return;
    case LD_OP_READ:
    case LD_OP_KEY_AGAIN:
        ld_byte_set_add(bytes, awaited_byte(transducer, thread));
        return;
    case LD_OP_MARGIN:
        ld_byte_set_add(bytes, '\n');
        return;
    case LD_OP_SPACE:
        for (const char *space = LD_WHITESPACE; *space != '\0'; space++) {
            ld_byte_set_add(bytes, (uint8_t)*space);
        }
        return;
    case LD_OP_STRING:
    case LD_OP_KEY:
        add_character_bytes(transducer->json, thread->json, bytes);
        return;
    default:
        ld_json_next_bytes(transducer->json, thread->json, bytes);
    }
}

/* ---- Its life ---- */

bool ld_transducer_init(struct ld_transducer *transducer, const struct ld_language *language,
                        struct ld_meter *meter) {
    struct ld_json_style style = language->json_style;
    *transducer = (struct ld_transducer){
        .style = ld_style_of_schema(language),
        .json = ld_narrowed_json_new(language, meter),
        .most_whitespace = style.compact ? 0 : LD_MOST_GAP,
    };
    if (style.most_whitespace > 0 && style.most_whitespace < transducer->most_whitespace) {
        transducer->most_whitespace = style.most_whitespace;
    }
    return transducer->json != NULL;
}

void ld_transducer_free(struct ld_transducer *transducer) {
    if (transducer->json != NULL) {
        ld_recogniser_free(&transducer->json->recogniser);
    }
    free(transducer->readings.items);
    free(transducer->links.items);
    ld_table_free(&transducer->link_ids);
}
