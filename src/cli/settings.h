/* Which server to talk to, and as whom: the environment first, then what `berth login` saved. */
#pragma once

#include "base/json.h"
#include "http/client/url.h"

/* The saved login is an object: {version, url, token, own_token, certificates: {URL: PEM}}.
 * `own_token` says that logging in made the token, so logging out revokes it. */
char *login_path(void);
json_t *login_load(GError **error);
bool login_save(const json_t *login, GError **error);

typedef struct {
    ServerUrl *url;
    char *token;       /* NULL if there is none for this server. */
    char *certificate; /* PEM to pin, or NULL. */
    bool url_is_saved, token_is_saved;
    const char *socket_path; /* Inside an environment, where it needs no token; else NULL. */
} Settings;

Settings *settings_load(GError **error);

/* For a server that is named outright. They hold no token. */
Settings *settings_for(const char *url, const json_t *login, GError **error);

/* The socket through which settings_load() reaches the server from an environment, or NULL. */
const char *settings_socket(void);

/* A variable's value, or NULL if it is unset or empty. */
const char *settings_variable(const char *name);

void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
