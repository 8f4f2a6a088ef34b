/* What a person compares before trusting a self-signed certificate. */
#pragma once

#include <glib.h>

/* The SHA-256 of the first certificate in a PEM text, as "AB:CD:...", or NULL if it holds none. */
char *certificate_fingerprint(const char *pem);

/* What a client pins: "sha256//" and the base64 of a hash of that certificate's key; or NULL. */
char *certificate_key_hash(const char *pem);
