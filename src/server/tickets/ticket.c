#include "server/tickets/ticket.h"

#include "server/api/page.h"
#include "server/tickets/handlers.h"
#include "server/tickets/wish.h"

#include <inttypes.h>

#define TICKET_SELECT                                                                              \
    "SELECT t.*, u.name AS user_name, a.name AS assignee FROM tickets t"                           \
    " JOIN users u ON u.id = t.user_id LEFT JOIN users a ON a.id = t.assignee_id"

Rows *ticket_find(Db *db, const Actor *actor, int64_t id, GError **error)
{
    return db_query_one(db, TICKET_SELECT " WHERE t.id = $1 AND (t.user_id = $2 OR $3 = 1)",
                        WITH(INT(id), INT(actor->user_id), INT(actor->administrator)), error,
                        "you have no ticket %" PRId64 "; see \"berth ticket ls\"", id);
}

static json_t *stored_json(Rows *row, const char *column)
{
    return json_loads(rows_text(row, column) ?: "", 0, NULL) ?: json_null();
}

static json_t *ticket_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                              GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI ss ss ss ss? so so so so}", "id", (json_int_t)rows_integer(row, "id"),
                     "title", rows_text(row, "title"), "user", rows_text(row, "user_name"), "state",
                     rows_text(row, "state"), "assignee", rows_text(row, "assignee"), "job",
                     json_integer_or_null(rows_integer(row, "job_id")), "request",
                     stored_json(row, "request"), "created_at",
                     json_time(rows_integer(row, "created_ms")), "updated_at",
                     json_time(rows_integer(row, "updated_ms")));
}

bool call_reply_ticket(Call *call, int status, int64_t id, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Rows) row = reader.db ? ticket_find(reader.db, &call->actor, id, error) : NULL;
    g_autoptr(Rows) said =
        row ? db_query(reader.db, "SELECT * FROM ticket_comments WHERE ticket_id = $1 ORDER BY id",
                       WITH(INT(id)), error)
            : NULL;
    g_autoptr(json_t) wish = said ? stored_json(row, "request") : NULL;
    json_t *limits = wish ? wish_present_limits(call->server, reader.db, wish, error) : NULL;
    if (!limits) {
        return false;
    }
    json_t *ticket = ticket_to_json(reader.db, row, NULL, NULL), *comments = json_array();
    while (rows_next(said)) {
        json_array_append_new(
            comments, json_pack("{ss ss? ss? so}", "user", rows_text(said, "author"), "text",
                                rows_text(said, "body"), "state", rows_text(said, "state"), "at",
                                json_time(rows_integer(said, "at_ms"))));
    }
    json_object_set_new(ticket, "present_limits", limits);
    json_object_set_new(ticket, "comments", comments);
    json_object_set_new(ticket, "diagnostics", stored_json(row, "diagnostics"));
    return call_reply(call, status, ticket);
}

bool get_ticket(Call *call, GError **error)
{
    return call_reply_ticket(call, 200, call->id, error);
}

bool list_tickets(Call *call, GError **error)
{
    bool all = false;
    if (!call_query_bool(call, "all", &all, error)) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_ID_DESCENDING,
        .sql = TICKET_SELECT
        " WHERE t.id < $1 AND (t.user_id = $3 OR $4 = 1)"
        " AND ($5 = 1 OR t.state IN ('open', 'waiting')) AND ($6 = '' OR a.name = $6)"
        " ORDER BY t.id DESC LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(call->actor.administrator), INT(all),
                       TEXT(call_query(call, "assignee") ?: "")),
        .to_json = ticket_to_json,
    };
    return call_reply_page(call, &listing, error);
}
