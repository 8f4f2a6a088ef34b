/* Who may use a dataset or download it, and asking for that. */
#include "server/datasets/handlers.h"
#include "server/datasets/provisioner.h"
#include "server/datasets/view.h"

/* A share that names no level gives a user what they have asked for, if they have. */
static bool take_level_from_request(Db *db, int64_t dataset_id, Share *share, GError **error)
{
    g_autoptr(Rows) asked =
        db_query(db,
                 "SELECT r.level FROM dataset_requests r JOIN users u ON u.id = r.user_id"
                 " WHERE r.dataset_id = $1 AND u.name = $2 AND r.declined = 0",
                 WITH(INT(dataset_id), TEXT(share->user)), error);
    if (asked && rows_next(asked)) {
        share->level = (int)rows_integer(asked, "level");
    }
    return asked;
}

/* A request ends when its maker has what they asked for, by whichever share, or has been given less
 * in answer to it. */
static bool settle_requests(Db *db, int64_t dataset_id, const Share *share, GError **error)
{
    return db_run(
        db,
        "DELETE FROM dataset_requests WHERE dataset_id = $1 AND (user_id IN (SELECT id FROM users"
        " WHERE name = $2) OR level <= (SELECT max(r.level) FROM dataset_rights r"
        " WHERE r.dataset_id = $1 AND r.user_id = dataset_requests.user_id))",
        WITH(INT(dataset_id), TEXT(share->level == DATASET_NO_ACCESS ? NULL : share->user)), error);
}

static bool grant(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_auto(Share) share = {0};
    if (!share_read(&dataset_shares, call->body, &share, error)) {
        return false;
    }
    g_autoptr(Dataset) dataset =
        dataset_find(txn->db, &call->actor, call->name, DATASET_OWN, error);
    datasets_changed(txn);
    return dataset &&
           (json_has_value(call->body->root, "access") ||
            take_level_from_request(txn->db, dataset->id, &share, error)) &&
           share_store(txn->db, dataset->id, &share, error) &&
           settle_requests(txn->db, dataset->id, &share, error);
}

bool share_dataset(Call *call, GError **error)
{
    return writer_run(call->server->writer, grant, call, error) &&
           call_reply_dataset(call, 200, call->name, error);
}

/* A request for access, or the refusal of one. */
typedef struct {
    const Call *call;
    char *user, *message;
    Share wanted; /* Only its level is read. */
} Form;

static bool carry_out(Form form, const Field *fields, Change *change, GError **error)
{
    Call *call = (Call *)form.call;
    bool done = fields_read(fields, call->body, &form, error) &&
                writer_run(call->server->writer, change, &form, error);
    fields_clear(fields, &form);
    return done && call_reply_dataset(call, 200, call->name, error);
}

static bool ask(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    int level = form->wanted.level;
    /* An administrator's jobs need a share like anyone's. */
    const Actor asker = {.user_id = form->call->actor.user_id};
    g_autoptr(Dataset) dataset =
        dataset_find(txn->db, &asker, form->call->name, DATASET_NO_ACCESS, error);
    if (!dataset) {
        return false;
    }
    if (level && (int)dataset->access >= level) {
        return fail(error, ERROR_CONFLICT, "you may %s %s already", dataset_access_names[level],
                    dataset->name);
    }
    datasets_changed(txn);
    return db_run(txn->db, "DELETE FROM dataset_requests WHERE dataset_id = $1 AND user_id = $2",
                  WITH(INT(dataset->id), INT(asker.user_id)), error) &&
           (!level || db_run(txn->db, "INSERT INTO dataset_requests VALUES ($1, $2, $3, $4, 0, $5)",
                             WITH(INT(dataset->id), INT(asker.user_id), INT(level),
                                  TEXT(form->message), INT(txn->now_ms)),
                             error));
}

bool request_dataset(Call *call, GError **error)
{
    static const Field fields[] = {
        {"access", field_share_level, offsetof(Form, wanted)},
        {"message", field_text, offsetof(Form, message), 0, 1000},
        {0},
    };
    return carry_out((Form){call, .wanted = {&dataset_shares, .level = DATASET_USE}}, fields, ask,
                     error);
}

static bool decline(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    g_autoptr(Dataset) dataset =
        dataset_find(txn->db, &form->call->actor, form->call->name, DATASET_OWN, error);
    g_autoptr(Rows) request =
        dataset
            ? db_query_one(txn->db,
                           "SELECT user_id FROM dataset_requests r JOIN users u ON u.id = r.user_id"
                           " WHERE dataset_id = $1 AND u.name = $2",
                           WITH(INT(dataset->id), TEXT(form->user)), error,
                           "%s has not asked for %s", form->user, dataset->name)
            : NULL;
    datasets_changed(txn);
    return request &&
           db_run(txn->db,
                  "UPDATE dataset_requests SET declined = 1 WHERE dataset_id = $1 AND user_id = $2",
                  WITH(INT(dataset->id), INT(rows_integer(request, "user_id"))), error);
}

bool decline_dataset_request(Call *call, GError **error)
{
    static const Field fields[] = {
        {"user", field_text, offsetof(Form, user), 1, 100, .required = true},
        {0},
    };
    return carry_out((Form){call}, fields, decline, error);
}
