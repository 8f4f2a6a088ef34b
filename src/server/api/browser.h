/* The session cookie, and the checks that keep other pages from using it.
 *
 * SameSite is not enough: tenants' own web apps are on other ports of our host, which is the same
 * site. So a request that leans on the cookie must come from our very origin, and one that can
 * change anything must also carry a value that only our pages can read. */
#pragma once

#include "http/server/server.h"

/* Whether the browser uses TLS, even if only as far as a reverse proxy. */
bool browser_is_secure(const HttpRequest *request);

/* The origin that the request was sent to, as a browser writes it (RFC 6454, section 6.2). */
char *browser_own_origin(const HttpRequest *request);

/* Fails if the browser says that another origin made the request. */
bool browser_check_origin(const HttpRequest *request, GError **error);

/* All the checks on a request that has the cookie, whose value is `secret`. */
bool browser_check(const HttpRequest *request, const char *secret, GError **error);

/* The cookie's value, or NULL. */
const char *browser_cookie(const HttpRequest *request);

/* "" with an end of 0 takes it away. */
void browser_set_cookie(HttpRequest *request, const char *secret, int64_t ends_ms);

/* The same two for another cookie of that origin's. Like all of Berth's, its name starts with
 * "berth-" or "__Host-berth-". */
const char *browser_named_cookie(const HttpRequest *request, const char *purpose);
void browser_set_named_cookie(HttpRequest *request, const char *purpose, const char *value,
                              int64_t ends_ms, const char *same_site);

/* What Berth-CSRF must be. The secret cannot be worked out from it. */
char *browser_csrf(const char *secret);
