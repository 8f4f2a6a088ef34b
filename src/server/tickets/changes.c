/* Opening a ticket, and all that happens to it afterwards. */
#include "server/accounts/users.h"
#include "server/jobs/access.h"
#include "server/jobs/view.h"
#include "server/live/live.h"
#include "server/logs/archive.h"
#include "server/logs/last_lines.h"
#include "server/notices/notice.h"
#include "server/tickets/handlers.h"
#include "server/tickets/ticket.h"
#include "server/tickets/wish.h"

#include <inttypes.h>

enum {
    UNSETTLED_MAX = 50,
    COMMENTS_MAX = 500,
};

typedef enum {
    TICKET_OPEN,
    TICKET_WAITING, /* For its user's answer. */
    TICKET_CLOSED,
    TICKET_APPROVED,
    TICKET_DECLINED,
} TicketState;

static const char *const state_names[] = {"open",     "waiting",  "closed",
                                          "approved", "declined", NULL};

typedef struct {
    Call *call;
    char *title, *text, *assignee, *diagnostics;
    int64_t job_id;
    const char *state;
    json_t *wish;
} Form;

static void form_clear(Form *form)
{
    g_free(form->title);
    g_free(form->text);
    g_free(form->assignee);
    g_free(form->diagnostics);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

static bool read_state(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    int state = 0;
    bool known = field_choose(state_names, value, &state, error);
    *(const char **)slot = state_names[state];
    return known;
}

static bool read_wish(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    *(json_t **)slot = value;
    return json_is_object(value) || fail(error, ERROR_INVALID, "expected a mapping with a kind");
}

static const Field opening_fields[] = {
    {"title", field_text, offsetof(Form, title), 1, 200, .required = true},
    {"text", field_text, offsetof(Form, text), 0, 20000},
    {"job", field_integer, offsetof(Form, job_id), 1, G_MAXINT64},
    {"request", read_wish, offsetof(Form, wish)},
    {0},
};

static const Field change_fields[] = {
    {"text", field_text, offsetof(Form, text), 1, 20000},
    {"state", read_state, offsetof(Form, state)},
    {"assignee", field_account_name, offsetof(Form, assignee)},
    {0},
};

static json_t *last_events(Db *db, int64_t job_id, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db, "SELECT * FROM job_events WHERE job_id = $1 ORDER BY number DESC LIMIT 30",
                 WITH(INT(job_id)), error);
    json_t *events = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_insert_new(events, 0,
                              json_pack("{so ss so}", "at", json_time(rows_integer(rows, "at_ms")),
                                        "kind", rows_text(rows, "kind"), "message",
                                        json_text(rows_text(rows, "message"))));
    }
    return events;
}

/* A copy, since the job may be restarted or removed before anybody looks. */
static bool gather_diagnostics(Form *form, GError **error)
{
    const Call *call = form->call;
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Job) job =
        reader.db && job_require_access(reader.db, &call->actor, form->job_id, ACCESS_VIEW, error)
            ? job_load(reader.db, form->job_id, error)
            : NULL;
    g_autoptr(json_t) shown = job ? job_to_json(call, reader.db, job, JOB_ALL_KEYS, error) : NULL;
    g_autoptr(json_t) events = shown ? last_events(reader.db, job->id, error) : NULL;
    if (!events) {
        return false;
    }
    g_autofree char *log = log_path(call->server, job_worker(job, 0));
    g_autoptr(json_t) all =
        json_pack("{sO sO so}", "job", shown, "events", events, "last_lines", log_last_lines(log));
    form->diagnostics = json_encode(all);
    return true;
}

static bool add_comment(Txn *txn, const Form *form, int64_t ticket_id, GError **error)
{
    int64_t id = 0;
    live_announce_after_commit(txn, TOPIC_TICKETS);
    return !(form->text || form->state) ||
           (db_next_id(txn->db, "ticket comment", &id, error) &&
            db_run(txn->db,
                   "INSERT INTO ticket_comments (id, ticket_id, author, body, state, at_ms)"
                   " VALUES ($1, $2, $3, $4, $5, $6)",
                   WITH(INT(id), INT(ticket_id), TEXT(form->call->actor.name), TEXT(form->text),
                        TEXT(form->state), INT(txn->now_ms)),
                   error));
}

/* Others' words go to its user. Its user's go to the assignee, while that is an administrator, or
 * else to them all. */
static bool tell_other_side(Txn *txn, const Form *form, int64_t id, GError **error)
{
    const Actor *actor = &form->call->actor;
    g_autoptr(Rows) ticket = ticket_find(txn->db, actor, id, error);
    if (!ticket) {
        return false;
    }
    g_autofree char *subject = g_strdup_printf(
        "Ticket %" PRId64 " (%s): %s", id, rows_text(ticket, "state"), rows_text(ticket, "title"));
    g_autofree char *link = g_strdup_printf("/tickets/%" PRId64, id);
    const Notice notice = {NOTICE_TICKET, g_strdelimit(subject, "\r\n", ' '), form->text, link};
    bool is_for_user =
        actor->user_id != rows_integer(ticket, "user_id") && (form->text || form->state);
    int64_t reader = rows_integer(ticket, is_for_user ? "user_id" : "assignee_id");
    bool has_reader = is_for_user;
    if (!is_for_user &&
        !db_any(txn->db,
                "SELECT 1 FROM users WHERE id = $1 AND role = 'administrator' AND disabled = 0",
                WITH(INT(reader)), &has_reader, error)) {
        return false;
    }
    return reader == actor->user_id ||
           (has_reader ? notice_tell(txn, reader, &notice, error)
                       : notice_tell_administrators(txn, &notice, error));
}

