#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/prompt.h"
#include "http/fingerprint.h"

/* Tools print a fingerprint in either case, with or without colons, some after "sha256:". */
static char *bare_fingerprint(const char *text)
{
    GString *digits = g_string_ascii_down(g_string_new(text));
    g_string_replace(digits, "sha256", "", 1);
    g_string_replace(digits, ":", "", 0);
    return g_string_free(digits, false);
}

static bool check_fingerprint(const char *expected, const char *actual, GError **error)
{
    g_autofree char *left = bare_fingerprint(expected);
    g_autofree char *right = bare_fingerprint(actual);
    return g_str_equal(left, right) ||
           fail(
               error, ERROR_FORBIDDEN,
               "the server's certificate has another fingerprint, so nothing was sent to it:\n  %s",
               actual);
}

static bool confirm_fingerprint(const Settings *settings, const char *fingerprint, GError **error)
{
    const char *url = settings->url->text;
    if (settings->certificate) {
        return fail(
            error, ERROR_FORBIDDEN,
            "the certificate of %s is not the one that was pinned. Its fingerprint is now\n"
            "  %s\nSomebody may be intercepting the connection. If the administrator confirms "
            "this one, log in with --fingerprint%s.",
            url, fingerprint,
            settings_variable("BERTH_CERTIFICATE") ? " and unset BERTH_CERTIFICATE" : "");
    }
    say("This system does not trust the certificate of %s. Its SHA-256 fingerprint is\n  %s\n"
        "Compare it with the one that berthd logs when it starts.",
        url, fingerprint);
    if (!prompt_is_possible()) {
        return fail(error, ERROR_FORBIDDEN,
                    "there is no terminal to ask on; if it is right, pass it as --fingerprint");
    }
    g_autofree char *answer = prompt_line("Trust this certificate from now on? [y/N] ", error);
    return answer && (g_ascii_strcasecmp(g_strstrip(answer), "y") == 0 ||
                      g_ascii_strcasecmp(answer, "yes") == 0 ||
                      fail(error, ERROR_FORBIDDEN, "not trusted, so nothing was sent"));
}

/* Leaves a connection that credentials can be sent on, and the certificate to save, if any. */
static bool establish_trust(Cli *cli, Settings *settings, GError **error)
{
    const char *expected = arguments_value(cli->arguments, "fingerprint");
    if (expected && !settings->url->secure) {
        return fail_usage(error, "--fingerprint needs an https:// address");
    }
    if (!api_connect(cli, settings, error)) {
        return false;
    }
    if (!expected) {
        g_autoptr(GError) problem = NULL;
        if (api_change(cli, "GET", "/health", NULL, &problem)) {
            return true;
        }
        if (!http_error_is_untrusted(problem)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
    }
    g_autofree char *pem = http_client_fetch_certificate(cli->client, error);
    g_autofree char *fingerprint = pem ? certificate_fingerprint(pem) : NULL;
    if (!fingerprint) {
        return pem && fail(error, ERROR_INTERNAL, "the server's certificate cannot be read");
    }
    if (expected ? !check_fingerprint(expected, fingerprint, error)
                 : !confirm_fingerprint(settings, fingerprint, error)) {
        return false;
    }
    g_free(settings->certificate);
    settings->certificate = g_steal_pointer(&pem);
    return api_connect(cli, settings, error);
}

static char *ask_user(const Arguments *arguments, GError **error)
{
    if (arguments_have(arguments, "user")) {
        return g_strdup(arguments_value(arguments, "user"));
    }
    if (arguments_have(arguments, "password-stdin") || !prompt_is_possible()) {
        return g_strdup(g_get_user_name());
    }
    g_autofree char *question = g_strdup_printf("User [%s]: ", g_get_user_name());
    g_autofree char *answer = prompt_line(question, error);
    return answer ? g_strdup(*g_strstrip(answer) ? answer : g_get_user_name()) : NULL;
}

static char *obtain_token(Cli *cli, GError **error)
{
    if (arguments_have(cli->arguments, "token-stdin")) {
        char *token = input_line("token", error);
        return token ? g_strstrip(token) : NULL;
    }
    g_autofree char *user = ask_user(cli->arguments, error);
    if (!user) {
        return NULL;
    }
    g_autofree char *password = arguments_have(cli->arguments, "password-stdin")
                                    ? input_line("password", error)
                                    : prompt_hidden("Password: ", error);
    if (!password) {
        return NULL;
    }
    g_autofree char *label = g_strdup_printf("login on %.40s", g_get_host_name());
    g_autoptr(json_t) body = json_pack("{so so so}", "user", json_text(user), "password",
                                       json_text(password), "name", json_text(label));
    g_autoptr(json_t) made = api_call(cli, "POST", "/login", body, error);
    if (made && !json_get_text(made, "token")) {
        error_set(error, ERROR_INTERNAL, "the server gave no token; check the address");
    }
    return g_strdup(json_get_text(made, "token"));
}

static bool save(json_t *login, const Settings *settings, bool own_token, GError **error)
{
    json_object_set_new(login, "url", json_text(settings->url->text));
    json_object_set_new(login, "token", json_text(settings->token));
    json_object_set_new(login, "own_token", json_boolean(own_token));
    if (settings->certificate && settings->url->secure) {
        json_object_set_new(json_object_get(login, "certificates"), settings->url->text,
                            json_text(settings->certificate));
    }
    return login_save(login, error);
}

static bool log_in(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    if (!arguments_exclude(arguments, "token-stdin", "password-stdin", error) ||
        !arguments_exclude(arguments, "token-stdin", "user", error)) {
        return false;
    }
    g_autoptr(json_t) login = login_load(error);
    g_autoptr(Settings) settings =
        login ? settings_for(arguments_operand(arguments, 0), login, error) : NULL;
    if (!settings || !establish_trust(cli, settings, error) ||
        !(settings->token = obtain_token(cli, error)) || !api_connect(cli, settings, error) ||
        !api_info(cli, error) ||
        !save(login, settings, !arguments_have(arguments, "token-stdin"), error)) {
        return false;
    }
    say("Logged in to %s as %s.", settings->url->text, json_get_text(cli->info, "user"));
    if (settings_variable("BERTH_URL") || settings_variable("BERTH_TOKEN")) {
        say("BERTH_URL and BERTH_TOKEN win over this login while they are set.");
    } else if (settings_socket()) {
        say("This environment's own sign-in wins over this login until you unset BERTH_SOCKET.");
    }
    return true;
}

const Command login_command = {
    .name = "login",
    .summary = "Sign in to a server",
    .operands = "URL",
    .description =
        "A certificate that this system does not trust is shown first, and pinned if you "
        "accept it. From then on no other is accepted for that address.\n"
        "The token is saved in $XDG_CONFIG_HOME/berth/login.json, by default under "
        "~/.config, and is sent to that address only.",
    .synonyms = "signin connect auth",
    .flags = FLAGS({"user", "NAME", "Your name on the server", 'u'},
                   {"password-stdin", NULL, "Read the password from stdin"},
                   {"token-stdin", NULL, "Read a token from stdin, instead of using a password"},
                   {"fingerprint", "SHA256", "Pin the certificate if it has this fingerprint"}),
    .examples = EXAMPLES(
        {"From a laptop", "berth login https://SERVER:PORT --user ada"},
        {"In a script", "berth login \"$url\" --fingerprint \"$sha256\" --token-stdin < token"}),
    .run = log_in,
};
