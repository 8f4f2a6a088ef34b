/* What cookies may pass between a browser and an app. Pure.
 *
 * Berth's own never do. Browsers share cookies among a host's ports, so where apps have ports, one
 * that scripts cannot read is kept under a name with the origin's `prefix`, and reaches only the
 * app that set it. The prefix starts with "berth-", and is NULL where apps have subdomains. */
#pragma once

#include <glib.h>

/* Appends to `cookies` what the app may see of a Cookie header. */
void cookies_for_app(GString *cookies, const char *header, const char *prefix);

/* The Set-Cookie headers that stand for one of the app's. `sent` is the request's Cookie header,
 * or NULL. */
GStrv cookies_for_browser(const char *header, const char *prefix, const char *sent);
