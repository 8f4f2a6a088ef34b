/* Looking at projects and their images. */
#include "server/api/page.h"
#include "server/labelling/gallery.h"
#include "server/labelling/handlers.h"
#include "server/labelling/images.h"
#include "server/labelling/tasks.h"

static json_t *count_states(Db *db, const Project *project, GError **error)
{
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT is_missing, state, count(*) AS images FROM label_images"
                                    " WHERE project_id = $1 GROUP BY is_missing, state",
                                    WITH(INT(project->id)), error);
    if (!rows) {
        return NULL;
    }
    json_t *counts = json_pack("{si si}", "images", 0, "missing", 0);
    for (const char *const *state = label_state_names; *state; state++) {
        json_object_set_new(counts, *state, json_integer(0));
    }
    while (rows_next(rows)) {
        bool is_missing = rows_integer(rows, "is_missing");
        json_t *sum = json_object_get(counts, is_missing ? "missing" : "images");
        json_integer_set(sum, json_integer_value(sum) + rows_integer(rows, "images"));
        if (!is_missing) {
            json_integer_set(json_object_get(counts, rows_text(rows, "state")),
                             rows_integer(rows, "images"));
        }
    }
    return counts;
}

static json_t *summarise(Db *db, Rows *row, void *call, GError **error)
{
    g_autoptr(Project) project = project_from_row(row, &((const Call *)call)->actor);
    json_t *counts = count_states(db, project, error);
    return counts
               ? json_pack("{ss ss ss ss ss? ss so so so}", "name", project->name, "owner",
                           rows_text(row, "owner"), "access", project_access_names[project->access],
                           "public", project_access_names[rows_integer(row, "public_level")],
                           "instructions", rows_text(row, "instructions"), "source",
                           project->source, "source_version",
                           json_integer_or_null(project->source_version), "counts", counts,
                           "created_at", json_time(rows_integer(row, "created_ms")))
               : NULL;
}

bool list_label_projects(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM (" PROJECT_SELECT("$3") ") seen WHERE name > $1 AND level >= $4"
                                                      " ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id),
                       INT(call->actor.administrator ? PROJECT_HIDDEN : PROJECT_LABEL)),
        .to_json = summarise,
        .data = call,
    };
    return call_reply_page(call, &listing, error);
}

static json_t *classes_to_json(const Project *project)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(project->classes); i++) {
        if (class_list_name(project->classes, i)) {
            json_array_append_new(list,
                                  json_pack("{ss}", "name", class_list_name(project->classes, i)));
        }
    }
    return list;
}

static bool count_labels(Db *db, const Project *project, json_t *classes, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT class_index, CAST(sum(shapes) AS BIGINT) AS labels FROM label_tallies"
                 " WHERE project_id = $1 GROUP BY class_index",
                 WITH(INT(project->id)), error);
    g_autoptr(json_t) counts = json_object();
    while (rows && rows_next(rows)) {
        json_object_set_new(counts,
                            class_list_name(project->classes, rows_integer(rows, "class_index")),
                            json_integer(rows_integer(rows, "labels")));
    }
    for (size_t i = 0; i < json_array_size(classes); i++) {
        json_t *class = json_array_get(classes, i);
        json_object_set_new(class, "labels",
                            json_integer(json_get_integer(counts, json_get_text(class, "name"))));
    }
    return rows;
}

static json_t *people_to_json(Db *db, const Project *project, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT u.name, CAST(sum(labelled) AS BIGINT) AS labelled, CAST(sum(rejected) AS BIGINT) AS"
        " rejected, CAST(sum(reviewed) AS BIGINT) AS reviewed FROM (SELECT labeller_id AS user_id,"
        " CASE state WHEN 'rejected' THEN 0 ELSE 1 END AS labelled, CASE state WHEN 'rejected' THEN"
        " 1 ELSE 0 END AS rejected, 0 AS reviewed FROM label_images WHERE project_id = $1 AND"
        " is_missing = 0 AND state IN ('labelled', 'approved', 'rejected') UNION ALL SELECT"
        " reviewer_id, 0, 0, 1 FROM label_images WHERE project_id = $1 AND is_missing = 0 AND"
        " state IN ('approved', 'rejected')) work JOIN users u ON u.id = work.user_id"
        " GROUP BY u.name ORDER BY u.name",
        WITH(INT(project->id)), error);
    json_t *list = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(list,
                              json_pack("{ss sI sI sI}", "user", rows_text(rows, "name"),
                                        "labelled", (json_int_t)rows_integer(rows, "labelled"),
                                        "rejected", (json_int_t)rows_integer(rows, "rejected"),
                                        "reviewed", (json_int_t)rows_integer(rows, "reviewed")));
    }
    return list;
}

