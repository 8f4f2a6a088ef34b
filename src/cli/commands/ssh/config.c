#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/ssh_files.h"
#include "spec/public_key.h"

#include <errno.h>
#include <glib-unix.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-"

enum {
    GREETING_WAIT_MS = 3000
};

typedef struct {
    const char *suffix, *user;
    json_t *server, *environments;
} Site;

static void site_clear(Site *site)
{
    json_decref(site->server);
    json_decref(site->environments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static bool is_made_of(const char *text, const char *characters)
{
    return text && *text && *text != '-' && !text[strspn(text, characters)];
}

/* A line of ssh's configuration can run a program, so the server's words must be only words. */
static bool check_word(const char *text, const char *characters, GError **error)
{
    return is_made_of(text, characters) ||
           fail(error, ERROR_INVALID, "the server's \"%.80s\" cannot go into ssh's configuration",
                text ?: "");
}

static bool greets_at(const struct addrinfo *address)
{
    static const char greeting[] = "SSH-2.0-Berth";
    char heard[sizeof greeting] = "";
    auto_fd int fd = socket(address->ai_family, SOCK_STREAM, 0);
    return fd >= 0 && g_unix_set_fd_nonblocking(fd, true, NULL) &&
           (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
           poll(&(struct pollfd){fd, POLLIN}, 1, GREETING_WAIT_MS) > 0 &&
           recv(fd, heard, sizeof heard - 1, 0) > 0 && g_str_equal(heard, greeting);
}

/* A firewall or a reverse proxy may stand where the server believes its port to be. */
static bool is_reachable(const char *host, int port)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    g_autoptr(AddressList) addresses = NULL;
    if (getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses) !=
        0) {
        return false;
    }
    const struct addrinfo *address = addresses;
    while (address && !greets_at(address)) {
        address = address->ai_next;
    }
    return address;
}

/* An editor runs ssh with a PATH of its own. */
static void add_proxy(const Cli *cli, GString *stanza)
{
    g_autofree char *program =
        g_file_read_link("/proc/self/exe", NULL) ?: g_find_program_in_path("berth");
    g_autofree char *quoted_program = g_shell_quote(program ?: "berth");
    g_autofree char *quoted_url = g_shell_quote(cli->url->text);
    g_autoptr(GString) line = g_string_new("");
    g_string_printf(line, "    ProxyCommand %s ssh-proxy %s\n", quoted_program, quoted_url);
    g_string_replace(line, "%", "%%", 0);
    g_string_append(stanza, line->str);
}

static bool add_route(const Cli *cli, const Site *site, GString *stanza, GError **error)
{
    const char *via = arguments_value(cli->arguments, "via");
    g_autoptr(GUri) api = g_uri_parse(cli->url->text, G_URI_FLAGS_ENCODED, NULL);
    const char *host = json_get_text(site->server, "host") ?: g_uri_get_host(api);
    int port = (uint16_t)json_get_integer(site->server, "port");
    if (!check_word(host, NAME_CHARACTERS ":", error)) {
        return false;
    }
    if (via ? g_str_equal(via, "api") : !port || !is_reachable(host, port)) {
        if (!via) {
            say("The server's SSH port is out of reach, so ssh will go through the API, which "
                "works while you are logged in.");
        }
        add_proxy(cli, stanza);
        return true;
    }
    g_string_append_printf(stanza, "    HostName %s\n    Port %d\n", host, port);
    return port || fail(error, ERROR_CONFLICT, "the server has no SSH port; use --via api");
}

/* The last Host also matches environments that are made later, for which the server has advice. */
static char *compose(const Cli *cli, const Site *site, const char *known_hosts, GError **error)
{
    g_autoptr(GString) stanza =
        g_string_new("# \"berth ssh-config\" writes this file anew each time.\n");
    for (size_t i = 0; i < json_array_size(site->environments); i++) {
        const char *name = json_get_text(json_array_get(site->environments, i), "name");
        if (!check_word(name, NAME_CHARACTERS, error)) {
            return NULL;
        }
        g_string_append_printf(stanza, "Host %s.%s\n    User %s+%s\n", name, site->suffix,
                               site->user, name);
    }
    g_string_append_printf(stanza, "Host *.%s\n    User %s\n", site->suffix, site->user);
    g_autofree char *spelled = ssh_file_spell(known_hosts, error);
    if (!spelled || !add_route(cli, site, stanza, error)) {
        return NULL;
    }
    g_string_append_printf(stanza,
                           "    HostKeyAlias %s\n"
                           "    UserKnownHostsFile %s\n"
                           "    StrictHostKeyChecking yes\n"
                           "    CheckHostIP no\n"
                           "    ServerAliveInterval 60\n",
                           site->suffix, spelled);
    return g_strdup(stanza->str);
}

static bool pin_host_key(const Site *site, const char *path, GError **error)
{
    const char *text = json_get_text(site->server, "host_key") ?: "";
    g_autoptr(GPtrArray) keys = public_keys_parse(text, strlen(text), error);
    if (!keys) {
        return fail_within(error, "the server's host key: ");
    }
    const PublicKey *key = keys->pdata[0];
    g_autofree char *line = g_strdup_printf("%s %s %s\n", site->suffix, key->type, key->base64);
    g_autofree char *earlier = file_read(path, MIB, NULL, NULL);
    if (earlier && !strstr(earlier, line)) {
        say("The host key for *.%s has changed. For a second site, use --suffix.", site->suffix);
    }
    return ssh_file_write(path, line, error);
}

static bool ask_server(Cli *cli, Site *site, GError **error)
{
    return (site->server = api_get(cli, "/ssh", error)) &&
           (site->environments = pages_collect(cli, "/environments", 0, error)) &&
           api_info(cli, error) &&
           check_word(site->user = json_get_text(cli->info, "user"), NAME_CHARACTERS, error);
}

static void advise(Cli *cli, const Site *site)
{
    g_autoptr(json_t) keys = pages_collect(cli, "/ssh/keys", 1, NULL);
    if (keys && json_array_size(keys) == 0) {
        say("You have no key on the server yet; \"berth ssh-key add\" adds your usual one.");
    }
    const char *name = json_get_text(json_array_get(site->environments, 0), "name");
    if (name) {
        say("Connect with \"ssh %s.%s\". Run this again when you have a new environment.", name,
            site->suffix);
    } else {
        say("You have no environment yet. Run this again after \"berth env create\".");
    }
}

static bool install(const Cli *cli, const Site *site, const char *stanza, GError **error)
{
    g_autofree char *ours = ssh_file_path(site->suffix, "config");
    g_autofree char *theirs = g_strdup(arguments_value(cli->arguments, "file"))
                                  ?: g_build_filename(g_get_home_dir(), ".ssh", "config", NULL);
    if (!ssh_file_write(ours, stanza, error) || !ssh_file_include(theirs, ours, error)) {
        return false;
    }
    say("Wrote %s, which %s includes.", ours, theirs);
    return true;
}

static bool configure(Cli *cli, GError **error)
{
    g_auto(Site) site = {arguments_value(cli->arguments, "suffix") ?: "berth"};
    if (!is_made_of(site.suffix, G_CSET_a_2_z G_CSET_DIGITS ".-")) {
        return fail_usage(error, "--suffix: use small letters, digits, dots and dashes");
    }
    if (settings_socket()) {
        return fail(error, ERROR_CONFLICT,
                    "this is an environment; run it on the computer that you connect from");
    }
    g_autofree char *known_hosts = ssh_file_path(site.suffix, "known_hosts");
    g_autofree char *stanza =
        ask_server(cli, &site, error) ? compose(cli, &site, known_hosts, error) : NULL;
    if (!stanza || !pin_host_key(&site, known_hosts, error)) {
        return false;
    }
    if (arguments_have(cli->arguments, "print")) {
        fputs(stanza, stdout);
    } else if (!install(cli, &site, stanza, error)) {
        return false;
    }
    advise(cli, &site);
    return true;
}

const Command ssh_config_command = {
    .name = "ssh-config",
    .summary = "Set up ssh, VS Code and PyCharm for your environments",
    .description =
        "Makes each of your environments a host NAME.berth, and pins the server's host key. Both "
        "go into ~/.ssh/berth. Your ~/.ssh/config gains one line at the top, which includes them.\n"
        "Any other such name, like volumes.berth, leads sftp and scp to your volumes.\n"
        "ssh uses the server's SSH port if that answers now, and else goes through the API.",
    .synonyms = "ssh",
    .flags = FLAGS({"suffix", "NAME", "End the hosts' names in this; one for each site"},
                   {"via", "port|api", "Go this way, without trying the port"},
                   {"file", "FILE", "Put the line into this file instead"},
                   {"print", NULL, "Print the stanza instead; the host key is still pinned"}),
    .examples = EXAMPLES({"Then \"ssh dev.berth\" opens the environment dev", "berth ssh-config"}),
    .run = configure,
};
