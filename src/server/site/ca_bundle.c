#include "server/site/ca_bundle.h"

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "base/variables.h"

#include <string.h>

#define PEM_BYTES_MAX (16 * MIB)

int ca_bundle_append(GString *bundle, const char *pem)
{
    static const char closing[] = "-----END CERTIFICATE-----";
    int count = 0;
    for (const char *start, *end;
         (start = strstr(pem, "-----BEGIN CERTIFICATE-----")) && (end = strstr(start, closing));
         count++) {
        pem = end + strlen(closing);
        g_string_append_len(bundle, start, pem - start);
        g_string_append_c(bundle, '\n');
    }
    return count;
}

bool ca_bundle_write(const Config *config, const StateFolder *state, GError **error)
{
    if (!*config->ca_certificates) {
        return true;
    }
    g_autoptr(GString) bundle = g_string_new("");
    g_autofree char *usual =
        file_read("/etc/ssl/certs/ca-certificates.crt", PEM_BYTES_MAX, NULL, NULL);
    ca_bundle_append(bundle, usual ? usual : "");
    for (char **path = config->ca_certificates; *path; path++) {
        g_autofree char *pem = file_read(*path, PEM_BYTES_MAX, NULL, error);
        if (!pem) {
            return fail_within(error, "ca_certificates: ");
        }
        if (ca_bundle_append(bundle, pem) == 0) {
            return fail(error, ERROR_INVALID,
                        "ca_certificates: %s holds no PEM certificate; convert a DER one with "
                        "\"openssl x509 -inform der\"",
                        *path);
        }
    }
    g_autofree char *path = state_path(state, CA_BUNDLE_FILE);
    return file_write(path, bundle->str, bundle->len, 0644, error);
}

void ca_bundle_add_variables(json_t *variables, const char *path_in_worker)
{
    static const char *const names[] = {
        "SSL_CERT_FILE",  "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",      "PIP_CERT",
        "GIT_SSL_CAINFO", "CONDA_SSL_VERIFY",   "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        variables_set_text(variables, names[i], path_in_worker);
    }
}
