/* An artifact's description, its owner and its shares. */
#include "server/accounts/users.h"
#include "server/artifacts/artifact.h"
#include "server/live/live.h"

#include <string.h>

typedef struct {
    const Call *call;
    const char *kind;
    char *description, *owner;
} Form;

static Rows *find_own(Txn *txn, const Call *call, const char *kind, GError **error)
{
    int length = (int)strcspn(call->name, ":@");
    if (call->name[length]) {
        error_set(error, ERROR_INVALID, "that goes for all of a %s's versions; give only %.*s",
                  kind, MIN(length, 70), call->name);
        return NULL;
    }
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return artifact_find(txn->db, &call->actor, kind, call->name, ARTIFACT_OWN, error);
}

static bool update(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    if (form->owner && !form->call->actor.administrator) {
        return fail(error, ERROR_FORBIDDEN, "only an administrator can give a %s away", form->kind);
    }
    g_autoptr(Rows) artifact = find_own(txn, form->call, form->kind, error);
    int64_t owner_id = 0;
    return artifact && (!form->owner || user_find_id(txn->db, form->owner, &owner_id, error)) &&
           db_run(txn->db,
                  "UPDATE artifacts SET description = nullif(coalesce($2, description), ''),"
                  " user_id = coalesce($3, user_id) WHERE id = $1",
                  WITH(INT(rows_integer(artifact, "id")), TEXT(form->description),
                       INT_IF(owner_id, owner_id)),
                  error);
}

bool artifact_change(Call *call, const char *kind, GError **error)
{
    static const Field fields[] = {
        {"description", field_text, offsetof(Form, description), 0, 1000},
        {"owner", field_text, offsetof(Form, owner), 1, 100},
        {0},
    };
    Form form = {call, kind};
    bool changed = fields_read(fields, call->body, &form, error) &&
                   writer_run(call->server->writer, update, &form, error);
    fields_clear(fields, &form);
    return changed;
}

bool artifact_share(Txn *txn, const Call *call, const char *kind, GError **error)
{
    g_autoptr(Rows) artifact = find_own(txn, call, kind, error);
    return artifact &&
           shares_amend(txn->db, &artifact_shares, rows_integer(artifact, "id"), call->body, error);
}
