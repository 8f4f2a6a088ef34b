#include "base/document.h"

#include "base/error.h"
#include "base/file.h"
#include "base/yaml_json.h"

#include <string.h>

static bool starts_with(const char *text, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0;
}

/* Windows PowerShell's ">" writes UTF-16, and Notepad marks UTF-8. */
static GBytes *decode(const char *text, size_t size, GError **error)
{
    if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff")) {
        gsize length = 0;
        char *utf8 = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &length, NULL);
        if (!utf8) {
            error_set(error, ERROR_INVALID, "line 1: broken UTF-16; save the file as UTF-8 text");
            return NULL;
        }
        return g_bytes_new_take(utf8, length);
    }
    size_t mark = starts_with(text, size, "\xef\xbb\xbf") ? 3 : 0;
    return g_bytes_new(size ? text + mark : "", size - mark);
}

static json_t *parse(GBytes *bytes, DocumentFormat format, GHashTable *lines, GError **error)
{
    gsize size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    if (size == 0) {
        return json_null();
    }
    if (format == DOCUMENT_YAML) {
        return yaml_to_json(text, size, lines, error);
    }
    json_error_t problem;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!root) {
        error_set(error, ERROR_INVALID, "line %d: not valid JSON: %s", problem.line, problem.text);
    }
    return root;
}

Document *document_parse(const char *text, size_t size, DocumentFormat format, GError **error)
{
    g_autoptr(Document) document = g_new0(Document, 1);
    if (!(document->text = decode(text, size, error)) ||
        !(document->root = parse(document->text, format, NULL, error))) {
        return NULL;
    }
    if (json_is_null(document->root)) {
        document->root = json_object();
    }
    if (!json_is_object(document->root)) {
        error_set(error, ERROR_INVALID, "line 1: expected keys with values, such as %s",
                  format == DOCUMENT_JSON ? "{\"name\": \"value\"}" : "\"name: value\"");
        return NULL;
    }
    return g_steal_pointer(&document);
}

static bool add_documents(GPtrArray *documents, const json_t *found, GError **error)
{
    for (size_t i = 0; i < json_array_size(found); i++) {
        int line = 0;
        Document document = {0};
        json_unpack(json_array_get(found, i), "[io]", &line, &document.root);
        if (!json_is_object(document.root)) {
            return fail(error, ERROR_INVALID,
                        "line %d: expected keys with values, such as \"name: value\"", line);
        }
        document.root = json_deep_copy(document.root);
        g_ptr_array_add(documents, g_memdup2(&document, sizeof document));
    }
    return true;
}

GPtrArray *documents_parse(const char *text, size_t size, DocumentFormat format, GError **error)
{
    g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func((GDestroyNotify)document_free);
    g_autoptr(GBytes) decoded = decode(text, size, error);
    gsize length = 0;
    const char *utf8 = decoded ? g_bytes_get_data(decoded, &length) : NULL;
    bool is_stream = format == DOCUMENT_YAML && length > 0;
    g_autoptr(json_t) found = is_stream ? yaml_to_json_documents(utf8, length, error) : NULL;
    if (!decoded || (is_stream && !found) || !add_documents(documents, found, error)) {
        return NULL;
    }
    if (documents->len == 1) {
        ((Document *)documents->pdata[0])->text = g_steal_pointer(&decoded);
    }
    if (documents->len > 0) {
        return g_steal_pointer(&documents);
    }
    Document *only = document_parse(text, size, format, error);
    if (!only) {
        return NULL;
    }
    g_ptr_array_add(documents, only);
    return g_steal_pointer(&documents);
}

Document *document_load(const char *path, GError **error)
{
    size_t size = 0;
    g_autofree char *text = file_read(path, DOCUMENT_BYTES_MAX, &size, error);
    if (!text) {
        return NULL;
    }
    DocumentFormat format = g_str_has_suffix(path, ".json") ? DOCUMENT_JSON : DOCUMENT_YAML;
    Document *document = document_parse(text, size, format, error);
    if (!document) {
        g_prefix_error(error, "%s: ", path);
    }
    return document;
}

int document_line(const Document *document, const char *key)
{
    size_t size = 0;
    const char *text = document->text ? g_bytes_get_data(document->text, &size) : NULL;
    if (!text || !memchr(text, '\n', size)) {
        return 0;
    }
    /* Jansson keeps no positions, but JSON reads as YAML, which does. */
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_decref(parse(document->text, DOCUMENT_YAML, lines, NULL));
    return GPOINTER_TO_INT(g_hash_table_lookup(lines, key));
}

void document_free(Document *document)
{
    json_decref(document->root);
    g_bytes_unref(document->text);
    g_free(document);
}
