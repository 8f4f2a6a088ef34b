#include "server/site/checks.h"

#include "base/units.h"
#include "server/site/state_folder.h"

void add_check(json_t *checks, const char *name, const char *status, char *detail,
               const char *remedy)
{
    json_array_append_new(checks, json_pack("{ss ss so ss?}", "name", name, "status", status,
                                            "detail", json_text(detail), "remedy", remedy));
    g_free(detail);
}

void check_disk(const Server *server, json_t *checks)
{
    int64_t free_bytes = state_free_bytes(server->state);
    g_autofree char *size = size_format_rounded(MAX(free_bytes, 0));
    bool low = free_bytes < 5 * GIB;
    add_check(checks, "disk", low ? free_bytes < 256 * MIB ? "error" : "warning" : "ok",
              g_strconcat(size, " is free for the server's state", NULL),
              low ? "remove old jobs and images, or move the state folder" : NULL);
}
