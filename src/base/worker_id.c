#include "base/worker_id.h"

#include <inttypes.h>

const char *worker_id_format(WorkerId id, char text[static WORKER_ID_TEXT_SIZE])
{
    g_snprintf(text, WORKER_ID_TEXT_SIZE, "%" PRId64 "-%d-%d", id.job, id.attempt, id.rank);
    return text;
}

bool worker_id_parse(const char *text, WorkerId *id)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", "-", 4);
    gint64 job = 0, attempt = 0, rank = 0;
    if (g_strv_length(parts) != 3 ||
        !g_ascii_string_to_signed(parts[0], 10, 1, G_MAXINT64, &job, NULL) ||
        !g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT, &attempt, NULL) ||
        !g_ascii_string_to_signed(parts[2], 10, 0, G_MAXINT, &rank, NULL)) {
        return false;
    }
    *id = (WorkerId){job, (int)attempt, (int)rank};
    return true;
}

guint worker_id_hash(const void *id)
{
    const WorkerId *worker = id;
    return ((guint)worker->job * 31 + (guint)worker->attempt) * 131 + (guint)worker->rank;
}

gboolean worker_id_equal(const void *a, const void *b)
{
    const WorkerId *first = a, *second = b;
    return first->job == second->job && first->attempt == second->attempt &&
           first->rank == second->rank;
}
