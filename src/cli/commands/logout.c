#include "cli/api.h"
#include "cli/commands/all.h"

static bool revoke_token(Cli *cli, const json_t *login, GError **error)
{
    g_autoptr(Settings) settings = settings_for(json_get_text(login, "url"), login, error);
    if (!settings) {
        return false;
    }
    settings->token = g_strdup(json_get_text(login, "token"));
    return api_connect(cli, settings, error) && api_change(cli, "POST", "/logout", NULL, error);
}

static bool log_out(Cli *cli, GError **error)
{
    g_autoptr(json_t) login = login_load(error);
    if (!login) {
        return false;
    }
    const char *url = json_get_text(login, "url");
    bool logged_in = url && json_get_text(login, "token");
    g_autoptr(GError) problem = NULL;
    if (logged_in && !json_get_bool(login, "own_token")) {
        say("The token that you logged in with stays valid; \"berth token rm\" revokes it.");
    } else if (logged_in && !revoke_token(cli, login, &problem) &&
               error_code(problem) != ERROR_UNAUTHENTICATED) {
        say("The token could not be revoked (%s); do that later with \"berth token rm\".",
            problem->message);
    }
    json_object_del(login, "token");
    if (url && arguments_have(cli->arguments, "forget")) {
        json_object_del(json_object_get(login, "certificates"), url);
    }
    if (url && !login_save(login, error)) {
        return false;
    }
    say("%s%s.", logged_in ? "Logged out of " : "No login was saved", logged_in ? url : "");
    if (settings_variable("BERTH_TOKEN")) {
        say("BERTH_TOKEN is still set, and still works.");
    }
    return true;
}

const Command logout_command = {
    .name = "logout",
    .summary = "Sign out",
    .description = "Removes the saved token, and revokes it if \"berth login\" made it.",
    .flags = FLAGS({"forget", NULL, "Also forget the server's pinned certificate"}),
    .examples = EXAMPLES({"Before you leave a shared computer", "berth logout"}),
    .run = log_out,
};
