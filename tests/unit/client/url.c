#include "http/client/url.h"
#include "base/error.h"
#include "http/client/client.h"

static void test_addresses_get_one_spelling(void)
{
    static const char *const cases[][2] = {
        {"Gpu1.test:7420", "https://gpu1.test:7420"},
        {"HTTPS://gpu1.test:443/", "https://gpu1.test"},
        {"https://gpu1.test/berth//", "https://gpu1.test/berth"},
        {"http://localhost:7420", "http://localhost:7420"},
        {"http://127.0.0.2:7420", "http://127.0.0.2:7420"},
        {"http://[::1]:7420", "http://[::1]:7420"},
        {"http://gpu1.test", NULL},
        {"http://127.0.0.1.gpu1.test", NULL},
        {"http://localhost@gpu1.test", NULL},
        {"https://gpu1.test/?a=b", NULL},
        {"https://gpu1.test/a b", "https://gpu1.test/a%20b"},
        {"https://gpu1.test:99999", NULL},
        {"ftp://gpu1.test", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ServerUrl) url = server_url_parse(cases[i][0], NULL);
        g_assert_cmpstr(url ? url->text : NULL, ==, cases[i][1]);
    }
}

static void test_unsound_credentials_are_refused(void)
{
    static const HttpClientOptions cases[] = {
        {"https://localhost", "a\r\nHost: b"},
        {"https://localhost", NULL, "no certificate"},
        {"https://localhost", NULL, "-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----"},
        {"https://localhost", NULL,
         "-----BEGIN CERTIFICATE-----\nMIP///8w\n-----END CERTIFICATE-----"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(http_client_new(&cases[i], &error));
        g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/url/spelling", test_addresses_get_one_spelling);
    g_test_add_func("/url/credentials", test_unsound_credentials_are_refused);
    return g_test_run();
}