static bool insert_ticket(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    Call *call = form->call;
    if (form->wish && !wish_settle(call->server, txn->db, &call->actor, form->wish, error)) {
        return fail_within(error, "request: ");
    }
    g_autofree char *wish = form->wish ? json_encode(form->wish) : NULL;
    return db_check_count(
               txn->db, "SELECT 1 FROM tickets WHERE user_id = $1 AND state IN ('open', 'waiting')",
               WITH(INT(call->actor.user_id)), UNSETTLED_MAX - 1, error,
               "you have %d open tickets; close some", UNSETTLED_MAX) &&
           db_next_id(txn->db, "ticket", &call->made_id, error) &&
           db_run(txn->db,
                  "INSERT INTO tickets (id, user_id, title, state, job_id, diagnostics, request,"
                  " created_ms, updated_ms) VALUES ($1, $2, $3, 'open', $4, $5, $6, $7, $7)",
                  WITH(INT(call->made_id), INT(call->actor.user_id), TEXT(form->title),
                       INT(form->job_id), TEXT(form->diagnostics), TEXT(wish), INT(txn->now_ms)),
                  error) &&
           add_comment(txn, form, call->made_id, error) &&
           tell_other_side(txn, form, call->made_id, error);
}

bool open_ticket(Call *call, GError **error)
{
    g_auto(Form) form = {call};
    return fields_read(opening_fields, call->body, &form, error) &&
           (!form.job_id || gather_diagnostics(&form, error)) &&
           writer_run(call->server->writer, insert_ticket, &form, error) &&
           call_reply_ticket(call, 201, call->made_id, error);
}

static bool is(const char *state, TicketState wanted)
{
    return g_strcmp0(state, state_names[wanted]) == 0;
}

static bool reassigns(const Form *form)
{
    return json_object_get(form->call->body->root, "assignee");
}

static bool check_change(const Form *form, Rows *ticket, GError **error)
{
    const char *now = rows_text(ticket, "state");
    bool decides = is(form->state, TICKET_APPROVED) || is(form->state, TICKET_DECLINED);
    if (!form->call->actor.administrator &&
        (decides || is(form->state, TICKET_WAITING) || reassigns(form))) {
        return fail(error, ERROR_FORBIDDEN,
                    "only an administrator can do that; you can comment, close and reopen");
    }
    if (decides && !rows_text(ticket, "request")) {
        return fail(error, ERROR_CONFLICT, "this ticket asks for nothing; close it instead");
    }
    return !form->state || !(is(now, TICKET_APPROVED) || (decides && is(now, TICKET_CLOSED))) ||
           fail(error, ERROR_CONFLICT, "this ticket has been %s; open another", now);
}

static bool assign(Txn *txn, const Form *form, GError **error)
{
    g_autoptr(Rows) user = form->assignee ? user_find(txn->db, form->assignee, error) : NULL;
    if (user && !g_str_equal(rows_text(user, "role"), "administrator")) {
        return fail(error, ERROR_INVALID, "assignee: \"%s\" is no administrator", form->assignee);
    }
    return (user || !form->assignee) &&
           db_run(txn->db, "UPDATE tickets SET assignee_id = $2 WHERE id = $1",
                  WITH(INT(form->call->id), INT_IF(user, user ? rows_integer(user, "id") : 0)),
                  error);
}

static bool update_ticket(Txn *txn, void *data, GError **error)
{
    Form *form = data;
    const Call *call = form->call;
    g_autoptr(Rows) ticket = ticket_find(txn->db, &call->actor, call->id, error);
    if (!ticket || !check_change(form, ticket, error)) {
        return false;
    }
    if (!call->actor.administrator &&
        !db_check_count(txn->db, "SELECT 1 FROM ticket_comments WHERE ticket_id = $1",
                        WITH(INT(call->id)), COMMENTS_MAX, error,
                        "this ticket has %d comments; open another", COMMENTS_MAX)) {
        return false;
    }
    if (!form->state && is(rows_text(ticket, "state"), TICKET_WAITING) && form->text &&
        call->actor.user_id == rows_integer(ticket, "user_id")) {
        form->state = state_names[TICKET_OPEN];
    }
    g_autoptr(json_t) wish = json_loads(rows_text(ticket, "request") ?: "", 0, NULL);
    return (!is(form->state, TICKET_APPROVED) ||
            wish_grant(txn, rows_text(ticket, "user_name"), wish, error)) &&
           (!reassigns(form) || assign(txn, form, error)) &&
           db_run(txn->db,
                  "UPDATE tickets SET state = coalesce($2, state), updated_ms = $3 WHERE id = $1",
                  WITH(INT(call->id), TEXT(form->state), INT(txn->now_ms)), error) &&
           add_comment(txn, form, call->id, error) && tell_other_side(txn, form, call->id, error);
}

bool change_ticket(Call *call, GError **error)
{
    g_auto(Form) form = {call};
    return fields_read(change_fields, call->body, &form, error) &&
           writer_run(call->server->writer, update_ticket, &form, error) &&
           call_reply_ticket(call, 200, call->id, error);
}
