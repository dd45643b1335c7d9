/* A composition as one recogniser, from the inside.
 *
 * The nodes become elements, which form a graph without cycles. A *frame* is a place in that graph:
 * an element, how far it has come, and the frame of its parent. A *thread* is one reading of the
 * text so far: the frame of a leaf, and a state of that leaf's own recogniser. A state of the whole
 * is a list of threads, the preferred first, numbered when it is first reached. This is the subset
 * construction done lazily, over Pike's ordered threads.
 *
 * In Sequence(Regex("a+"), Literal("ab")), after "aa" one thread is still in the regex, one is
 * about to start the literal, and one has read the literal's first byte. */
#pragma once

#include "mask/compose/composer.h"
#include "mask/memo.h"
#include "mask/part_marks.h"

#define LD_MAX_DEPTH 256

/* A language, free text or a set of tokens. Equal ones are one leaf. */
struct ld_leaf {
    struct ld_recogniser *recogniser; /* of a language, NULL until the text first gets there */
    struct ld_language language;
    struct ld_byte_set last_bytes; /* every byte that a match can end with */
    struct ld_key key;
    uint64_t work; /* of compiling its language */
    bool is_nullable;
};

/* Stands in for the alternatives of a wide choice until the text has shown the literal text that
 * one starts with, its lead. So a step among a thousand tools costs what a step among two does. */
struct ld_gate {
    struct ld_recogniser *trie; /* NULL if too few alternatives have a lead */
    struct ld_bytes *leads;     /* one for each alternative; empty for those that it leaves alone */
    uint32_t *entries;          /* those, in order, with LD_UNBOUNDED where the gate comes */
    uint32_t entry_count;
};

struct ld_element {
    enum ld_node_kind kind; /* never LD_NODE_REASONING */
    uint32_t child_count;
    const uint32_t *children;
    union {
        struct ld_leaf *leaf;
        struct ld_literal *literal;
        struct ld_gate *gate; /* NULL until the text first gets there */
        struct {
            uint32_t min;
            uint32_t max;
        };
        struct {
            struct ld_recogniser *text; /* its first child, with the triggers */
            const struct ld_bytes *triggers;
        };
    };
    const struct ld_node *node;  /* kept only for free text and a dispatch */
    const struct ld_bytes *name; /* equal names are one pointer; NULL for none */
    uint32_t budget;             /* LD_UNBOUNDED for none */
    uint16_t depth;
    bool is_nullable; /* it matches the empty text */
    bool has_names;   /* it, or something in it */
    bool is_thought;
    bool is_required;
    bool loops;
};

/* Where a dispatch is. */
enum {
    LD_FIRST_TEXT,
    LD_TRIGGERED,
    LD_LATER_TEXT
};

enum ld_frame_role {
    LD_FRAME_INNER, /* no thread has it, but for the root's at a match */
    LD_FRAME_LITERAL,
    LD_FRAME_GATE,
    LD_FRAME_TEXT,
    LD_FRAME_DISPATCH_TEXT,
    LD_FRAME_OTHER_LEAF,
};

#define LD_ROOT_FRAME 0

struct ld_part_frame {
    struct ld_frame_key {
        uint32_t parent;
        uint32_t element;
        uint32_t position; /* the child of a sequence, or the rounds that a repeat has done */
        /* The length of the output at which the element's budget is spent; 0 until a token has
         * ended in it. Unlike a count, it lets a long thought stay in one state. */
        uint32_t deadline;
    } key;
    struct ld_recogniser *recogniser;
    ld_state exit; /* of a leaf: the state once it has ended; LD_DEAD until it is asked for */
    enum ld_frame_role role;
    /* Each of these is true of the element, or of one that it is in. */
    bool is_counting;
    bool is_spent;
    bool is_thought;
};

struct ld_thread {
    uint32_t frame;
    uint32_t history; /* while a token is taken: its latest event, plus one */
    ld_state state;
};

typedef LD_ARRAY(struct ld_thread) ld_threads;

/* A named part opens or closes. */
struct ld_part_event {
    const struct ld_bytes *name;
    uint32_t previous;
    int64_t offset; /* from the start of the token that is being taken */
};

/* The threads that one symbol leads to, while they are being found. */
struct ld_front {
    struct ld_network *network;
    ld_threads threads; /* one whose state is LD_DEAD notes a frame that has been left already */
    struct ld_table seen;
    int64_t offset;
    /* Not the root while a marker is read again: no thread leaves that frame, or is hurried. */
    uint32_t floor;
    bool keeps_history;
    bool met_thought; /* some thread took the symbol inside a thought */
};

struct ld_network_state {
    uint32_t first_thread;
    uint32_t thread_count;
    bool is_match;
};

#define LD_KNOWN_STEPS 512

struct ld_network {
    struct ld_recogniser recogniser;
    const struct ld_index *index;
    struct ld_key key; /* which no other has */
    struct ld_arena arena;
    LD_ARRAY(struct ld_element) elements;
    LD_ARRAY(struct ld_recogniser *) owned;
    struct ld_table leaves;
    struct ld_table names;
    ld_ids named;     /* the special tokens of its markers */
    bool has_reading; /* some element has a name, or is a thought */

