/* Nearly every reference is a JSON pointer into its own resource, which needs no URI at all. So
 * bases are worked out, and the document is searched for identifiers, only when another kind is
 * met. */
#include "mask/schema/read/scope.h"

#include "mask/schema/read/mistakes.h"
#include "mask/schema/read/uri.h"

/* One resource: the document, or a subschema with an `$id`. */
struct ld_scope {
    struct ld_site root; /* the outermost scope is around itself */
    enum ld_draft draft;
    struct ld_bytes address; /* as written */
    struct ld_word *base;    /* the address resolved, once that is needed */
};

struct ld_site ld_site_of_document(struct ld_schema_workspace *work) {
    struct ld_scope *scope = LD_WORK_NEW(work, struct ld_scope, 1);
    scope->root = (struct ld_site){work->document, scope};
    scope->draft = ld_draft_of(work, work->document, LD_DRAFT_UNSTATED);
    scope->base = ld_work_word(work, ld_bytes_of(""));
    return scope->root;
}

enum ld_draft ld_subschema_draft(const struct ld_subschema *subschema) {
    return subschema->scope->draft;
}

static struct ld_word *base_of(struct ld_schema_workspace *work, struct ld_scope *scope) {
    if (scope->base == NULL) {
        struct ld_bytes outer = base_of(work, scope->root.around)->text;
        scope->base = ld_work_word(work, ld_uri_resolve(work, outer, scope->address));
    }
    return scope->base;
}

/* ---- Opening ---- */

/* Up to draft 7, a `$ref` is all that counts in its subschema. */
static bool is_only_a_reference(const struct ld_keywords *keywords, enum ld_draft draft) {
    return keywords->at[LD_KEYWORD_REF] != NULL && draft <= LD_DRAFT_7;
}

/* A resource of draft 4 that was copied into a later document still has an `id`. */
static enum ld_draft draft_of_identifier(struct ld_schema_workspace *work, struct ld_site site,
                                         const struct ld_keywords *keywords) {
    const struct ld_json *old = keywords->at[LD_KEYWORD_OLD_ID];
    bool is_old = old != NULL && old->type == LD_JSON_STRING && keywords->at[LD_KEYWORD_ID] == NULL;
    return is_old && ld_draft_of(work, site.schema, LD_DRAFT_UNSTATED) == LD_DRAFT_4
               ? LD_DRAFT_4
               : site.around->draft;
}

/* The empty text if there is none. Where no draft is stated, `id` is as likely to be a label as an
 * identifier, so it counts only where it cannot change the meaning of a pointer. */
static struct ld_uri identifier_of(struct ld_schema_workspace *work, struct ld_site site,
                                   const struct ld_keywords *keywords) {
    enum ld_draft draft = draft_of_identifier(work, site, keywords);
    const struct ld_json *id = keywords->at[LD_KEYWORD_ID];
    bool is_old = id == NULL && (draft == LD_DRAFT_4 || draft == LD_DRAFT_UNSTATED);
    id = is_old ? keywords->at[LD_KEYWORD_OLD_ID] : id;
    bool is_document = site.schema == work->document;
    if (id == NULL || id->type != LD_JSON_STRING ||
        (is_only_a_reference(keywords, draft) && !is_document)) {
        return (struct ld_uri){0};
    }
    struct ld_uri uri = ld_uri_split(ld_json_text(id));
    uri.address.size = is_old && draft == LD_DRAFT_UNSTATED && !is_document ? 0 : uri.address.size;
    return uri;
}

/* Keeps even the siblings of a `$ref` that do not count. */
static void enter(struct ld_schema_workspace *work, struct ld_site site,
                  struct ld_subschema *subschema) {
    ld_work_charge(work, 1 + site.schema->count / 8);
    ld_keywords_gather(site.schema, site.around->draft, &subschema->keywords);
    subschema->scope = site.around;
    /* Validators heed that even in a subschema that is no resource of its own. */
    work->has_draft_4 |= ld_states_draft_4(site.schema);
    struct ld_bytes address = identifier_of(work, site, &subschema->keywords).address;
    if (address.size == 0) {
        return;
    }
    subschema->scope = LD_WORK_NEW(work, struct ld_scope, 1);
    enum ld_draft draft = ld_draft_of(work, site.schema, site.around->draft);
    *subschema->scope = (struct ld_scope){.root = site, .draft = draft, .address = address};
    if (draft != site.around->draft) {
        ld_keywords_gather(site.schema, draft, &subschema->keywords);
    }
}

