/* Changing bytes seldom leaves JSON whole, and hardly ever gives a value another type. */
#include "base/json.h"
#include "targets.h"

static const char odd_values[] =
    "[null, true, false, 0, 1, -1, 2, 255, 2147483647, -2147483648, 4294967296, 0.5, 1e308, -1e308,"
    " 9223372036854775807, -9223372036854775808, \"\", \"0\", \"../x\", \"%s\\n\\\"\", \"JOB-1-0\","
    " \"JOB-1-1\", \"JOB-2-0\", [], [null], [\"\"], [{}], {}, {\"\": null}]";

static size_t pick(GRand *dice, size_t count)
{
    return g_rand_int_range(dice, 0, (gint32)count);
}

static const char *pick_key(GRand *dice, json_t *object)
{
    void *member = json_object_iter(object);
    for (size_t left = pick(dice, json_object_size(object)); left > 0; left--) {
        member = json_object_iter_next(object, member);
    }
    return json_object_iter_key(member);
}

/* Replaces or removes one value, at any depth. False if it has none. */
static bool alter(GRand *dice, json_t *whole, json_t *odd)
{
    size_t count = json_array_size(whole) + json_object_size(whole);
    if (count == 0) {
        return false;
    }
    size_t place = pick(dice, count);
    const char *key = json_is_object(whole) ? pick_key(dice, whole) : NULL;
    json_t *part = key ? json_object_get(whole, key) : json_array_get(whole, place);
    if (pick(dice, 8) > 0 && alter(dice, part, odd)) {
        return true;
    }
    if (pick(dice, 6) == 0) {
        return (key ? json_object_del(whole, key) : json_array_remove(whole, place)) == 0;
    }
    return (key ? json_object_set(whole, key, odd) : json_array_set(whole, place, odd)) == 0;
}

/* A number is likeliest to do harm as another number, and beside others like it. */
static void exaggerate(GRand *dice, json_t *whole)
{
    static const json_int_t extremes[] = {G_MAXINT64, G_MININT64, G_MAXINT64 / 1000,
                                          G_MAXINT,   -1,         0};
    if (pick(dice, 3) == 0) {
        json_integer_set(whole, extremes[pick(dice, G_N_ELEMENTS(extremes))]);
    }
    for (size_t i = 0; i < json_array_size(whole); i++) {
        exaggerate(dice, json_array_get(whole, i));
    }
    for (void *each = json_object_iter(whole); each; each = json_object_iter_next(whole, each)) {
        exaggerate(dice, json_object_iter_value(each));
    }
}

static void alter_line(GRand *dice, char **line)
{
    g_autoptr(json_t) odd = json_loads(odd_values, 0, NULL), value = json_loads(*line, 0, NULL);
    if (!value) {
        return;
    }
    if (g_rand_boolean(dice)) {
        exaggerate(dice, value);
    } else {
        alter(dice, value, json_array_get(odd, pick(dice, json_array_size(odd))));
    }
    g_free(*line);
    *line = json_encode(value);
}

char *mutate_json_lines(const char *text, GRand *dice)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    size_t count = g_strv_length(lines);
    for (size_t left = count ? 1 + pick(dice, 8) : 0; left > 0; left--) {
        char **one = &lines[pick(dice, count)], *other = lines[pick(dice, count)];
        if (pick(dice, 8) > 0) {
            alter_line(dice, one);
        } else {
            g_autofree char *displaced = *one;
            *one = g_strconcat(other, "\n", displaced, NULL);
        }
    }
    return g_strjoinv("\n", lines);
}