/* These read all of a project's rows, which every open editor must not have done again and again.
 */
static bool add_statistics(Db *db, const Project *project, json_t *view, GError **error)
{
    return count_labels(db, project, json_object_get(view, "classes"), error) &&
           json_object_set_new(view, "people", people_to_json(db, project, error)) == 0;
}

bool call_reply_project(Call *call, int status, const char *name, GError **error)
{
    bool is_brief = false;
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    Db *db = reader.db;
    g_autoptr(Rows) row = db ? project_find_row(db, &call->actor, name, error) : NULL;
    g_autoptr(Project) project = row ? project_from_row(row, &call->actor) : NULL;
    g_autoptr(json_t) view = project ? summarise(db, row, call, error) : NULL;
    return project && view && call_query_bool(call, "brief", &is_brief, error) &&
           json_object_set_new(view, "classes", classes_to_json(project)) == 0 &&
           json_object_set_new(view, "shares",
                               shares_list(db, &project_shares, project->id, error)) == 0 &&
           json_object_set_new(view, "tasks", label_tasks_to_json(db, project->id, error)) == 0 &&
           (is_brief || add_statistics(db, project, view, error)) &&
           call_reply(call, status, g_steal_pointer(&view));
}

bool get_label_project(Call *call, GError **error)
{
    return call_reply_project(call, 200, call->name, error);
}

static json_t *image_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *project, GError **error)
{
    return label_image_to_json(row, project, error);
}

static bool check_filters(const Project *project, const char *state, const char *class,
                          GError **error)
{
    if (state && !g_strv_contains(label_state_names, state) && !g_str_equal(state, "missing")) {
        return fail(error, ERROR_INVALID,
                    "state: give todo, labelled, approved, rejected, skipped or missing");
    }
    return !class || class_list_find(project->classes, class) >= 0 ||
           fail(error, ERROR_INVALID, "class: the project has no \"%.100s\"", class);
}

bool list_label_images(Call *call, GError **error)
{
    const char *state = call_query(call, "state"), *class = call_query(call, "class");
    g_autoptr(Project) project = project_look_up(call, PROJECT_LABEL, error);
    if (!project || !check_filters(project, state, class, error)) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = LABEL_IMAGE_SELECT
        " WHERE i.project_id = $3 AND i.id > $1"
        " AND $4 IN ('', CASE i.is_missing WHEN 1 THEN 'missing' ELSE i.state END)"
        " AND ($5 = '' OR replace(lower(i.path), lower($5), '') <> lower(i.path))"
        " AND $6 IN ('', l.name) AND ($7 < 0 OR EXISTS (SELECT 1 FROM label_tallies t"
        " WHERE t.project_id = $3 AND t.image_id = i.id AND t.class_index = $7))"
        " ORDER BY i.id LIMIT $2",
        .values = WITH(INT(project->id), TEXT(state ?: ""), TEXT(call_query(call, "search") ?: ""),
                       TEXT(call_query(call, "labeller") ?: ""),
                       INT(class_list_find(project->classes, class))),
        .to_json = image_to_json,
        .data = project,
    };
    return call_reply_page(call, &listing, error);
}

static Rows *look_up_image(const Call *call, Project **project, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    *project = reader.db ? project_find(reader.db, call, PROJECT_LABEL, error) : NULL;
    return *project ? label_image_find(reader.db, *project, call->id, error) : NULL;
}

bool get_label_image(Call *call, GError **error)
{
    g_autoptr(Project) project = NULL;
    g_autoptr(Rows) image = look_up_image(call, &project, error);
    return image && call_reply(call, 200, label_image_to_json(image, project, error));
}

bool get_label_image_content(Call *call, GError **error)
{
    g_autoptr(Project) project = NULL;
    g_autoptr(Rows) image = look_up_image(call, &project, error);
    g_autoptr(Gallery) gallery = image
                                     ? gallery_open(call->server, project->user_id, project->source,
                                                    project->source_version, error)
                                     : NULL;
    ImageHeader header;
    g_autoptr(GBytes) bytes =
        gallery ? gallery_read(gallery, rows_text(image, "path"), &header, error) : NULL;
    if (!bytes) {
        return false;
    }
    http_add_header(call->http, "Content-Security-Policy", "default-src 'none'; sandbox");
    http_add_header(call->http, "Cross-Origin-Resource-Policy", "same-origin");
    http_respond(call->http, 200, header.media_type, bytes);
    return true;
}
