/* Makes an image of an environment, or of one of its snapshots. */
#include "base/fd.h"
#include "server/environments/handlers.h"
#include "server/environments/layers.h"
#include "server/environments/origin.h"
#include "server/environments/packages.h"
#include "server/images/intake.h"
#include "server/images/save.h"
#include "spec/values.h"

#include <fcntl.h>

static bool find_origin(const Call *call, Origin *origin, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db && origin_find(reader.db, &call->actor, call->name, origin, error) &&
           (origin->image_of ||
            fail(error, ERROR_CONFLICT, "it has not run on its image yet; start it first"));
}

bool save_environment(Call *call, GError **error)
{
    static const Field fields[] = {{"image", field_line, 0, 1, 600, .required = true}, {0}};
    g_autofree char *name = NULL;
    Arrival arrival;
    g_auto(Origin) origin = {0};
    if (!fields_read(fields, call->body, &name, error) ||
        !arrival_plan(call->server, &call->actor, name, &arrival, error) ||
        !origin_bring_up_to_date(call->server, &call->actor, call->name, error) ||
        !find_origin(call, &origin, error)) {
        return false;
    }
    /* Held open, since the next save has this layer swept away. */
    g_autofree char *path = origin.layer_id ? layer_path(call->server, origin.layer_id) : NULL;
    auto_fd int layer = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (path && layer < 0) {
        return fail_errno(error, "cannot read what was installed");
    }
    g_autofree char *held = path ? g_strdup_printf("/proc/self/fd/%d", layer) : NULL;
    g_autoptr(json_t) variables = packages_variables();
    const ImageAddition addition = {held, variables, PACKAGES_PROGRAMS};
    return call_reply(call, 200,
                      image_save(call->server, &arrival, origin.image_of, &addition, error));
}
