#include "server/registry/request.h"

enum {
    PAGE_MAX = 10000
};

/* In `sql`, $1 is the name to go on after, $2 the limit and $3 `subject`. */
static json_t *list_page(RegistryRequest *request, const char *sql, int64_t subject, GError **error)
{
    const char *wanted = g_hash_table_lookup(request->query, "n");
    const char *last = g_hash_table_lookup(request->query, "last");
    gint64 limit = wanted ? CLAMP(g_ascii_strtoll(wanted, NULL, 10), 0, PAGE_MAX) : PAGE_MAX;
    g_autoptr(Rows) rows = db_pool_query(
        request->server->readers, sql, WITH(TEXT(last ?: ""), INT(limit + 1), INT(subject)), error);
    if (!rows) {
        return NULL;
    }
    json_t *names = json_array();
    for (gint64 i = 0; i < limit && rows_next(rows); i++) {
        json_array_append_new(names, json_string(rows_text(rows, "name")));
    }
    if (limit > 0 && (gint64)rows_count(rows) > limit) {
        g_autofree char *link =
            g_strdup_printf("<%s?n=%d&last=%s>; rel=\"next\"", http_request_path(request->http),
                            (int)limit, rows_text(rows, "name"));
        http_add_header(request->http, "Link", link);
    }
    return names;
}

bool registry_list_repositories(RegistryRequest *request, GError **error)
{
    json_t *names = list_page(request,
                              "SELECT name FROM image_repositories r WHERE name > $1"
                              " AND " REPOSITORY_LEVEL("$3") " > 0 ORDER BY name LIMIT $2",
                              request->actor.user_id, error);
    return names && registry_reply(request, 200, json_pack("{so}", "repositories", names));
}

bool registry_list_tags(RegistryRequest *request, GError **error)
{
    json_t *tags = list_page(request,
                             "SELECT tag AS name FROM image_versions"
                             " WHERE tag > $1 AND repository_id = $3 ORDER BY tag LIMIT $2",
                             request->repository.id, error);
    return tags &&
           registry_reply(request, 200,
                          json_pack("{ss so}", "name", request->repository.name, "tags", tags));
}
