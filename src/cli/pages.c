/* Parsing a page takes as long as the server takes to make one, so a long listing does both at
 * once: a thread fetches the next page while this one is handled. */
#include "cli/pages.h"

enum {
    PAGE_ITEMS_MAX = 1000
};

typedef struct {
    Cli *cli;
    const char *path;
    size_t count;
    const char *after;
    GError *problem;
} Fetch;

/* Gives the HttpResponse, or NULL. */
static void *fetch_page(void *data)
{
    Fetch *fetch = data;
    g_autofree char *count = g_strdup_printf("%zu", MIN(fetch->count, PAGE_ITEMS_MAX));
    g_autoptr(GString) query = g_string_new(fetch->path);
    api_add_query(query, "limit", count);
    api_add_query(query, "after", fetch->after);
    return api_send(fetch->cli, &(HttpCall){"GET", query->str}, &fetch->problem);
}

/* The cursor, if it ends the page and so can be had without parsing the items. Only the outermost
 * object's key can be followed by exactly one closing brace. */
static char *peek_cursor(const GString *body)
{
    const char *key = g_strrstr(body->str, "\"next\":");
    g_autofree char *text = g_strconcat("{", key, NULL);
    g_autoptr(json_t) tail = json_loads(text, 0, NULL);
    return g_strdup(json_get_text(tail, "next"));
}

bool pages_read(Cli *cli, const char *path, size_t limit, PageHandler *handle, void *data,
                GError **error)
{
    Fetch fetch = {cli, path, limit ? limit : SIZE_MAX};
    for (HttpResponse *response = fetch_page(&fetch); response;) {
        g_autofree char *cursor = limit ? NULL : peek_cursor(response->body);
        fetch.after = cursor;
        GThread *ahead = cursor ? g_thread_new("fetch", fetch_page, &fetch) : NULL;
        g_autoptr(json_t) page = api_parse(response, error);
        json_t *items = json_object_get(page, "items");
        handle(items, data);
        response = ahead ? g_thread_join(ahead) : NULL;
        if (!page) {
            g_clear_pointer(&response, http_response_free);
            g_clear_error(&fetch.problem);
            return false;
        }
        fetch.count -= MIN(fetch.count, json_array_size(items));
        fetch.after = json_get_text(page, "next");
        if (!ahead && fetch.after && fetch.count > 0) {
            response = fetch_page(&fetch);
        }
    }
    if (fetch.problem) {
        g_propagate_error(error, fetch.problem);
        return false;
    }
    return true;
}

static void append_items(json_t *items, void *all)
{
    json_array_extend(all, items);
}

json_t *pages_collect(Cli *cli, const char *path, size_t limit, GError **error)
{
    g_autoptr(json_t) all = json_array();
    return pages_read(cli, path, limit, append_items, all, error) ? g_steal_pointer(&all) : NULL;
}
