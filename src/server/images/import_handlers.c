/* The routes that copy an image from an outside registry. */
#include "server/images/handlers.h"
#include "server/images/importer.h"
#include "server/images/intake.h"
#include "server/images/presets.h"
#include "server/images/resolve.h"
#include "spec/values.h"

#include <string.h>

/* clang-format off */
#define CREDENTIAL_FIELDS                                                                          \
    {"username", field_line, offsetof(ImportOrder, username), 1, 1000},                            \
    {"password", field_text, offsetof(ImportOrder, password), 1, 64 << 10}
/* clang-format on */

static const Field import_fields[] = {
    {"source", field_line, offsetof(ImportOrder, source), 1, 1024, .required = true},
    {"name", field_line, offsetof(ImportOrder, name), 1, 600},
    CREDENTIAL_FIELDS,
    {0},
};

static void order_clear(ImportOrder *order)
{
    g_free(order->source);
    g_free(order->name);
    g_free(order->username);
    g_free(order->password);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImportOrder, order_clear)

static bool begin(Call *call, const ImportOrder *order, GError **error)
{
    Arrival arrival;
    if (!order->username != !order->password) {
        return fail(error, ERROR_INVALID, "give both a username and a password, or neither");
    }
    return arrival_plan(call->server, &call->actor, order->name, &arrival, error) &&
           call_reply(call, 202,
                      importer_begin(call->server->importer, &call->actor, order, error));
}

bool begin_image_import(Call *call, GError **error)
{
    g_auto(ImportOrder) order = {0};
    if (!fields_read(import_fields, call->body, &order, error)) {
        return false;
    }
    g_autofree char *given = g_steal_pointer(&order.source);
    bool has_scheme = g_str_has_prefix(given, "docker://");
    order.source = reference_complete(given + (has_scheme ? strlen("docker://") : 0), error);
    if (!order.source || (!call->actor.administrator &&
                          !image_check_registry(call->server->config, order.source, error))) {
        return false;
    }
    const char *last = strrchr(order.source, '/') + 1;
    order.name = order.name ?: g_strndup(last, strcspn(last, "@"));
    return begin(call, &order, error);
}

bool preload_image_preset(Call *call, GError **error)
{
    static const Field fields[] = {
        CREDENTIAL_FIELDS,
        {"nodes", field_bool, offsetof(ImportOrder, preload)},
        {0},
    };
    g_auto(ImportOrder) order = {.preload = true};
    g_autoptr(json_t) preset = fields_read(fields, call->body, &order, error)
                                   ? preset_read(call->server->readers, call->name, error)
                                   : NULL;
    if (!preset) {
        return false;
    }
    order.source = g_strdup(json_get_text(preset, "image"));
    order.is_here = json_has_value(preset, "copy");
    order.name = g_strdup(json_get_text(preset, "copy")) ?: preset_copy_name(call->name);
    if (!order.is_here && preset_image_is_sites(order.source)) {
        return fail(error, ERROR_CONFLICT, "there is no image %s; import or push it", order.source);
    }
    return begin(call, &order, error);
}

bool list_image_imports(Call *call, GError **error G_GNUC_UNUSED)
{
    return call_reply(call, 200, importer_list(call->server->importer, &call->actor));
}

bool get_image_import(Call *call, GError **error)
{
    return call_reply(call, 200,
                      importer_find(call->server->importer, &call->actor, call->id, error));
}

bool cancel_image_import(Call *call, GError **error)
{
    return importer_cancel(call->server->importer, &call->actor, call->id, error) &&
           call_reply_done(call);
}
