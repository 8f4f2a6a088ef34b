/* Trusting one certificate instead of the system's authorities.
 *
 * A pin first asks for the certificate's own key, under any host name, since a self-signed server
 * is reached by many. If the server has another key, the certificate may be an authority that
 * signed the server's; the pin is then widened to that, and the host name must match as usual. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>

typedef struct Pin Pin;

Pin *pin_new(const char *pem, GError **error);

void pin_apply(const Pin *pin, CURL *curl);

/* Takes a transfer's result. True if it is worth repeating at once with the pin applied again. */
bool pin_reconsider(Pin *pin, CURLcode result);

void pin_free(Pin *pin);
