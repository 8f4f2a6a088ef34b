#include "cli/pattern.h"

#include <glib.h>
#include <string.h>

static bool is_in_class(const char *name, size_t length, guchar c)
{
    static const struct {
        const char *name;
        guint16 kinds;
    } classes[] = {
        {"alnum", G_ASCII_ALNUM}, {"alpha", G_ASCII_ALPHA},   {"cntrl", G_ASCII_CNTRL},
        {"digit", G_ASCII_DIGIT}, {"graph", G_ASCII_GRAPH},   {"lower", G_ASCII_LOWER},
        {"print", G_ASCII_PRINT}, {"punct", G_ASCII_PUNCT},   {"space", G_ASCII_SPACE},
        {"upper", G_ASCII_UPPER}, {"xdigit", G_ASCII_XDIGIT},
    };
    g_autofree char *wanted = g_strndup(name, length);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (g_str_equal(classes[i].name, wanted)) {
            return g_ascii_table[c] & classes[i].kinds;
        }
    }
    return g_str_equal(wanted, "blank") && (c == ' ' || c == '\t');
}

/* The next character as it stands, or the one after a backslash. 0 at the end. */
static guchar take_literal(const char **pattern)
{
    *pattern += **pattern == '\\';
    return **pattern ? *(*pattern)++ : 0;
}

/* `set` starts after the "[". Gives what follows the "]" if `c` is in the set, or else NULL. */
static const char *match_set(const char *set, guchar c)
{
    bool negated = *set == '!' || *set == '^';
    bool found = false;
    set += negated;
    do {
        const char *class_end = g_str_has_prefix(set, "[:") ? strstr(set + 2, ":]") : NULL;
        if (class_end) {
            found |= is_in_class(set + 2, class_end - set - 2, c);
            set = class_end + 2;
            continue;
        }
        guchar low = take_literal(&set), high = low;
        if (set[0] == '-' && set[1] && set[1] != ']') {
            set++;
            high = take_literal(&set);
        }
        found |= c == low || (c >= low && c <= high);
    } while (*set && *set != ']');
    return *set && found != negated ? set + 1 : NULL;
}

/* Gives the rest of the pattern if its next element, which is no star, matches `c`. */
static const char *match_character(const char *pattern, guchar c)
{
    if (*pattern == '?' || *pattern == '[') {
        return *pattern == '?' ? pattern + 1 : match_set(pattern + 1, c);
    }
    return take_literal(&pattern) == c ? pattern : NULL;
}

static bool ends_name(const char *text)
{
    return *text == '\0' || *text == '/';
}

/* Matches up to the next slash of each, and moves both there. Only the latest star is ever
 * reconsidered, which keeps the time quadratic. */
static bool match_name(const char **pattern, const char **path)
{
    const char *next = *pattern, *text = *path;
    const char *after_star = NULL, *star_end = NULL;
    while (!ends_name(text) || *next == '*') {
        const char *rest = NULL;
        if (*next == '*') {
            after_star = ++next;
            star_end = text;
        } else if ((rest = match_character(next, *text))) {
            next = rest;
            text++;
        } else if (after_star) {
            next = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    *pattern = next;
    *path = text;
    return ends_name(next);
}

/* The same scheme one level up: names for characters, and "**" for the star. */
bool pattern_matches(const char *pattern, const char *path)
{
    const char *after_stars = NULL, *stars_end = NULL;
    for (;;) {
        size_t stars = strspn(pattern, "*");
        if (stars >= 2 && ends_name(pattern + stars)) {
            if (!pattern[stars]) {
                return true;
            }
            after_stars = pattern += stars + 1;
            stars_end = path;
        } else if (match_name(&pattern, &path) && *pattern == *path) {
            if (!*pattern) {
                return true;
            }
            pattern++;
            path++;
        } else if (after_stars && (stars_end = strchr(stars_end, '/'))) {
            pattern = after_stars;
            path = ++stars_end;
        } else {
            return false;
        }
    }
}
