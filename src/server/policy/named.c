#include "server/policy/named.h"

#include "server/api/page.h"
#include "server/live/live.h"

#include <string.h>

enum {
    NAME_BYTES_MAX = 63
};

typedef struct {
    const Named *named;
    Call *call;
    const char *name;
} Subject;

static json_t *listed_rule(Db *db G_GNUC_UNUSED, Rows *row, void *data, GError **error)
{
    const Subject *subject = data;
    g_autoptr(json_t) rule = json_loads(rows_text(row, "body"), 0, NULL);
    return subject->named->show(subject->call->server, rows_text(row, "name"), rule, error);
}

bool named_list(const Named *named, Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT name, body FROM rules WHERE kind = $3 AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(TEXT(named->kind->plural)),
        .to_json = listed_rule,
        .data = &(Subject){named, call},
    };
    return call_reply_page(call, &listing, error);
}

static bool reply(const Subject *subject, int status, GError **error)
{
    const Named *named = subject->named;
    Server *server = subject->call->server;
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(json_t) rule =
        reader.db ? rule_find(reader.db, named->kind, subject->name, error) : NULL;
    return rule &&
           call_reply(subject->call, status, named->show(server, subject->name, rule, error));
}

bool named_get(const Named *named, Call *call, GError **error)
{
    return reply(&(Subject){named, call, call->name}, 200, error);
}

static bool amend_and_store(Txn *txn, const Subject *subject, json_t *rule, GError **error)
{
    const Named *named = subject->named;
    const Document *body = subject->call->body;
    rule_amend(rule, body->root);
    if (named->in_policy) {
        json_object_set_new(rule, "name", json_string(subject->name));
    } else {
        json_object_del(rule, "name");
    }
    /* Only the request's keys can be at fault, so its text gives their lines. Its nulls are put
     * back, so that a misspelt key is refused even then. */
    g_autoptr(json_t) checked = json_copy(body->root);
    json_object_del(checked, "name");
    json_object_update(checked, rule);
    live_announce_after_commit(txn, TOPIC_POLICY);
    return named->check(&(Document){checked, body->text}, error) &&
           (!named->resolve || named->resolve(subject->call->server->config, body, rule, error)) &&
           rule_store(txn->db, named->kind, subject->name, rule, error) &&
           (!named->in_policy || rules_enact(txn, NULL, error));
}

static bool insert_rule(Txn *txn, void *data, GError **error)
{
    const Subject *subject = data;
    const RuleKind *kind = subject->named->kind;
    bool exists = false;
    if (!db_any(txn->db, "SELECT 1 FROM rules WHERE kind = $1 AND lower(name) = lower($2)",
                WITH(TEXT(kind->plural), TEXT(subject->name)), &exists, error)) {
        return false;
    }
    if (exists) {
        return fail(error, ERROR_CONFLICT, "the %s \"%s\" already exists", kind->singular,
                    subject->name);
    }
    g_autoptr(json_t) rule = json_object();
    return amend_and_store(txn, subject, rule, error);
}

/* It goes into paths, and into the flags that an explanation suggests. */
static bool check_name(const char *name, GError **error)
{
    size_t length = name ? strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-") : 0;
    return (length > 0 && length <= NAME_BYTES_MAX && !name[length] && g_ascii_isalnum(*name)) ||
           fail(error, ERROR_INVALID,
                "name: start with a letter or a digit, and go on with up to %d of those, \"_\", "
                "\".\" or \"-\"",
                NAME_BYTES_MAX - 1);
}

bool named_create(const Named *named, Call *call, GError **error)
{
    Subject subject = {named, call, json_get_text(call->body->root, "name")};
    return check_name(subject.name, error) &&
           writer_run(call->server->writer, insert_rule, &subject, error) &&
           reply(&subject, 201, error);
}

static bool update_rule(Txn *txn, void *data, GError **error)
{
    const Subject *subject = data;
    g_autoptr(json_t) rule = rule_find(txn->db, subject->named->kind, subject->name, error);
    return rule && amend_and_store(txn, subject, rule, error);
}

bool named_change(const Named *named, Call *call, GError **error)
{
    const json_t *name = json_object_get(call->body->root, "name");
    if (name && g_strcmp0(json_string_value(name), call->name) != 0) {
        return fail(error, ERROR_INVALID, "name: a %s cannot be renamed; create another",
                    named->kind->singular);
    }
    Subject subject = {named, call, call->name};
    return writer_run(call->server->writer, update_rule, &subject, error) &&
           reply(&subject, 200, error);
}

static bool delete_rule(Txn *txn, void *data, GError **error)
{
    const Subject *subject = data;
    const Named *named = subject->named;
    g_autoptr(json_t) rule = rule_find(txn->db, named->kind, subject->name, error);
    live_announce_after_commit(txn, TOPIC_POLICY);
    return rule && (!named->before_removal || named->before_removal(txn, subject->name, error)) &&
           db_run(txn->db, "DELETE FROM rules WHERE kind = $1 AND name = $2",
                  WITH(TEXT(named->kind->plural), TEXT(subject->name)), error) &&
           (!named->in_policy || rules_enact(txn, NULL, error));
}

bool named_remove(const Named *named, Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_rule, &(Subject){named, call, call->name},
                      error) &&
           call_reply_done(call);
}
