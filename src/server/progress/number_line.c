#include "server/progress/number_line.h"

#include "base/file.h"
#include "base/json.h"

#include <string.h>

#define BLANKS " \t"
/* Beyond this, a JSON reader cannot tell whole numbers apart. */
#define STEP_MAX 9e15

static bool is_name(const char *name)
{
    size_t size = strlen(name);
    bool valid = size > 0 && size <= NUMBER_NAME_BYTES_MAX && g_utf8_validate(name, -1, NULL);
    for (const char *at = name; valid && *at; at = g_utf8_next_char(at)) {
        valid = g_unichar_isprint(g_utf8_get_char(at));
    }
    return valid;
}

static void add_number(NumberLine *line, const char *name, double value)
{
    bool is_count = value >= 0 && value <= STEP_MAX;
    if (g_str_equal(name, "step")) {
        line->step = is_count ? (int64_t)value : line->step;
    } else if (g_str_equal(name, "total_steps")) {
        line->total_steps = is_count ? (int64_t)value : line->total_steps;
    } else if (line->count < NUMBER_NAMES_MAX && is_name(name)) {
        NamedNumber *number = &line->numbers[line->count++];
        g_strlcpy(number->name, name, sizeof number->name);
        number->value = value;
    }
}

/* Only all of the text: "0,43" and "3ms" are not to be taken for 0 and 3. */
static void add_text(NumberLine *line, const char *name, const char *text)
{
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (end != text && !*end && !strpbrk(text, "xX")) {
        add_number(line, name, value);
    }
}

static bool read_pairs(char *text, NumberLine *line)
{
    char *rest = NULL;
    for (char *word = strtok_r(text, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        char *equals = strchr(word, '='), *last = word + strlen(word) - 1;
        if (!equals || equals == word) {
            return false;
        }
        if (*last == ',') {
            *last = '\0';
        }
        *equals = '\0';
        add_text(line, word, equals + 1);
    }
    return true;
}

/* Python writes these bare, which no JSON parser accepts. */
static char *quote_non_finite(const char *text)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    GString *quoted = g_string_sized_new(strlen(text));
    for (bool in_string = false; *text;) {
        const char *word = NULL;
        for (size_t i = 0; !in_string && i < G_N_ELEMENTS(words); i++) {
            word = *text == *words[i] && g_str_has_prefix(text, words[i]) ? words[i] : word;
        }
        if (word) {
            g_string_append_printf(quoted, "\"%s\"", word);
            text += strlen(word);
            continue;
        }
        in_string ^= *text == '"';
        if (*text == '\\' && text[1]) {
            g_string_append_c(quoted, *text++);
        }
        g_string_append_c(quoted, *text++);
    }
    return g_string_free(quoted, false);
}

static bool read_object(const char *text, NumberLine *line)
{
    g_autofree char *strict = quote_non_finite(text);
    g_autoptr(json_t) object = json_loads(strict, JSON_DECODE_INT_AS_REAL, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (json_is_number(value)) {
            add_number(line, name, json_number_value(value));
        } else if (json_is_string(value)) {
            add_text(line, name, json_string_value(value));
        }
    }
    return object;
}

/* Copies the line without a terminal's control sequences, such as colours. */
static bool begin_line(const char *text, size_t size, char *plain, NumberLine *line)
{
    if (size > NUMBER_LINE_BYTES_MAX || memchr(text, '\0', size)) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\033' && i + 1 < size && text[i + 1] == '[') {
            for (i += 2; i < size && text[i] < '@'; i++) {
            }
        } else {
            *plain++ = text[i];
        }
    }
    *plain = '\0';
    line->step = line->total_steps = NO_STEP;
    line->count = 0;
    return true;
}

static bool says_something(const NumberLine *line)
{
    return line->count > 0 || line->step != NO_STEP || line->total_steps != NO_STEP;
}

/* Not the end of another word or a path; nor quoted, as in a traceback's line of source; nor in a
 * command that `sh -x` is about to run, which would count twice. */
static bool is_own_marker(const char *plain, const char *marker)
{
    bool traced = *plain == '+' && plain[strspn(plain, "+")] == ' ';
    return !traced &&
           (marker == plain || !(g_ascii_isalnum(marker[-1]) || strchr("_-./'\"`", marker[-1])));
}

static bool read_marked(char *plain, NumberLine *line)
{
    char *marker = g_strrstr(plain, NUMBER_LINE_MARKER);
    return marker && is_own_marker(plain, marker) &&
           read_pairs(marker + strlen(NUMBER_LINE_MARKER), line);
}

bool number_line_from_log(const char *text, size_t size, NumberLine *line)
{
    char plain[NUMBER_LINE_BYTES_MAX + 1];
    return begin_line(text, size, plain, line) && read_marked(plain, line) && says_something(line);
}

bool number_line_from_file(const char *text, size_t size, NumberLine *line)
{
    char plain[NUMBER_LINE_BYTES_MAX + 1];
    if (!begin_line(text, size, plain, line)) {
        return false;
    }
    char *start = plain + byte_order_mark_size(plain);
    start += strspn(start, BLANKS);
    bool read = *start == '{'                       ? read_object(start, line)
                : strstr(start, NUMBER_LINE_MARKER) ? read_marked(start, line)
                                                    : read_pairs(start, line);
    return read && says_something(line);
}

bool number_line_is_closed(const char *text, size_t size)
{
    return size > 0 && text[size - 1] == '}';
}
