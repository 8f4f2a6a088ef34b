#include "server/datasets/demand.h"

#include "server/datasets/supply.h"
#include "server/datasets/uses.h"

#include <inttypes.h>

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void need_clear(void *need)
{
    g_free(((Need *)need)->digest);
}

char *demand_name_of_waiting_job(int64_t job_id)
{
    return g_strdup_printf(USER_OF_WAITING_JOB "%" PRId64, job_id);
}

static bool read_versions(Db *db, Demand *demand, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db, "SELECT v.digest, v.number, d.latest, d.pinned FROM " DATASET_VERSION_TABLES,
                 NULL, error);
    while (rows && rows_next(rows)) {
        g_hash_table_add(demand->known, g_strdup(rows_text(rows, "digest")));
        if (rows_integer(rows, "pinned") &&
            rows_integer(rows, "number") == rows_integer(rows, "latest")) {
            g_hash_table_add(demand->pinned, g_strdup(rows_text(rows, "digest")));
        }
    }
    return rows;
}

static bool read_needs(Db *db, Demand *demand, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT j.id, j.attempt, j.state, j.queued_ms, j.placed_ms, j.hold, v.digest,"
        " (SELECT count(*) FROM job_events e WHERE e.job_id = j.id AND e.attempt = j.attempt"
        " AND e.kind = 'dataset') AS told"
        " FROM jobs j JOIN job_datasets u ON u.job_id = j.id"
        " JOIN dataset_versions v ON v.dataset_id = u.dataset_id AND v.number = u.number"
        " WHERE j.state IN ('pending', 'starting', 'running', 'stopping')"
        " ORDER BY j.queued_ms, j.id",
        NULL, error);
    while (rows && rows_next(rows)) {
        Need need = {
            .job_id = rows_integer(rows, "id"),
            .attempt = (int)rows_integer(rows, "attempt"),
            .queued_ms = rows_integer(rows, "queued_ms"),
            .placed_ms = rows_integer(rows, "placed_ms"),
            .is_held = rows_integer(rows, "hold") != HOLD_NONE,
            .was_told = rows_integer(rows, "told"),
            .digest = g_strdup(rows_text(rows, "digest")),
        };
        job_state_parse(rows_text(rows, "state"), &need.state);
        g_array_append_val(demand->needs, need);
        demand->has_waiting_jobs |= need.state == JOB_PENDING && !need.is_held;
        if (job_state_is_active(need.state)) {
            g_hash_table_add(demand->users, uses_name_of_attempt(need.job_id, need.attempt));
        }
        if (!need.is_held) {
            g_hash_table_add(demand->users, demand_name_of_waiting_job(need.job_id));
        }
    }
    return rows;
}

Demand *demand_survey(const Server *server, GError **error)
{
    g_autoptr(Demand) demand = g_new(Demand, 1);
    *demand =
        (Demand){g_array_new(false, false, sizeof(Need)), false, set_new(), set_new(), set_new()};
    g_array_set_clear_func(demand->needs, need_clear);
    g_auto(DbReader) reader = db_read(server->readers, error);
    bool read = reader.db && read_versions(reader.db, demand, error) &&
                (g_hash_table_size(demand->known) == 0 || read_needs(reader.db, demand, error));
    return read ? g_steal_pointer(&demand) : NULL;
}

void demand_free(Demand *demand)
{
    g_array_unref(demand->needs);
    g_hash_table_unref(demand->users);
    g_hash_table_unref(demand->known);
    g_hash_table_unref(demand->pinned);
    g_free(demand);
}