bool ld_site_open(struct ld_schema_workspace *work, struct ld_site site,
                  struct ld_subschema *subschema) {
    if (site.schema->type == LD_JSON_TRUE || site.schema->type == LD_JSON_FALSE) {
        return false;
    }
    const char *type = ld_type_named_by(site.schema);
    if (type != NULL) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, site.schema,
                     "expected a schema, such as {\"type\": \"%s\"}, and not just a type", type);
    }
    if (site.schema->type != LD_JSON_OBJECT) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, site.schema,
                     "expected a schema, which is an object, true or false");
    }
    enter(work, site, subschema);
    if (is_only_a_reference(&subschema->keywords, subschema->scope->draft)) {
        const struct ld_json *reference = subschema->keywords.at[LD_KEYWORD_REF];
        subschema->keywords = (struct ld_keywords){.present = LD_KEYWORD_BIT(LD_KEYWORD_REF),
                                                   .at[LD_KEYWORD_REF] = reference};
    }
    return true;
}

/* ---- The index of identifiers ---- */

struct identified {
    const struct ld_json *resource; /* that of an anchor; NULL for the address of a resource */
    const struct ld_word *name;
    struct ld_site site;
    bool is_dynamic;
};

static struct identified *entry_for(struct ld_schema_workspace *work,
                                    const struct ld_json *resource, const struct ld_word *name) {
    const void *key[] = {resource, name};
    return ld_work_intern(work, LD_RECORD_IDENTIFIER, key, sizeof key, sizeof(struct identified));
}

static void identify(struct identified *entry, struct ld_site site) {
    entry->site = entry->site.schema == NULL ? site : entry->site;
}

static void index_anchor(struct ld_schema_workspace *work, struct ld_site site,
                         const struct ld_scope *scope, struct ld_bytes anchor, bool is_dynamic) {
    struct ld_word *name = ld_work_word(work, anchor);
    struct identified *entry = entry_for(work, scope->root.schema, name);
    identify(entry, site);
    entry->is_dynamic |= is_dynamic;
    name->dynamic_anchors += is_dynamic;
}

/* `$recursiveAnchor` is a dynamic anchor without a name, at the root of a resource. */
static void index_names(struct ld_schema_workspace *work, struct ld_site site,
                        const struct ld_subschema *subschema) {
    struct ld_scope *scope = subschema->scope;
    const struct ld_json *const *at = subschema->keywords.at;
    if (scope->root.schema == site.schema) {
        identify(entry_for(work, NULL, base_of(work, scope)), site);
        const struct ld_json *recursive = at[LD_KEYWORD_RECURSIVE_ANCHOR];
        index_anchor(work, site, scope, ld_bytes_of(""),
                     recursive != NULL && recursive->type == LD_JSON_TRUE);
    }
    struct ld_bytes fragment = identifier_of(work, site, &subschema->keywords).fragment;
    if (fragment.size > 0) {
        index_anchor(work, site, scope, fragment, false);
    }
    for (int is_dynamic = 0; is_dynamic < 2; is_dynamic++) {
        const struct ld_json *anchor =
            at[is_dynamic ? LD_KEYWORD_DYNAMIC_ANCHOR : LD_KEYWORD_ANCHOR];
        if (anchor != NULL) {
            index_anchor(work, site, scope, ld_json_text(ld_expect(work, anchor, LD_JSON_STRING)),
                         is_dynamic);
        }
    }
}

