/* Labels from files. All of them are read and checked before the first is stored, and they are then
 * stored in batches, so that the writer is never kept long. An import can safely be repeated. */
#include "archive/members.h"
#include "base/file.h"
#include "base/lock.h"
#include "server/api/upload.h"
#include "server/labelling/formats/format.h"
#include "server/labelling/formats/path_index.h"
#include "server/labelling/handlers.h"
#include "server/labelling/images.h"
#include "server/labelling/tasks.h"
#include "spec/label_files.h"

enum {
    /* Parsed, JSON takes about ten times its size. */
    LABEL_BYTES_MAX = 64 << 20,
    LABEL_FILES_MAX = 250000,
    BATCH = 200,
};

typedef struct {
    const Call *call;
    const LabelFormat *format;
    int state;
    bool replaces, is_as_stored;
    LabelSet *set;
    guint next; /* The first picture that is not stored yet. */
    int64_t images, labels;
} Import;

static bool read_query(Import *import, GError **error)
{
    const Call *call = import->call;
    const char *format = call_query(call, "format");
    g_autoptr(json_t) state = json_string(call_query(call, "state") ?: "labelled");
    return (field_choose((const char *[]){"todo", "labelled", "approved", NULL}, state,
                         &import->state, error) ||
            fail_within(error, "state: ")) &&
           (!format || (import->format = label_format_named(format, error))) &&
           call_query_bool(call, "replace", &import->replaces, error) &&
           call_query_bool(call, "unrotated", &import->is_as_stored, error);
}

static bool add_member(const char *path, const char *bytes, size_t size, void *files,
                       GError **error)
{
    return label_files_add(files, path, bytes, size, error);
}

/* One file, if the caller gives its name; else an archive of them. */
static GPtrArray *read_upload(const Call *call, GError **error)
{
    const char *name = call_query(call, "name") ?: "";
    g_autoptr(GPtrArray) files = label_files_new();
    if (!path_may_hold_labels(name)) {
        const MemberChoice choice = {path_may_hold_labels, LABEL_BYTES_MAX, LABEL_FILES_MAX};
        return archive_read_members(upload_rewind(call->upload), &choice, add_member, files, error)
                   ? g_steal_pointer(&files)
                   : NULL;
    }
    if (call->upload->size_bytes > LABEL_BYTES_MAX) {
        error_set(error, ERROR_TOO_LARGE, "%.200s has more than %d MiB; import it in parts", name,
                  LABEL_BYTES_MAX >> 20);
        return NULL;
    }
    size_t size = 0;
    g_autofree char *bytes = file_read(call->upload->path, LABEL_BYTES_MAX, &size, error);
    return bytes && label_files_add(files, name, bytes, size, error) ? g_steal_pointer(&files)
                                                                     : NULL;
}

typedef struct {
    ImageFrame frame;
    const Picture *picture; /* That has been matched to it. */
} Target;

static bool match_one(Import *import, const PathIndex *index, Target *targets, Picture *picture,
                      GError **error)
{
    if (!path_index_find(index, picture->path, &picture->id, error)) {
        return false;
    }
    if (!picture->id) {
        label_set_remark(import->set, REMARK_UNKNOWN_IMAGE, picture->path);
        return true;
    }
    Target *target = &targets[picture->id];
    if (target->picture) {
        return fail(error, ERROR_INVALID, "%.200s and %.200s are labels for the same image",
                    target->picture->path, picture->path);
    }
    target->picture = picture;
    return label_set_fit(import->set, picture, target->frame, import->is_as_stored, error);
}

