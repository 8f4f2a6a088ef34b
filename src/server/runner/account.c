#include "server/runner/account.h"

#include "server/accounts/host_accounts.h"
#include "server/storage/home.h"
#include "server/volumes/mounts.h"

static void add_group(json_t *groups, gid_t gid, const char *name)
{
    json_array_append_new(groups,
                          json_pack("{sI so}", "gid", (json_int_t)gid, "name", json_text(name)));
}

static void add_machines_group(json_t *groups, gid_t gid, const char *name_otherwise)
{
    g_autofree char *name = host_group_name(gid);
    add_group(groups, gid, name ?: name_otherwise);
}

static void add_group_once(json_t *groups, gid_t gid)
{
    for (size_t i = 0; i < json_array_size(groups); i++) {
        if (json_get_integer(json_array_get(groups, i), "gid") == gid) {
            return;
        }
    }
    g_autofree char *made_up = g_strdup_printf("group%u", gid);
    add_machines_group(groups, gid, made_up);
}

json_t *account_look_up(const Server *server, const Job *job, const GPtrArray *volumes)
{
    const Uid identity = job->identity;
    json_t *groups = json_array();
    /* A group of the user's own needs no lookup. */
    (identity.gid == identity.uid ? add_group : add_machines_group)(groups, identity.gid,
                                                                    job->user);
    g_autoptr(GArray) gids = uid_groups(server, identity);
    for (guint i = 0; i < gids->len; i++) {
        add_group_once(groups, g_array_index(gids, gid_t, i));
    }
    for (guint i = 0; volumes && i < volumes->len; i++) {
        const Volume *volume = ((const VolumeMount *)volumes->pdata[i])->volume;
        if (volume->gid) {
            add_group_once(groups, volume->gid);
        }
    }
    g_autofree char *home = uid_shared_home(server, identity.uid);
    return json_pack("{ss ss so}", "user", job->user, "home", home ?: HOME_IN_CONTAINER, "groups",
                     groups);
}

GArray *account_gids(const json_t *account)
{
    const json_t *groups = json_object_get(account, "groups");
    GArray *gids = g_array_new(false, false, sizeof(gid_t));
    for (size_t i = 0; i < json_array_size(groups); i++) {
        gid_t gid = json_get_integer(json_array_get(groups, i), "gid");
        g_array_append_val(gids, gid);
    }
    return gids;
}