/* Takes an array of schemas too. */
static void index_site(struct ld_schema_workspace *work, struct ld_site site) {
    for (uint32_t i = 0; site.schema->type == LD_JSON_ARRAY && i < site.schema->count; i++) {
        index_site(work, (struct ld_site){&site.schema->items[i], site.around});
    }
    if (site.schema->type != LD_JSON_OBJECT) {
        return;
    }
    struct ld_subschema subschema;
    enter(work, site, &subschema);
    index_names(work, site, &subschema);
    for (unsigned keyword = 0; keyword < LD_KEYWORDS; keyword++) {
        const struct ld_json *value = subschema.keywords.at[keyword];
        enum ld_contents contents = value == NULL ? LD_HOLDS_DATA : ld_keyword_contents(keyword);
        if (contents == LD_HOLDS_SCHEMAS) {
            index_site(work, ld_site_within(&subschema, value));
        }
        bool is_map = contents == LD_HOLDS_NAMED_SCHEMAS && value->type == LD_JSON_OBJECT;
        for (uint32_t i = 0; is_map && i < value->count; i++) {
            index_site(work, ld_site_within(&subschema, &value->members[i].value));
        }
    }
}

static const struct identified *look_up(struct ld_schema_workspace *work,
                                        const struct ld_json *resource,
                                        const struct ld_word *name) {
    if (!work->is_indexed) {
        work->is_indexed = true;
        index_site(work, ld_site_of_document(work));
    }
    return entry_for(work, resource, name);
}

/* ---- Following ---- */

/* An anchor that is dynamic stands for the one of its name in the outermost resource on the way
 * there. That is certain if the document itself has one, or if there is only one. */
static struct ld_site find_anchor(struct ld_schema_workspace *work, struct ld_site resource,
                                  struct ld_bytes anchor, const struct ld_json *dynamic_reference) {
    struct ld_word *name = ld_work_word(work, anchor);
    const struct identified *entry = look_up(work, resource.schema, name);
    if (dynamic_reference == NULL || !entry->is_dynamic || name->dynamic_anchors == 1) {
        return entry->site;
    }
    entry = look_up(work, work->document, name);
    if (!entry->is_dynamic) {
        ld_work_fail(work, LD_UNSUPPORTED, dynamic_reference,
                     "its target depends on the path that leads to it; use $ref, or give the root "
                     "of the schema that anchor");
    }
    return entry->site;
}

/* What is inside a resource or an object on the way to a subschema. Each is made once, so that a
 * pointer takes one lookup for each of its keys however many definitions there are. */
struct waypoint {
    const struct ld_json *json;
    struct ld_scope *inside;
};

struct child {
    const struct ld_json *parent;
    const struct ld_word *key;
    const struct ld_json *value;
};

enum {
    MAX_SCANNED_MEMBERS = 32
};

static struct child *child_entry(struct ld_schema_workspace *work, const struct ld_json *parent,
                                 struct ld_bytes key) {
    const void *both[] = {parent, ld_work_word(work, key)};
    return ld_work_intern(work, LD_RECORD_MEMBER, both, sizeof both, sizeof(struct child));
}

static struct ld_scope *pass_through(struct ld_schema_workspace *work, struct ld_site site) {
    struct waypoint *waypoint = ld_work_intern(work, LD_RECORD_WAYPOINT, &site.schema,
                                               sizeof site.schema, sizeof *waypoint);
    if (waypoint->inside == NULL) {
        struct ld_subschema subschema;
        enter(work, site, &subschema);
        waypoint->inside = subschema.scope;
        const struct ld_json *object = site.schema;
        for (uint32_t i = 0; object->count > MAX_SCANNED_MEMBERS && i < object->count; i++) {
            child_entry(work, object, object->members[i].key)->value = &object->members[i].value;
        }
    }
    return waypoint->inside;
}

static const struct ld_json *find_member(struct ld_schema_workspace *work,
                                         const struct ld_json *object, struct ld_bytes key) {
    if (object->count > MAX_SCANNED_MEMBERS) {
        return child_entry(work, object, key)->value;
    }
    for (uint32_t i = object->count; i-- > 0;) {
        if (ld_bytes_equal(object->members[i].key, key)) {
            return &object->members[i].value;
        }
    }
    return NULL;
}