/* Gives each picture the id of its image, or 0. */
static bool match(Import *import, const Project *project, GError **error)
{
    g_autoptr(Rows) images = db_pool_query(
        import->call->server->readers,
        "SELECT id, path, width, height, orientation FROM label_images WHERE project_id = $1",
        WITH(INT(project->id)), error);
    if (!images) {
        return false;
    }
    g_autoptr(PathIndex) index = path_index_new();
    g_autofree Target *targets = g_new0(Target, rows_count(images) + 1);
    while (rows_next(images)) {
        path_index_add(index, rows_text(images, "path"), rows_integer(images, "id"));
        targets[rows_integer(images, "id")].frame = label_image_frame(images);
    }
    const LabelSet *set = import->set;
    for (guint i = 0; i < set->pictures->len; i++) {
        if (!match_one(import, index, targets, set->pictures->pdata[i], error)) {
            return false;
        }
    }
    return set->remarks[REMARK_UNKNOWN_IMAGE].count < set->pictures->len ||
           fail(error, ERROR_INVALID,
                "the project has none of these images, such as %.200s; see \"berth label images\"",
                set->remarks[REMARK_UNKNOWN_IMAGE].example);
}

static bool store_one(Txn *txn, Import *import, const Project *project, const Picture *picture,
                      GError **error)
{
    g_autoptr(Rows) image = label_image_find(txn->db, project, picture->id, error);
    if (!image) {
        return false;
    }
    bool is_untouched =
        label_image_is(image, LABELS_TODO) && g_str_equal(rows_text(image, "shapes"), "[]");
    if (!is_untouched && !import->replaces) {
        label_set_remark(import->set, REMARK_HAS_LABELS, rows_text(image, "path"));
        return true;
    }
    if (label_image_is_held_against(image, import->call->actor.user_id, txn->now_ms)) {
        label_set_remark(import->set, REMARK_HELD, rows_text(image, "path"));
        return true;
    }
    import->images++;
    import->labels += picture->shapes->len;
    return label_image_store_shapes(txn, project, picture->id, picture->shapes, error) &&
           db_run(txn->db,
                  "UPDATE label_images SET state = $3, labeller_id = NULL, reviewer_id = NULL,"
                  " note = NULL WHERE project_id = $1 AND id = $2",
                  WITH(INT(project->id), INT(picture->id), TEXT(label_state_names[import->state])),
                  error);
}

/* The classes are looked up for each batch, since somebody may change them in between. */
static bool store_batch(Txn *txn, void *data, GError **error)
{
    Import *import = data;
    const LabelSet *set = import->set;
    g_autoptr(Project) project = project_find(txn->db, import->call, PROJECT_OWN, error);
    g_autofree int *places = g_new0(int, CLASSES_MAX);
    bool goes_on = project;
    for (size_t i = 0; goes_on && i < json_array_size(set->classes); i++) {
        places[i] = class_list_add(project->classes, class_list_name(set->classes, i), error);
        goes_on = places[i] >= 0;
    }
    for (int count = 0; goes_on && count < BATCH && import->next < set->pictures->len; count++) {
        const Picture *picture = set->pictures->pdata[import->next++];
        for (guint i = 0; i < picture->shapes->len; i++) {
            Shape *shape = picture->shapes->pdata[i];
            shape->class_index = places[shape->class_index];
        }
        goes_on = !picture->id || store_one(txn, import, project, picture, error);
    }
    return goes_on && project_store_classes(txn, project, error);
}

static LabelSet *read_labels(const Import *import, GError **error)
{
    LOCK(label_tasks_parsing_lock(import->call->server->label_tasks));
    g_autoptr(GPtrArray) files = read_upload(import->call, error);
    return files ? label_files_read(files, import->format, error) : NULL;
}

bool import_labels(Call *call, GError **error)
{
    Import import = {call};
    g_autoptr(Project) project = project_look_up(call, PROJECT_OWN, error);
    g_autoptr(LabelSet) set = import.set =
        project && read_query(&import, error) ? read_labels(&import, error) : NULL;
    bool goes_on = set && match(&import, project, error);
    while (goes_on && import.next < set->pictures->len) {
        goes_on = writer_run(call->server->writer, store_batch, &import, error);
    }
    return goes_on &&
           call_reply(call, 200,
                      json_pack("{sI sI so}", "images", (json_int_t)import.images, "labels",
                                (json_int_t)import.labels, "remarks", label_set_remarks(set)));
}
