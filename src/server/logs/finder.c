#include "server/logs/finder.h"

#include <string.h>

enum {
    ESCAPE = 0x1b,
    STRIDE = 16,
};

struct Finder {
    char *wanted; /* Case-folded. */
    size_t wanted_size;
    bool needs_unicode; /* Else folding ASCII is enough, and that is many times faster. */
    char line[SHOWN_BYTES_MAX];
};
G_STATIC_ASSERT(SHOWN_BYTES_MAX % STRIDE == 0);

Finder *finder_new(const char *text)
{
    Finder *finder = g_new0(Finder, 1);
    finder->wanted = g_utf8_casefold(text, -1);
    finder->wanted_size = strlen(finder->wanted);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        finder->needs_unicode |=
            letter > 0x7f && (g_unichar_islower(letter) || g_unichar_tolower(letter) != letter);
    }
    return finder;
}

void finder_free(Finder *finder)
{
    g_free(finder->wanted);
    g_free(finder);
}

/* A control sequence is ESC, "[", and the bytes up to one from "@" on (ECMA-48, section 5.4). */
static size_t copy_without_escapes(char *to, LogLine line)
{
    const char *at = line.text, *end = line.text + line.size;
    size_t size = 0;
    for (;;) {
        const char *escape = memchr(at, ESCAPE, end - at) ?: end;
        memcpy(to + size, at, escape - at);
        size += escape - at;
        if (escape == end) {
            return size;
        }
        at = escape + 1;
        if (at < end && *at == '[') {
            for (at++; at < end && (unsigned char)*at++ < '@';) {
            }
        }
    }
}

/* In strides of a fixed length, of which compilers make a few vector instructions. */
static void fold_ascii(char *text, size_t size)
{
    for (char *stride = text; stride < text + size; stride += STRIDE) {
        for (int i = 0; i < STRIDE; i++) {
            stride[i] =
                (char)(stride[i] + ((unsigned char)(stride[i] - 'A') <= 'Z' - 'A' ? 32 : 0));
        }
    }
}

static bool is_ascii(const char *text, size_t size)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits |= text[i];
    }
    return bits <= 0x7f;
}

bool finder_matches(Finder *finder, LogLine line)
{
    size_t size = copy_without_escapes(finder->line, line);
    if (finder->needs_unicode && !is_ascii(finder->line, size)) {
        g_autofree char *valid = g_utf8_make_valid(finder->line, (gssize)size);
        g_autofree char *folded = g_utf8_casefold(valid, -1);
        return strstr(folded, finder->wanted);
    }
    fold_ascii(finder->line, size);
    return memmem(finder->line, size, finder->wanted, finder->wanted_size);
}
