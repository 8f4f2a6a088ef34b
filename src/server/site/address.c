#include "server/site/address.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/loopback.h"
#include "http/server/server.h"
#include "server/accounts/tokens.h"
#include "server/site/state_folder.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

char *address_url(const Server *server)
{
    const char *host = server->config->host;
    if (g_str_equal(host, "0.0.0.0")) {
        host = "127.0.0.1";
    } else if (g_str_equal(host, "::")) {
        host = "::1";
    }
    bool brackets = strchr(host, ':');
    return g_strdup_printf("%s://%s%s%s:%d", host_is_loopback(host) ? "http" : "https",
                           brackets ? "[" : "", host, brackets ? "]" : "",
                           http_server_port(server->http));
}

char *address_certificate_file(const Server *server)
{
    const char *given = server->config->tls_certificate;
    return given ? g_canonicalize_filename(given, NULL) : state_path(server->state, "keys/tls.crt");
}

char *address_key_file(const Server *server)
{
    const char *given = server->config->tls_key;
    return given ? g_strdup(given) : state_path(server->state, "keys/tls.key");
}

void address_withdraw(const Server *server)
{
    g_autofree char *path = state_path(server->state, "admin.env");
    unlink(path);
}

static void notify_systemd(void)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        return;
    }
    if (path[0] == '@') {
        address.sun_path[0] = '\0';
    }
    auto_fd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, "READY=1", strlen("READY=1"), 0, (const struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static void append_export(GString *script, const char *name, const char *value)
{
    bool plain = value[strspn(value, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./:")] == '\0';
    g_autofree char *quoted = plain ? g_strdup(value) : g_shell_quote(value);
    g_string_append_printf(script, "export %s=%s\n", name, quoted);
}

bool address_announce(Server *server, GError **error)
{
    g_autofree char *token = token_for_first_administrator(server, error);
    if (!token) {
        return false;
    }
    g_autofree char *url = address_url(server);
    g_autoptr(GString) script = g_string_new("");
    append_export(script, "BERTH_URL", url);
    append_export(script, "BERTH_TOKEN", token);
    if (g_str_has_prefix(url, "https:")) {
        g_autofree char *certificate = address_certificate_file(server);
        append_export(script, "BERTH_CERTIFICATE", certificate);
    }
    g_autofree char *path = state_path(server->state, "admin.env");
    if (!file_write(path, script->str, script->len, 0600, error)) {
        return false;
    }
    notify_systemd();
    return true;
}
