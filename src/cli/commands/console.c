#include "cli/api.h"
#include "cli/browser.h"
#include "cli/commands/all.h"

static bool open_console(Cli *cli, GError **error)
{
    g_autoptr(json_t) made = api_call(cli, "POST", "/session/codes", NULL, error);
    if (!made) {
        return false;
    }
    g_autofree char *code = g_uri_escape_string(json_get_text(made, "code") ?: "", NULL, false);
    g_autofree char *link = g_strconcat(cli->url->text, "/signin#code=", code, NULL);
    browser_offer_link(cli, link);
    return true;
}

const Command console_command = {
    .name = "console",
    .summary = "Open the web console, signed in",
    .description = "Prints a link that signs a browser in as you. It works once, within five "
                   "minutes, and the session ends when your token does. On a terminal with a "
                   "display it also opens your browser.",
    .synonyms = "web ui dashboard",
    .flags = FLAGS(NO_BROWSER_FLAG),
    .examples = EXAMPLES({"Open it", "berth console"}),
    .run = open_console,
};
