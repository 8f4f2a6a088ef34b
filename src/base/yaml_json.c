#include "base/yaml_json.h"

#include "base/error.h"

#include <string.h>
#include <yaml.h>

enum {
    DEPTH_MAX = 32,
    /* Counted with aliases expanded, which defeats "billion laughs". */
    NODES_MAX = 200000,
    TEXT_BYTES_MAX = 16 << 20,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    yaml_parser_t parser;
    const char *text;
    size_t size;
    json_t *anchors;
    GHashTable *lines;
    json_t *documents; /* If it is given, there may be several, which go here. */
    size_t nodes, text_bytes;
} Reader;

static json_t *read_node(Reader *reader, const yaml_event_t *event, int depth, GError **error);

static int line_of(const yaml_event_t *event)
{
    return (int)event->start_mark.line + 1;
}

/* Editors and chat programs leave things that look right, and that libyaml does not name. */
static const char *find_unseen_cause(const Reader *reader, size_t problem_line)
{
    g_autofree char *text = g_strndup(reader->text, reader->size);
    const char *line = "", *previous = "";
    char *rest = text;
    for (size_t number = 1; number <= problem_line && rest; number++) {
        previous = line;
        line = strsep(&rest, "\n");
    }
    if (line[strspn(line, " ")] == '\t') {
        return "; indent with spaces, not tabs";
    }
    if (g_str_has_prefix(line, "```")) {
        return "; remove the lines of ``` around it";
    }
    /* A key that lacks its space is noticed only at the next one. */
    if (strstr(line, ":\u00a0") || strstr(previous, ":\u00a0") ||
        g_str_has_prefix(line, "\u00a0")) {
        return "; retype the no-break spaces here and on the line before as ordinary ones";
    }
    return "";
}

static bool next_event(Reader *reader, yaml_event_t *event, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, event)) {
        return true;
    }
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        line = 1;
        for (size_t i = 0; i < parser->problem_offset; i++) {
            line += reader->text[i] == '\n';
        }
        return fail(error, ERROR_INVALID, "line %zu: %s; save the file as UTF-8 text", line,
                    parser->problem);
    }
    const char *remedy = find_unseen_cause(reader, line);
    if (parser->context && !*remedy) {
        return fail(error, ERROR_INVALID, "line %zu: not valid YAML: %s (%s, from line %zu)", line,
                    parser->problem, parser->context, parser->context_mark.line + 1);
    }
    return fail(error, ERROR_INVALID, "line %zu: not valid YAML: %s%s", line, parser->problem,
                remedy);
}

static json_t *read_scalar(const yaml_event_t *event, GError **error)
{
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length) {
        error_set(error, ERROR_INVALID, "line %d: text cannot hold a NUL", line_of(event));
        return NULL;
    }
    if (!event->data.scalar.plain_implicit) {
        return json_text(text);
    }
    if (!*text || g_str_equal(text, "~") || g_str_equal(text, "null")) {
        return json_null();
    }
    if (g_str_equal(text, "true") || g_str_equal(text, "false")) {
        return json_boolean(*text == 't');
    }
    gint64 number = g_ascii_strtoll(text, NULL, 10);
    char canonical[24];
    g_snprintf(canonical, sizeof canonical, "%" G_GINT64_FORMAT, number);
    return g_str_equal(canonical, text) ? json_integer(number) : json_text(text);
}

static json_t *read_sequence(Reader *reader, int depth, GError **error)
{
    g_autoptr(json_t) array = json_array();
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(reader, &event, error)) {
            return NULL;
        }
        if (event.type == YAML_SEQUENCE_END_EVENT) {
            return g_steal_pointer(&array);
        }
        json_t *member = read_node(reader, &event, depth + 1, error);
        if (!member) {
            return NULL;
        }
        json_array_append_new(array, member);
    }
}

static bool read_pair(Reader *reader, const yaml_event_t *key_event, json_t *object, int depth,
                      GError **error)
{
    int line = line_of(key_event);
    if (key_event->type != YAML_SCALAR_EVENT) {
        return fail(error, ERROR_INVALID,
                    "line %d: a key must be plain text; quote a value that starts with \"{{\"",
                    line);
    }
    const char *key = (const char *)key_event->data.scalar.value;
    if (json_object_get(object, key)) {
        return fail(error, ERROR_INVALID, "line %d: the key \"%.60s\" appears twice", line, key);
    }
    if (depth == 0 && reader->lines) {
        g_hash_table_insert(reader->lines, g_strdup(key), GINT_TO_POINTER(line));
    }
    g_auto(yaml_event_t) event = {0};
    if (!next_event(reader, &event, error)) {
        return false;
    }
    json_t *value = read_node(reader, &event, depth + 1, error);
    return value && (json_object_set_new(object, key, value) == 0 ||
                     fail(error, ERROR_INVALID, "line %d: the key is not UTF-8 text", line));
}

