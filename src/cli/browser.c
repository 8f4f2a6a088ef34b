#include "cli/browser.h"

#include "base/file.h"
#include "cli/settings.h"

#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#define OPENER "open"
#else
#define OPENER "xdg-open"
#endif

static bool has_display(void)
{
#ifdef __APPLE__
    return !settings_variable("SSH_CONNECTION");
#else
    return settings_variable("DISPLAY") || settings_variable("WAYLAND_DISPLAY");
#endif
}

/* Or the browser would close with the terminal. */
static void detach(void *data G_GNUC_UNUSED)
{
    setsid();
}

/* Other users can read a command's arguments, and would sign in with the link. So the browser is
 * given a private file that leads there. */
static bool open_browser(const char *link, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "berth", NULL);
    g_autofree char *path = g_build_filename(folder, "link.html", NULL);
    g_autofree char *page = g_markup_printf_escaped(
        "<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n"
        "<a href=\"%s\">Continue to Berth</a>\n",
        link, link);
    char *argv[] = {OPENER, path, NULL};
    return folder_make(folder, 0700, error) && file_write(path, page, strlen(page), 0600, error) &&
           g_spawn_async(NULL, argv, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         detach, NULL, NULL, error);
}

void browser_offer_link(const Cli *cli, const char *link)
{
    puts(link);
    if (!isatty(STDOUT_FILENO)) {
        return;
    }
    say("The link signs in as you, once, within five minutes.");
    g_autoptr(GError) problem = NULL;
    if (has_display() && !arguments_have(cli->arguments, "no-browser") &&
        !open_browser(link, &problem)) {
        say("No browser could be opened: %s.", problem->message);
    }
}
