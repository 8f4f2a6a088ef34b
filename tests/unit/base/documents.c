#include "base/document.h"

#include <string.h>

static void test_yaml_changes_a_type_only_when_no_text_is_lost(void)
{
    static const char *const cases[][2] = {
        {"a: 12", "{\"a\":12}"},
        {"a: true", "{\"a\":true}"},
        {"a: \"12\"", "{\"a\":\"12\"}"},
        {"a: [no, 010, 1.10, 1e3, +1]", "{\"a\":[\"no\",\"010\",\"1.10\",\"1e3\",\"+1\"]}"},
        {"a: 99999999999999999999", "{\"a\":\"99999999999999999999\"}"},
        {"a:\nb: ~\nc: ''", "{\"a\":null,\"b\":null,\"c\":\"\"}"},
        {"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}",
         "{\"a\":{\"p\":1,\"q\":2},\"b\":{\"q\":3,\"p\":1}}"},
        {"# Nothing\n", "{}"},
        {"", "{}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Document) document =
            document_parse(cases[i][0], strlen(cases[i][0]), DOCUMENT_YAML, &error);
        g_assert_no_error(error);
        g_autofree char *json = json_encode(document->root);
        g_assert_cmpstr(json, ==, cases[i][1]);
    }
}

static void test_a_key_has_its_line_in_either_format(void)
{
    static const struct {
        DocumentFormat format;
        const char *text;
    } cases[] = {
        {DOCUMENT_YAML, "\xef\xbb\xbf"
                        "a:\r\n  b: 1\r\nb: 2\r\n"},
        {DOCUMENT_JSON, "{\n  \"a\": {\"b\": 1},\n  \"b\": 2\n}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Document) document =
            document_parse(cases[i].text, strlen(cases[i].text), cases[i].format, NULL);
        g_assert_cmpint(document_line(document, "b"), ==, 3);
        g_assert_cmpint(document_line(document, "c"), ==, 0);
    }
}

static void test_what_cannot_be_seen_is_named(void)
{
    static const char *const cases[][2] = {
        {"a:\n\tb: 1\n", "not tabs"},
        {"```yaml\na: 1\n```\n", "remove the lines"},
        {"a:\u00a01\nb: 2\n", "no-break"},
        {"a: 1\nb:\u00a02\n", "no-break"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(document_parse(cases[i][0], strlen(cases[i][0]), DOCUMENT_YAML, &error));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/yaml-changes-a-type-only-when-no-text-is-lost",
                    test_yaml_changes_a_type_only_when_no_text_is_lost);
    g_test_add_func("/a-key-has-its-line-in-either-format",
                    test_a_key_has_its_line_in_either_format);
    g_test_add_func("/what-cannot-be-seen-is-named", test_what_cannot_be_seen_is_named);
    return g_test_run();
}
