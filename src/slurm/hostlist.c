#include "slurm/hostlist.h"

#include "base/error.h"

#include <string.h>

#define SEPARATORS ", \t\r\n"

enum {
    DIGITS_MAX = 9,
    NAME_BYTES_MAX = 1024,
};

static bool read_number(const char **text, long *number)
{
    size_t digits = strspn(*text, G_CSET_DIGITS);
    *number = (long)g_ascii_strtoll(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits <= DIGITS_MAX;
}

/* Each of `stems` with each number of a range such as "08-10,12]". Moves *text past the bracket. */
static GPtrArray *multiply(const GPtrArray *stems, const char **text)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const char *ranges = *text;
    for (guint i = 0; i < stems->len; i++) {
        *text = ranges;
        do {
            int width = (int)strspn(*text, G_CSET_DIGITS);
            long first = 0, last = 0;
            bool valid = read_number(text, &first);
            last = first;
            if (**text == '-') {
                ++*text;
                valid &= read_number(text, &last);
            }
            if (!valid || last < first || names->len + (last - first) >= HOSTLIST_NAMES_MAX) {
                return NULL;
            }
            for (long number = first; number <= last; number++) {
                g_ptr_array_add(names,
                                g_strdup_printf("%s%0*ld", (char *)stems->pdata[i], width, number));
            }
        } while (*(*text)++ == ',');
        if ((*text)[-1] != ']') {
            return NULL;
        }
    }
    return g_steal_pointer(&names);
}

/* One word, which may have several pairs of brackets. */
static GPtrArray *expand_word(const char **text)
{
    const char *start = *text;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(""));
    while (names) {
        int length = (int)strcspn(*text, SEPARATORS "[]");
        if (strlen(names->pdata[0]) + length > NAME_BYTES_MAX) {
            return NULL;
        }
        for (guint i = 0; i < names->len; i++) {
            g_autofree char *stem = names->pdata[i];
            names->pdata[i] = g_strdup_printf("%s%.*s", stem, length, *text);
        }
        *text += length;
        if (**text != '[') {
            return **text == ']' || *text == start ? NULL : g_steal_pointer(&names);
        }
        ++*text;
        g_autoptr(GPtrArray) stems = names;
        names = multiply(stems, text);
    }
    return NULL;
}

GStrv hostlist_expand(const char *text, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    for (const char *rest = text; *(rest += strspn(rest, SEPARATORS));) {
        g_autoptr(GPtrArray) names = expand_word(&rest);
        if (!names || all->len + names->len > HOSTLIST_NAMES_MAX) {
            error_set(error, ERROR_INVALID,
                      "Invalid hostlist: %.200s; write up to %d names, as in a,b[01-04]", text,
                      HOSTLIST_NAMES_MAX);
            return NULL;
        }
        g_ptr_array_extend_and_steal(all, g_steal_pointer(&names));
    }
    g_ptr_array_add(all, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&all), false);
}

/* Where its closing number begins, or its length if it has none that a range could hold. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && g_ascii_isdigit(name[stem - 1])) {
        stem--;
    }
    return length - stem > DIGITS_MAX ? length : stem;
}

static bool is_sibling(const char *name, const char *other)
{
    size_t stem = stem_length(name);
    return other && name[stem] && stem_length(other) == stem && other[stem] &&
           strncmp(name, other, stem) == 0;
}

/* Whether a range that begins at `first` would write `next` after `last`. */
static bool follows(const char *first, const char *last, const char *next)
{
    g_autofree char *expected =
        g_strdup_printf("%0*ld", (int)strlen(first), (long)g_ascii_strtoll(last, NULL, 10) + 1);
    return g_str_equal(next, expected);
}

static void append_ranges(GString *text, char *const *names, size_t count)
{
    size_t stem = stem_length(*names);
    g_string_append_len(text, *names, (gssize)stem);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count &&
               follows(names[first] + stem, names[last] + stem, names[last + 1] + stem)) {
            last++;
        }
        g_string_append_printf(text, "%c%s", first ? ',' : '[', names[first] + stem);
        if (last > first) {
            g_string_append_printf(text, "-%s", names[last] + stem);
        }
    }
    g_string_append_c(text, ']');
}

char *hostlist_compress(char *const *names)
{
    GString *text = g_string_new("");
    for (size_t count; *names; names += count) {
        for (count = 1; is_sibling(*names, names[count]); count++) {
        }
        g_string_append(text, text->len ? "," : "");
        if (count == 1) {
            g_string_append(text, *names);
        } else {
            append_ranges(text, names, count);
        }
    }
    return g_string_free(text, false);
}