    LD_ARRAY(struct ld_part_frame) frames;
    struct ld_table frame_numbers;
    LD_ARRAY(struct ld_network_state) states;
    ld_threads threads; /* those of each state */
    struct ld_table state_numbers;
    struct ld_table readings;
    struct ld_memo memo; /* for early_close.c */
    const struct ld_reading *first_reading;
    struct ld_known_step {
        uint32_t from;
        uint32_t to;
        uint8_t byte;
    } known_steps[LD_KNOWN_STEPS];

    /* Scratch space. */
    struct ld_front fronts[3];
    LD_ARRAY(struct ld_part_event) events;
    LD_ARRAY(struct ld_mark) marks;
    ld_ids specials;
};

static inline const struct ld_part_frame *ld_frame_at(const struct ld_network *network,
                                                      uint32_t frame) {
    return &network->frames.items[frame];
}

static inline const struct ld_element *ld_element_of(const struct ld_network *network,
                                                     uint32_t frame) {
    return &network->elements.items[ld_frame_at(network, frame)->key.element];
}

static inline uint32_t ld_thread_count(const struct ld_network *network, ld_state state) {
    return network->states.items[state - 1].thread_count;
}

/* Valid until another state is numbered. */
static inline const struct ld_thread *ld_threads_of(const struct ld_network *network,
                                                    ld_state state) {
    return network->threads.items + network->states.items[state - 1].first_thread;
}

/* Once the meter has failed, all of these return something harmless. */

/* network.c */
struct ld_network *ld_network_new(const struct ld_index *index, struct ld_meter *meter);
void *ld_network_allocate(struct ld_network *network, size_t count, size_t item_size);
/* Takes over a recogniser, and returns it; or NULL, which it also takes. */
struct ld_recogniser *ld_network_own(struct ld_network *network, struct ld_recogniser *recogniser);
/* The state of a front's threads, which lose their histories. */
ld_state ld_network_number(struct ld_front *front);

/* elements.c */
/* Appends the element for a node whose children have theirs. */
void ld_element_add(struct ld_composer *composer, const struct ld_node *node);
const struct ld_bytes *ld_element_name(struct ld_composer *composer, struct ld_bytes name);
const struct ld_gate *ld_element_gate(struct ld_network *network, uint32_t index);

/* leaves.c */
struct ld_leaf *ld_leaf_get(struct ld_composer *composer, const struct ld_node *node);
/* Whether its language may be compiled during a step. */
bool ld_leaf_is_light(const struct ld_leaf *leaf);
/* The network's leaf for a light one that another network has checked; or NULL. */
struct ld_leaf *ld_leaf_adopt(struct ld_composer *composer, const struct ld_leaf *leaf);
struct ld_recogniser *ld_leaf_recogniser(struct ld_network *network, struct ld_leaf *leaf);

/* frames.c */
uint32_t ld_frame_get(struct ld_network *network, struct ld_frame_key key);
/* The same place, once a token has ended there and brought the output to that length. */
uint32_t ld_frame_after_token(struct ld_network *network, uint32_t frame, uint32_t length);
/* The same place, once every budget around it is spent. */
uint32_t ld_frame_when_spent(struct ld_network *network, uint32_t frame);

/* threads.c */
struct ld_symbol {
    uint32_t value; /* a byte, unless it is a whole token */
    bool is_whole;
    uint32_t length; /* unless 0, it ends a token, and the output then has that many */
};

/* Empties it, and keeps its memory. */
void ld_front_reset(struct ld_front *front, int64_t offset, bool keeps_history);
/* Drops the notes from among its threads. Nothing more may be added. */
void ld_front_close(struct ld_front *front);
void ld_front_free(struct ld_front *front);
/* Each adds threads: the first of an element as the whole constraint; those that follow the end of
 * a leaf; and those that a symbol leads to. */
void ld_front_start(struct ld_front *front, uint32_t element);
void ld_front_leave(struct ld_front *front, uint32_t frame, uint32_t history);
void ld_front_step(struct ld_front *front, const struct ld_thread *threads, size_t count,
                   struct ld_symbol symbol);
/* Steps a closed front in place, while it has one thread and that stays inside its part. Returns
 * how many of the bytes it has taken, none of which may end a token. */
uint32_t ld_front_take_inside(struct ld_front *front, struct ld_bytes bytes);
/* Whether the second child of a dispatch can start with the trigger. */
bool ld_dispatch_takes(struct ld_network *network, uint32_t element, struct ld_bytes trigger);

/* crossing.c */
/* Adds the tokens of a thread in a leaf that is not hurried. */
void ld_leaf_add_tokens(struct ld_network *network, struct ld_thread thread,
                        struct ld_mask_builder *builder);

/* masks.c */
void ld_network_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                           struct ld_mask_builder *builder);

/* take.c */
/* Makes the element the whole constraint. */
void ld_network_start(struct ld_network *network, uint32_t element);
