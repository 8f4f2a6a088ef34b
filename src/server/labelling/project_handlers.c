/* Making, changing, sharing and removing projects. */
#include "server/labelling/classes.h"
#include "server/labelling/gallery.h"
#include "server/labelling/handlers.h"
#include "server/labelling/tasks.h"
#include "server/live/live.h"
#include "spec/mounts.h"

typedef struct {
    const Call *call;
    char *name, *source, *instructions;
    ClassChanges classes;
} Form;

static void form_clear(Form *form)
{
    g_free(form->name);
    g_free(form->source);
    g_free(form->instructions);
    class_changes_clear(&form->classes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

static bool read_name(const Field *field, json_t *value, void *slot, GError **error)
{
    g_autofree char *name = field_scalar(value, error);
    return name && mount_check_name("project", name, error) &&
           field_text(field, value, slot, error);
}

static bool check_source(const Form *form, int64_t owner_id, GError **error)
{
    g_autoptr(Gallery) gallery = gallery_open(form->call->server, owner_id, form->source, 0, error);
    if (!gallery && error_code(*error) == ERROR_NOT_FOUND) {
        (*error)->code = ERROR_INVALID;
    }
    return gallery || fail_within(error, "source: ");
}

static bool insert(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    g_autoptr(json_t) classes = json_array();
    Project project = {.user_id = form->call->actor.user_id, .classes = classes};
    bool is_taken = false;
    return db_any(txn->db, "SELECT 1 FROM label_projects WHERE name = $1", WITH(TEXT(form->name)),
                  &is_taken, error) &&
           (!is_taken || fail(error, ERROR_CONFLICT,
                              "name: there is a project %s already; choose another", form->name)) &&
           db_next_id(txn->db, "label_project", &project.id, error) &&
           db_run(txn->db,
                  "INSERT INTO label_projects (id, name, user_id, instructions, source, classes,"
                  " created_ms) VALUES ($1, $2, $3, $4, $5, '[]', $6)",
                  WITH(INT(project.id), TEXT(form->name), INT(project.user_id),
                       TEXT(form->instructions), TEXT(form->source), INT(txn->now_ms)),
                  error) &&
           class_changes_apply(txn, &project, &form->classes, error) &&
           label_tasks_add(txn, project.id, project.user_id, "scan", NULL, error);
}

bool create_label_project(Call *call, GError **error)
{
    /* The name leaves room for a format's in that of a dataset. */
    static const Field fields[] = {
        {"name", read_name, offsetof(Form, name), 1, 58, .required = true},
        {"source", field_text, offsetof(Form, source), 1, 2000, .required = true},
        {"instructions", field_text, offsetof(Form, instructions), 0, 10000},
        {"classes", field_list, offsetof(Form, classes.added), 1, 1000},
        {0},
    };
    g_auto(Form) form = {call};
    return fields_read(fields, call->body, &form, error) &&
           check_source(&form, call->actor.user_id, error) &&
           writer_run(call->server->writer, insert, &form, error) &&
           call_reply_project(call, 201, form.name, error);
}

static bool update(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    g_autoptr(Project) project = project_find(txn->db, form->call, PROJECT_OWN, error);
    return project && class_changes_apply(txn, project, &form->classes, error) &&
           db_run(txn->db,
                  "UPDATE label_projects SET instructions = nullif(coalesce($2, instructions), ''),"
                  " source = coalesce($3, source), source_version = coalesce($4, source_version)"
                  " WHERE id = $1",
                  WITH(INT(project->id), TEXT(form->instructions), TEXT(form->source),
                       INT_IF(form->source, 0)),
                  error) &&
           (!form->source ||
            label_tasks_add(txn, project->id, project->user_id, "scan", NULL, error));
}

bool change_label_project(Call *call, GError **error)
{
    static const Field fields[] = {
        {"source", field_text, offsetof(Form, source), 1, 2000},
        {"instructions", field_text, offsetof(Form, instructions), 0, 10000},
        {"add_classes", field_list, offsetof(Form, classes.added), 1, 1000},
        {"remove_classes", field_list, offsetof(Form, classes.removed), 1, 1000},
        {"rename_classes", field_class_renamings, offsetof(Form, classes.renamed)},
        {0},
    };
    g_auto(Form) form = {call};
    g_autoptr(Project) project = project_look_up(call, PROJECT_OWN, error);
    return project && fields_read(fields, call->body, &form, error) &&
           (!form.source || check_source(&form, project->user_id, error)) &&
           writer_run(call->server->writer, update, &form, error) && get_label_project(call, error);
}

static bool refresh(Txn *txn, void *call, GError **error)
{
    g_autoptr(Project) project = project_find(txn->db, call, PROJECT_OWN, error);
    return project && label_tasks_add(txn, project->id, project->user_id, "scan", NULL, error);
}

bool refresh_label_project(Call *call, GError **error)
{
    return writer_run(call->server->writer, refresh, call, error) &&
           call_reply_project(call, 202, call->name, error);
}

static bool check_unlabelled(Db *db, const Project *project, GError **error)
{
    bool has_labels = false;
    return db_any(db, "SELECT 1 FROM label_tallies WHERE project_id = $1 LIMIT 1",
                  WITH(INT(project->id)), &has_labels, error) &&
           (!has_labels ||
            fail(error, ERROR_CONFLICT,
                 "the project %s has labels, which would be lost; add --force", project->name));
}

static bool delete_project(Txn *txn, void *call, GError **error)
{
    bool is_forced = false;
    g_autoptr(Project) project = project_find(txn->db, call, PROJECT_OWN, error);
    live_announce_after_commit(txn, TOPIC_LABELS);
    return project && call_query_bool(call, "force", &is_forced, error) &&
           (is_forced || check_unlabelled(txn->db, project, error)) &&
           db_run(txn->db, "DELETE FROM label_projects WHERE id = $1", WITH(INT(project->id)),
                  error);
}

bool remove_label_project(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_project, call, error) && call_reply_done(call);
}

static bool share(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Project) project = project_find(txn->db, call, PROJECT_OWN, error);
    live_announce_after_commit(txn, TOPIC_LABELS);
    return project && shares_amend(txn->db, &project_shares, project->id, call->body, error);
}

bool share_label_project(Call *call, GError **error)
{
    return writer_run(call->server->writer, share, call, error) && get_label_project(call, error);
}
