#include "http/server/certificate.h"

#include "base/error.h"
#include "base/file.h"

#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <ifaddrs.h>
#include <string.h>
#include <time.h>

#define DAY_SECONDS ((time_t)24 * 60 * 60)
#define LIFETIME_SECONDS (30 * 365 * DAY_SECONDS)

typedef struct gnutls_x509_crt_int Certificate;
typedef struct gnutls_x509_privkey_int Key;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificate, gnutls_x509_crt_deinit)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Key, gnutls_x509_privkey_deinit)

static bool check(int result, GError **error)
{
    return result >= 0 ||
           fail(error, ERROR_INTERNAL, "cannot make a certificate: %s", gnutls_strerror(result));
}

static void add_name(GPtrArray *names, const char *name)
{
    bool is_wildcard = g_str_equal(name, "0.0.0.0") || g_str_equal(name, "::");
    if (*name && !is_wildcard &&
        !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
        g_ptr_array_add(names, g_strdup(name));
    }
}

static void add_interface_addresses(GPtrArray *names)
{
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0) {
        return;
    }
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        const struct sockaddr_in *v4 = (const void *)each->ifa_addr;
        const struct sockaddr_in6 *v6 = (const void *)each->ifa_addr;
        int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;
        char text[INET6_ADDRSTRLEN];
        if (family == AF_INET) {
            add_name(names, inet_ntop(family, &v4->sin_addr, text, sizeof text));
        } else if (family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)) {
            add_name(names, inet_ntop(family, &v6->sin6_addr, text, sizeof text));
        }
    }
    freeifaddrs(interfaces);
}

static int set_name(Certificate *certificate, const char *name)
{
    struct in6_addr address;
    bool is_v4 = inet_pton(AF_INET, name, &address) == 1;
    if (is_v4 || inet_pton(AF_INET6, name, &address) == 1) {
        return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, &address,
                                                    is_v4 ? sizeof(struct in_addr) : sizeof address,
                                                    GNUTLS_FSAN_APPEND);
    }
    return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, name, strlen(name),
                                                GNUTLS_FSAN_APPEND);
}

static bool set_names(Certificate *certificate, const char *host, GError **error)
{
    const char *usual[] = {g_get_host_name(), host ? host : "", "localhost", "127.0.0.1", "::1"};
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        add_name(names, usual[i]);
    }
    add_interface_addresses(names);
    for (guint i = 0; i < names->len; i++) {
        if (!check(set_name(certificate, names->pdata[i]), error)) {
            return false;
        }
    }
    /* X.509 allows a common name 64 characters. */
    g_autofree char *subject = g_strdup_printf("Berth on %.55s", g_get_host_name());
    return check(gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, subject,
                                               strlen(subject)),
                 error);
}

static bool set_serial(Certificate *certificate, GError **error)
{
    unsigned char serial[16];
    if (!check(gnutls_rnd(GNUTLS_RND_NONCE, serial, sizeof serial), error)) {
        return false;
    }
    /* It must be positive and have no leading zero. */
    serial[0] = (serial[0] & 0x3f) | 0x40;
    return check(gnutls_x509_crt_set_serial(certificate, serial, sizeof serial), error);
}

/* Valid since yesterday, for clients whose clocks are behind. It is no authority, so trusting it
 * lets this server speak for no other. */
static bool fill_and_sign(Certificate *certificate, Key *key, const char *host, GError **error)
{
    time_t now = time(NULL);
    return check(gnutls_x509_crt_set_version(certificate, 3), error) &&
           set_serial(certificate, error) && set_names(certificate, host, error) &&
           check(gnutls_x509_crt_set_key(certificate, key), error) &&
           check(gnutls_x509_crt_set_activation_time(certificate, now - DAY_SECONDS), error) &&
           check(gnutls_x509_crt_set_expiration_time(certificate, now + LIFETIME_SECONDS), error) &&
           check(gnutls_x509_crt_set_ca_status(certificate, false), error) &&
           check(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, false),
                 error) &&
           check(gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0), error);
}

/* The key goes first, so that a certificate on disk always has its key. */
static bool save(Certificate *certificate, const char *certificate_file, Key *key,
                 const char *key_file, GError **error)
{
    gnutls_datum_t key_pem = {0}, certificate_pem = {0};
    bool saved =
        check(gnutls_x509_privkey_export2_pkcs8(key, GNUTLS_X509_FMT_PEM, NULL, GNUTLS_PKCS_PLAIN,
                                                &key_pem),
              error) &&
        check(gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &certificate_pem), error) &&
        file_write(key_file, key_pem.data, key_pem.size, 0600, error) &&
        file_write(certificate_file, certificate_pem.data, certificate_pem.size, 0644, error);
    gnutls_free(key_pem.data);
    gnutls_free(certificate_pem.data);
    return saved;
}

bool certificate_ensure(const char *certificate_file, const char *key_file, const char *host,
                        GError **error)
{
    if (g_file_test(certificate_file, G_FILE_TEST_EXISTS) &&
        g_file_test(key_file, G_FILE_TEST_EXISTS)) {
        return true;
    }
    g_autoptr(Key) key = NULL;
    g_autoptr(Certificate) certificate = NULL;
    unsigned curve = GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1);
    return check(gnutls_x509_privkey_init(&key), error) &&
           check(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, curve, 0), error) &&
           check(gnutls_x509_crt_init(&certificate), error) &&
           fill_and_sign(certificate, key, host, error) &&
           save(certificate, certificate_file, key, key_file, error);
}
