#include "cli/api.h"
#include "cli/commands/all.h"
#include "http/carry.h"

#include <glib-unix.h>
#include <unistd.h>

enum {
    FINISH_WAIT_MS = 2000
};

static bool check_server(const char *url, GError **error)
{
    g_autoptr(Settings) settings = settings_load(error);
    return settings &&
           (g_str_equal(settings->url->text, url) ||
            fail(error, ERROR_CONFLICT,
                 "ssh is set up for %s, and you are signed in to %s; log in there, or run \"berth "
                 "ssh-config\" again",
                 url, settings->url->text));
}

static bool carry(Cli *cli, GError **error)
{
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO)) {
        return fail_usage(error, "this is for ssh to run; see \"berth ssh-config\"");
    }
    g_autoptr(WebSocket) socket = check_server(arguments_operand(cli->arguments, 0), error)
                                      ? api_websocket(cli, "/ssh/connection", error)
                                      : NULL;
    if (!socket || !g_unix_set_fd_nonblocking(STDIN_FILENO, true, error) ||
        !g_unix_set_fd_nonblocking(STDOUT_FILENO, true, error)) {
        return false;
    }
    websocket_carry(socket, STDIN_FILENO, STDOUT_FILENO);
    websocket_finish(socket, FINISH_WAIT_MS);
    return true;
}

const Command ssh_proxy_command = {
    .name = "ssh-proxy",
    .summary = "Carry an SSH connection through the API, as ssh's ProxyCommand",
    .operands = "URL",
    .run = carry,
    .hidden = true,
};
