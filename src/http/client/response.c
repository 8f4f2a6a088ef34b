#include "http/client/connection.h"
#include "http/status.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADERS_MAX = 200
};

HttpResponse *response_new(void)
{
    HttpResponse *response = g_new0(HttpResponse, 1);
    response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    response->body = g_string_new("");
    return response;
}

void response_add_line(HttpResponse *response, const char *line, size_t size)
{
    g_autofree char *text = g_strndup(line, size);
    const char *space = strchr(text, ' ');
    char *colon = strchr(text, ':');
    if (g_str_has_prefix(text, "HTTP/") && space) {
        response->status = strtol(space, NULL, 10);
        g_hash_table_remove_all(response->headers);
    } else if (colon && g_hash_table_size(response->headers) < HEADERS_MAX) {
        g_hash_table_replace(response->headers, g_ascii_strdown(text, colon - text),
                             g_strdup(g_strstrip(colon + 1)));
    }
}

void response_to_error(const HttpClient *client, const HttpResponse *response, GError **error)
{
    g_autoptr(json_t) body = json_loadb(response->body->str, response->body->len, 0, NULL);
    const char *message = json_get_text(json_object_get(body, "error"), "message");
    ErrorCode code = http_error_for((int)response->status);
    if (message) {
        error_set(error, code, "%s", message);
    } else {
        error_set(error, code, "%s answered with HTTP status %ld, and not as a Berth server does",
                  client->url->text, response->status);
    }
}

void http_response_free(HttpResponse *response)
{
    g_hash_table_unref(response->headers);
    g_string_free(response->body, true);
    g_free(response);
}