static json_t *read_mapping(Reader *reader, int depth, GError **error)
{
    g_autoptr(json_t) object = json_object();
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(reader, &event, error)) {
            return NULL;
        }
        if (event.type == YAML_MAPPING_END_EVENT) {
            break;
        }
        if (!read_pair(reader, &event, object, depth, error)) {
            return NULL;
        }
    }
    g_autoptr(json_t) merged = json_incref(json_object_get(object, "<<"));
    if (json_is_object(merged)) {
        json_object_del(object, "<<");
        json_object_update_missing(object, merged);
    }
    return g_steal_pointer(&object);
}

/* An anchor is kept as [value, nodes, text bytes], so that each alias is charged in full. */
static json_t *read_alias(Reader *reader, const yaml_event_t *event, GError **error)
{
    const char *name = (const char *)event->data.alias.anchor;
    const json_t *anchor = json_object_get(reader->anchors, name);
    if (!anchor) {
        error_set(error, ERROR_INVALID, "line %d: no anchor is named \"%.60s\"; quote the text",
                  line_of(event), name);
        return NULL;
    }
    reader->nodes += json_integer_value(json_array_get(anchor, 1));
    reader->text_bytes += json_integer_value(json_array_get(anchor, 2));
    return json_incref(json_array_get(anchor, 0));
}

static json_t *read_node(Reader *reader, const yaml_event_t *event, int depth, GError **error)
{
    if (depth > DEPTH_MAX) {
        error_set(error, ERROR_INVALID, "line %d: nested too deeply; the limit is %d levels",
                  line_of(event), DEPTH_MAX);
        return NULL;
    }
    if (reader->nodes > NODES_MAX || reader->text_bytes > TEXT_BYTES_MAX) {
        error_set(error, ERROR_INVALID,
                  "line %d: the document is too large; the limit is %d values and %d MiB, with "
                  "aliases expanded",
                  line_of(event), NODES_MAX, TEXT_BYTES_MAX >> 20);
        return NULL;
    }
    size_t nodes_before = reader->nodes++, bytes_before = reader->text_bytes;
    const yaml_char_t *anchor = NULL;
    json_t *value = NULL;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        anchor = event->data.scalar.anchor;
        reader->text_bytes += event->data.scalar.length;
        value = read_scalar(event, error);
        break;
    case YAML_SEQUENCE_START_EVENT:
        anchor = event->data.sequence_start.anchor;
        value = read_sequence(reader, depth, error);
        break;
    case YAML_MAPPING_START_EVENT:
        anchor = event->data.mapping_start.anchor;
        value = read_mapping(reader, depth, error);
        break;
    default:
        return read_alias(reader, event, error);
    }
    if (value && anchor) {
        json_object_set_new(reader->anchors, (const char *)anchor,
                            json_pack("[OII]", value, (json_int_t)(reader->nodes - nodes_before),
                                      (json_int_t)(reader->text_bytes - bytes_before)));
    }
    return value;
}

static json_t *read_stream(Reader *reader, GError **error)
{
    g_autoptr(json_t) root = json_null();
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(reader, &event, error)) {
            return NULL;
        }
        if (event.type == YAML_STREAM_END_EVENT) {
            return g_steal_pointer(&root);
        }
        if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
            event.type == YAML_DOCUMENT_END_EVENT) {
            continue;
        }
        g_autoptr(json_t) value = read_node(reader, &event, 0, error);
        if (!value) {
            return NULL;
        }
        /* A stray "---" at either end makes an empty document, which is harmless. */
        if (json_is_null(value)) {
            continue;
        }
        if (reader->documents) {
            json_array_append_new(reader->documents, json_pack("[iO]", line_of(&event), value));
            continue;
        }
        if (!json_is_null(root)) {
            error_set(error, ERROR_INVALID, "line %d: a second document starts here; give just one",
                      line_of(&event));
            return NULL;
        }
        root = g_steal_pointer(&value);
    }
}

static json_t *read_text(Reader reader, GError **error)
{
    g_autoptr(json_t) anchors = json_object();
    reader.anchors = anchors;
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, reader.size);
    json_t *root = read_stream(&reader, error);
    yaml_parser_delete(&reader.parser);
    return root;
}

json_t *yaml_to_json(const char *text, size_t size, GHashTable *lines, GError **error)
{
    return read_text((Reader){.text = text, .size = size, .lines = lines}, error);
}

json_t *yaml_to_json_documents(const char *text, size_t size, GError **error)
{
    g_autoptr(json_t) documents = json_array();
    g_autoptr(json_t) none =
        read_text((Reader){.text = text, .size = size, .documents = documents}, error);
    return none ? g_steal_pointer(&documents) : NULL;
}
