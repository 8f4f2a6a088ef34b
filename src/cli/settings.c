#include "cli/settings.h"

#include "base/document.h"
#include "base/error.h"
#include "base/file.h"

#include <string.h>

enum {
    LOGIN_VERSION = 1
};

char *login_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "berth", "login.json", NULL);
}

json_t *login_load(GError **error)
{
    g_autofree char *path = login_path();
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return json_pack("{si s{}}", "version", LOGIN_VERSION, "certificates");
    }
    g_autoptr(GError) problem = NULL;
    g_autoptr(Document) document = document_load(path, &problem);
    if (!document) {
        error_set(error, ERROR_INVALID, "%s; remove the file and log in again", problem->message);
        return NULL;
    }
    if (json_get_integer(document->root, "version") != LOGIN_VERSION ||
        !json_is_object(json_object_get(document->root, "certificates"))) {
        error_set(error, ERROR_INVALID,
                  "%s was not written by this version; upgrade berth, or remove the file", path);
        return NULL;
    }
    return json_incref(document->root);
}

bool login_save(const json_t *login, GError **error)
{
    g_autofree char *path = login_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = json_encode(login);
    return folder_make(folder, 0700, error) && file_write(path, text, strlen(text), 0600, error);
}

const char *settings_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

Settings *settings_for(const char *url, const json_t *login, GError **error)
{
    g_autoptr(Settings) settings = g_new0(Settings, 1);
    if (!(settings->url = server_url_parse(url, error))) {
        return NULL;
    }
    const char *file = settings_variable("BERTH_CERTIFICATE");
    if (!file) {
        settings->certificate =
            g_strdup(json_get_text(json_object_get(login, "certificates"), settings->url->text));
    } else if (!(settings->certificate = file_read(file, DOCUMENT_BYTES_MAX, NULL, error))) {
        g_prefix_error(error, "BERTH_CERTIFICATE: ");
        return NULL;
    }
    return g_steal_pointer(&settings);
}

const char *settings_socket(void)
{
    return settings_variable("BERTH_URL") ? NULL : settings_variable("BERTH_SOCKET");
}

static Settings *settings_for_socket(const char *token)
{
    Settings *settings = g_new(Settings, 1);
    *settings = (Settings){server_url_parse("http://localhost", NULL), g_strdup(token),
                           .socket_path = settings_socket()};
    return settings;
}

Settings *settings_load(GError **error)
{
    const char *url = settings_variable("BERTH_URL");
    const char *token = settings_variable("BERTH_TOKEN");
    if (settings_socket()) {
        return settings_for_socket(token);
    }
    /* A script that names both does not depend on the file being sound. */
    g_autoptr(json_t) login = login_load(url && token ? NULL : error);
    if (!login && !(url && token)) {
        return NULL;
    }
    const char *saved_url = json_get_text(login, "url");
    if (!url && !saved_url) {
        error_set(
            error, ERROR_INVALID,
            "no server is configured; run \"berth login https://HOST:PORT\", or set BERTH_URL "
            "and BERTH_TOKEN, as admin.env in the server's state folder does");
        return NULL;
    }
    Settings *settings = settings_for(url ? url : saved_url, login, error);
    if (!settings) {
        return NULL;
    }
    settings->url_is_saved = !url;
    settings->token_is_saved = !token && g_strcmp0(saved_url, settings->url->text) == 0;
    settings->token = g_strdup(settings->token_is_saved ? json_get_text(login, "token") : token);
    return settings;
}

void settings_free(Settings *settings)
{
    g_clear_pointer(&settings->url, server_url_free);
    g_free(settings->token);
    g_free(settings->certificate);
    g_free(settings);
}
