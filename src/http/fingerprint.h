/* What a person compares before trusting a self-signed certificate. */
#pragma once

/* The SHA-256 of the first certificate in a PEM text, as "AB:CD:...", or NULL if it holds none. */
char *certificate_fingerprint(const char *pem);
