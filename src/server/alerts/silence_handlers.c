#include "base/clock.h"
#include "server/alerts/handlers.h"
#include "server/alerts/watch.h"
#include "server/api/page.h"
#include "server/live/live.h"

#include <inttypes.h>
#include <string.h>

enum {
    SILENCES_MAX = 100, /* Of one user. */
    LENGTH_MOST_S = 366 * 86400,
};

typedef struct {
    char *rule, *subject, *comment;
    int64_t for_s;
    const Actor *actor;
    Rows *stored;
} SilenceForm;

static const Field fields[] = {
    {"rule", field_text, offsetof(SilenceForm, rule), 1, 63},
    {"subject", field_text, offsetof(SilenceForm, subject), 1, 300},
    {"for", field_duration, offsetof(SilenceForm, for_s), 1, LENGTH_MOST_S, .required = true},
    {"comment", field_text, offsetof(SilenceForm, comment), 0, 500},
    {0},
};

static void silence_form_clear(SilenceForm *form)
{
    fields_clear(fields, form);
    g_clear_pointer(&form->stored, rows_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SilenceForm, silence_form_clear)

#define SILENCE_SELECT                                                                             \
    "SELECT s.*, u.name AS user_name FROM silences s JOIN users u ON u.id = s.user_id"

static json_t *text_if_any(Rows *row, const char *column)
{
    const char *text = rows_text(row, column);
    return json_text(*text ? text : NULL);
}

static json_t *silence_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                               GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI so so so ss so}", "id", (json_int_t)rows_integer(row, "id"), "rule",
                     text_if_any(row, "rule"), "subject", text_if_any(row, "subject"), "comment",
                     text_if_any(row, "comment"), "user", rows_text(row, "user_name"), "until",
                     json_time(rows_integer(row, "until_ms")));
}

bool list_silences(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = SILENCE_SELECT " WHERE s.id > $1 AND s.until_ms > $3 AND (s.user_id = $4 OR $5 = 1)"
                              " ORDER BY s.id LIMIT $2",
        .values =
            WITH(INT(clock_now_ms()), INT(call->actor.user_id), INT(call->actor.administrator)),
        .to_json = silence_to_json,
    };
    return call_reply_page(call, &listing, error);
}

static bool check_subject(Db *db, const SilenceForm *form, GError **error)
{
    const char *subject = form->subject ?: "";
    if (!g_regex_match_simple(
            "^(|cluster|node(/[^/\\s]+(/gpu/\\d+)?)?|job(/\\d+(/worker/\\d+)?)?)\\z", subject, 0,
            0)) {
        return fail(error, ERROR_INVALID,
                    "subject: write it as an alert has it, such as node/gpu1 or job/12");
    }
    int64_t job =
        g_str_has_prefix(subject, "job/") ? g_ascii_strtoll(subject + strlen("job/"), NULL, 10) : 0;
    bool may = form->actor->administrator;
    return (may || db_any(db, "SELECT 1 FROM jobs WHERE id = $1 AND user_id = $2",
                          WITH(INT(job), INT(form->actor->user_id)), &may, error)) &&
           (may || fail(error, ERROR_FORBIDDEN,
                        "subject: you can silence only your own jobs; name one as job/ID"));
}

static bool check_room(Txn *txn, int64_t user_id, GError **error)
{
    return db_run(txn->db, "DELETE FROM silences WHERE until_ms <= $1", WITH(INT(txn->now_ms)),
                  error) &&
           db_check_count(txn->db, "SELECT 1 FROM silences WHERE user_id = $1", WITH(INT(user_id)),
                          SILENCES_MAX - 1, error, "you have %d silences; remove one first",
                          SILENCES_MAX);
}

static bool insert(Txn *txn, void *data, GError **error)
{
    SilenceForm *form = data;
    int64_t id = 0, user_id = form->actor->user_id;
    g_autoptr(json_t) rule =
        form->rule ? rule_find(txn->db, &rules_of_alerts, form->rule, error) : json_null();
    if (!rule || !check_subject(txn->db, form, error) || !check_room(txn, user_id, error) ||
        !db_next_id(txn->db, "silence", &id, error) ||
        !db_run(txn->db,
                "INSERT INTO silences (id, user_id, rule, subject, comment, until_ms)"
                " VALUES ($1, $2, $3, $4, $5, $6)",
                WITH(INT(id), INT(user_id), TEXT(form->rule ?: ""), TEXT(form->subject ?: ""),
                     TEXT(form->comment ?: ""), INT(txn->now_ms + form->for_s * 1000)),
                error)) {
        return false;
    }
    live_announce_after_commit(txn, TOPIC_NOTICES);
    form->stored = db_query_one(txn->db, SILENCE_SELECT " WHERE s.id = $1", WITH(INT(id)), error,
                                "the silence was not stored");
    return form->stored;
}

bool create_silence(Call *call, GError **error)
{
    g_auto(SilenceForm) form = {.actor = &call->actor};
    return fields_read(fields, call->body, &form, error) &&
           writer_run(call->server->writer, insert, &form, error) &&
           call_reply(call, 201, silence_to_json(NULL, form.stored, NULL, error));
}

static bool discard(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) deleted = db_query_one(
        txn->db, "DELETE FROM silences WHERE id = $1 AND (user_id = $2 OR $3 = 1) RETURNING id",
        WITH(INT(call->id), INT(call->actor.user_id), INT(call->actor.administrator)), error,
        "you have no silence %" PRId64 "; see \"berth alert silence ls\"", call->id);
    live_announce_after_commit(txn, TOPIC_NOTICES);
    return deleted;
}

bool remove_silence(Call *call, GError **error)
{
    return writer_run(call->server->writer, discard, call, error) && call_reply_done(call);
}
