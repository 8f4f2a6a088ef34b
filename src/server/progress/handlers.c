#include "server/progress/handlers.h"

#include "server/progress/progress.h"

enum {
    POINTS_BY_DEFAULT = 500,
    POINTS_MAX = 10000,
};

bool get_curves(Call *call, GError **error)
{
    int64_t points = POINTS_BY_DEFAULT;
    if (!call_query_integer(call, "points", 1, POINTS_MAX, &points, error)) {
        return false;
    }
    json_t *curves = progress_curves(call->server->progress, call->id, points, error);
    return curves && call_reply(call, 200, json_pack("{so}", "items", curves));
}
