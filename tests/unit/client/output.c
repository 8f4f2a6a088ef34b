#include "cli/output.h"

static void test_text_is_cleaned_and_measured(void)
{
    static const struct {
        const char *text, *clean;
        size_t width;
    } cases[] = {
        {"plain", "plain", 5},
        {"a\033[2Jb\r\n\t", "a?[2Jb   ", 9},
        {"\xc2\x9b|\x9b|\x7f", "?|?|?", 5},
        {"\xe2\x80\xa8|\xe3\x81", "?|??", 4},
        {"学習 e\xcc\x81", "学習 e\xcc\x81", 6},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) line = g_string_new("");
        text_append_clean(line, cases[i].text);
        g_assert_cmpstr(line->str, ==, cases[i].clean);
        g_assert_cmpuint(text_width(line->str), ==, cases[i].width);
    }
}

static void test_text_is_shortened_between_characters(void)
{
    static const char *const cases[][2] = {
        {"12345678", "12345678"},
        {"123456789", "12345..."},
        {"学習学習学習", "学習..."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup(cases[i][0]);
        text_shorten(text, 8);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/output/clean", test_text_is_cleaned_and_measured);
    g_test_add_func("/output/shorten", test_text_is_shortened_between_characters);
    return g_test_run();
}