static const struct ld_json *find_item(const struct ld_json *array, struct ld_bytes key) {
    uint64_t index = 0;
    for (size_t i = 0; i < key.size && index < array->count; i++) {
        bool is_digit = key.data[i] >= '0' && key.data[i] <= '9';
        index = is_digit ? index * 10 + (key.data[i] - '0') : array->count;
    }
    return key.size > 0 && index < array->count ? &array->items[index] : NULL;
}

/* Takes the next "/key" off the pointer. */
static struct ld_bytes take_key(struct ld_schema_workspace *work, struct ld_bytes *pointer) {
    const uint8_t *slash = memchr(pointer->data + 1, '/', pointer->size - 1);
    size_t end = slash == NULL ? pointer->size : (size_t)(slash - pointer->data);
    struct ld_bytes key = {pointer->data + 1, end - 1};
    *pointer = (struct ld_bytes){pointer->data + end, pointer->size - end};
    if (memchr(key.data, '~', key.size) == NULL) {
        return key;
    }
    uint8_t *plain = LD_WORK_NEW(work, uint8_t, key.size);
    size_t size = 0;
    for (size_t i = 0; i < key.size; i++) {
        bool is_escape = key.data[i] == '~' && i + 1 < key.size && (key.data[i + 1] | 1) == '1';
        plain[size++] = is_escape ? "~/"[key.data[++i] - '0'] : key.data[i];
    }
    return (struct ld_bytes){plain, size};
}

static struct ld_site follow_pointer(struct ld_schema_workspace *work, struct ld_site site,
                                     struct ld_bytes pointer) {
    while (pointer.size > 0 && site.schema != NULL) {
        struct ld_bytes key = take_key(work, &pointer);
        if (site.schema->type == LD_JSON_OBJECT) {
            site.around = pass_through(work, site);
            site.schema = find_member(work, site.schema, key);
        } else {
            site.schema = site.schema->type == LD_JSON_ARRAY ? find_item(site.schema, key) : NULL;
        }
    }
    return site;
}

/* People add an `$id` as a label, and forget that the pointers inside then start from it. */
static _Noreturn void refuse_missing(struct ld_schema_workspace *work, const struct ld_scope *scope,
                                     const struct ld_json *reference) {
    struct ld_bytes text = ld_json_text(reference);
    if (scope->root.schema != work->document && ld_uri_split(text).address.size == 0) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, reference,
                     "there is nothing at %s in the subschema with the identifier %s, where it "
                     "starts",
                     ld_quote(text).text, ld_quote(scope->address).text);
    }
    ld_work_fail(work, LD_INVALID_ARGUMENT, reference, "there is nothing at %s",
                 ld_quote(text).text);
}

struct ld_site ld_subschema_follow(struct ld_schema_workspace *work,
                                   const struct ld_subschema *subschema, enum ld_keyword keyword) {
    const struct ld_json *reference = subschema->keywords.at[keyword];
    struct ld_bytes text = ld_json_text(ld_expect(work, reference, LD_JSON_STRING));
    struct ld_uri uri = ld_uri_split(text);
    struct ld_site site = subschema->scope->root;
    if (uri.address.size > 0) {
        struct ld_bytes base = base_of(work, subschema->scope)->text;
        struct ld_word *address = ld_work_word(work, ld_uri_resolve(work, base, uri.address));
        site = look_up(work, NULL, address)->site;
    }
    if (site.schema == NULL) {
        ld_work_fail(work, LD_UNSUPPORTED, reference,
                     "%s is in another document, and none is fetched; copy it into $defs",
                     ld_quote(text).text);
    }
    struct ld_bytes fragment = ld_uri_decode(work, uri.fragment);
    bool is_pointer =
        fragment.size == 0 ? keyword != LD_KEYWORD_RECURSIVE_REF : fragment.data[0] == '/';
    site = is_pointer
               ? follow_pointer(work, site, fragment)
               : find_anchor(work, site, fragment, keyword == LD_KEYWORD_REF ? NULL : reference);
    if (site.schema == NULL) {
        refuse_missing(work, subschema->scope, reference);
    }
    return site;
}
