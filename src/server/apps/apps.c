#include "server/apps/apps.h"

#include "server/apps/instance.h"
#include "server/apps/passes.h"
#include "server/apps/ports.h"

bool apps_open(Server *server, GError **error)
{
    Passes *passes = passes_open(server, error);
    if (!passes) {
        return false;
    }
    server->apps = g_new(Apps, 1);
    *server->apps = (Apps){passes, ports_new(server)};
    return true;
}

void apps_close(Apps *apps)
{
    ports_free(apps->ports);
    passes_free(apps->passes);
    g_free(apps);
}

bool apps_are_busy(Server *server, const Job *job)
{
    const GPtrArray *catalog = server->config->apps;
    for (guint i = 0; i < catalog->len; i++) {
        g_auto(Instance) instance = {server, job, .app = catalog->pdata[i]};
        if (instance.app->busy_path && instance_look(&instance, NULL) &&
            instance_is_busy(&instance)) {
            return true;
        }
    }
    return false;
}
