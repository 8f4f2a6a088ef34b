#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/resource.h"
#include "cli/table.h"
#include "http/fingerprint.h"

/* Adds a check in the server's own form. True unless it is an error, on which the rest depend. */
static bool note(json_t *checks, const char *name, const char *status, const char *detail,
                 const char *remedy)
{
    json_array_append_new(checks,
                          json_pack("{ss ss so so}", "name", name, "status", status, "detail",
                                    json_text(detail), "remedy", json_text(remedy)));
    return !g_str_equal(status, "error");
}

static bool check_configuration(Cli *cli, const Settings *settings, json_t *checks)
{
    g_autoptr(GError) problem = NULL;
    if (!api_connect(cli, settings, &problem)) {
        return note(checks, "configuration", "error", problem->message,
                    "check BERTH_TOKEN and BERTH_CERTIFICATE, or run \"berth login\" again");
    }
    g_autofree char *detail =
        settings->socket_path
            ? g_strconcat(settings->socket_path, ", from BERTH_SOCKET", NULL)
            : g_strdup_printf("%s, from %s", settings->url->text,
                              settings->url_is_saved ? "berth login" : "BERTH_URL");
    return note(checks, "configuration", "ok", detail, NULL);
}

static bool check_connection(Cli *cli, const Settings *settings, const char *log_in, json_t *checks)
{
    g_autoptr(GError) problem = NULL;
    if (!api_change(cli, "GET", "/health", NULL, &problem) && !http_error_is_untrusted(problem)) {
        return note(checks, "connection", "error", problem->message,
                    "check the address and your network, and that berthd runs and listens there");
    }
    note(checks, "connection", "ok", "the server answers", NULL);
    if (problem) {
        return note(checks, "certificate", "error", problem->message, log_in);
    }
    g_autofree char *fingerprint =
        settings->certificate ? certificate_fingerprint(settings->certificate) : NULL;
    g_autofree char *pinned = g_strconcat("pinned, SHA-256 ", fingerprint, NULL);
    return note(checks, "certificate", "ok",
                !settings->url->secure ? "none is needed on loopback"
                : fingerprint          ? pinned
                                       : "trusted by this system",
                NULL);
}

static bool check_token(Cli *cli, const Settings *settings, const char *log_in, json_t *checks)
{
    g_autoptr(GError) problem = NULL;
    if (!settings->token && !settings->socket_path) {
        return note(checks, "token", "error", "there is none for this server", log_in);
    }
    if (!api_info(cli, &problem)) {
        return note(checks, "token", "error", problem->message,
                    settings->token_is_saved ? log_in
                                             : "set BERTH_TOKEN to a valid one, or unset it");
    }
    g_autofree char *detail = g_strconcat("you are ", json_get_text(cli->info, "user"), NULL);
    return note(checks, "token", "ok", detail, NULL);
}

static void check_version(const Cli *cli, json_t *checks)
{
    const char *theirs = json_get_text(cli->info, "version");
    bool same = g_strcmp0(theirs, BERTH_VERSION) == 0;
    g_autofree char *detail = g_strconcat("berth " BERTH_VERSION ", server ", theirs, NULL);
    note(checks, "version", same ? "ok" : "warning", detail,
         same ? NULL : "install the server's version here");
}

static void run_checks(Cli *cli, json_t *checks)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Settings) settings = settings_load(&problem);
    if (!settings) {
        note(checks, "configuration", "error", problem->message,
             "ask your administrator for the address, or start a server with \"berthd --state "
             "DIR\"");
        return;
    }
    g_autofree char *log_in = g_strdup_printf("run \"berth login %s\"", settings->url->text);
    if (!check_configuration(cli, settings, checks) ||
        !check_connection(cli, settings, log_in, checks) ||
        !check_token(cli, settings, log_in, checks)) {
        return;
    }
    check_version(cli, checks);
    g_autoptr(json_t) theirs = api_get(cli, "/doctor", &problem);
    if (theirs) {
        json_array_extend(checks, json_object_get(theirs, "items"));
    } else {
        note(checks, "server", "error", problem->message, "look at berthd's log");
    }
}

static void cell_finding(GString *cell, const json_t *check, const char *key)
{
    cell_value(cell, check, key);
    if (json_get_text(check, "remedy")) {
        g_string_append(cell, ". Remedy: ");
        cell_value(cell, check, "remedy");
    }
}

static bool doctor(Cli *cli, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) checks = json_array();
    run_checks(cli, checks);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        cli->exit_code |=
            g_strcmp0(json_get_text(json_array_get(checks, i), "status"), "error") == 0;
    }
    resource_print_rows(cli,
                        COLUMNS({"check", "name"}, {"status", "status", .coloured = true},
                                {"detail", "detail", cell_finding}),
                        checks, true);
    return true;
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Find out what is wrong",
    .description = "Checks your settings and the way to the server, and then has the server check "
                   "itself. Exits with 1 if any check finds an error.",
    .synonyms = "check diagnose health",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"After installing, or when a job will not start", "berth doctor"}),
    .run = doctor,
};
