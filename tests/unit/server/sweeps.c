#include "base/csv_reader.h"
#include "outcome.h"
#include "server/sweeps/halving.h"
#include "server/sweeps/space.h"

#include <string.h>

/* With ' for ". */
static json_t *json(const char *text)
{
    g_autofree char *proper = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(proper, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}

static json_t *space_of(const char *text, GError **error)
{
    g_autoptr(json_t) given = json(text), declared = json("{'real': {'type': 'float'}}");
    return space_read(given, declared, error);
}

static void test_a_space_has_lists_and_ranges(void)
{
    static const char *const cases[][2] = {
        {"['a=1, 2', {'b': 'x,y'}]", "{'a':['1','2'],'b':['x,y']}"},
        {"'a=1..8'", "{'a':{'min':1,'max':8,'log':false}}"},
        {"'real=0..1'", "{'real':{'min':0.0,'max':1.0,'log':false}}"},
        {"{'a': '1e-3..0.10:log'}", "{'a':{'min':0.001,'max':0.1,'log':true}}"},
        {"'a=../data'", "{'a':['../data']}"},
        {"'a=2..1'", "a: a range goes upwards"},
        {"'a=0..1:log'", "from above 0"},
        {"{'a': {'min': 1}}", "max: this key is required"},
        {"{'a': []}", "give values"},
        {"'a'", "give values"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        json_t *space = space_of(cases[i][0], &error);
        assert_outcome(space, error, cases[i][1]);
    }
}

static void test_a_grid_has_every_combination(void)
{
    static const char *const cases[][2] = {
        {"{'a': [1, 2], 'b': [3, 4]}", "[{'a':1,'b':3},{'a':1,'b':4},{'a':2,'b':3},{'a':2,'b':4}]"},
        {"'a=1..2'", "needs a random search"},
        {"['a=1,2,3,4,5,6', 'b=1,2,3,4,5,6', 'c=1,2,3,4,5,6', 'd=1,2,3,4,5']", "over 1000 runs"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) space = space_of(cases[i][0], NULL);
        GError *error = NULL;
        json_t *runs = space_grid(space, &error);
        assert_outcome(runs, error, cases[i][1]);
    }
}

static void test_draws_are_repeatable_different_and_spread_as_asked(void)
{
    g_autoptr(json_t) space =
        space_of("['lr=1e-4..1:log', 'n=1..3', 'near=1.00001..1.00002']", NULL);
    g_autoptr(json_t) runs = space_sample(space, 1000, 7), again = space_sample(space, 1000, 7);
    g_assert_true(json_equal(runs, again));
    g_assert_cmpuint(json_array_size(runs), ==, 1000);
    int small = 0, highest = 0, inner = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        double lr = json_real_value(json_object_get(run, "lr"));
        double near = json_real_value(json_object_get(run, "near"));
        g_assert_true(lr >= 1e-4 && lr <= 1);
        small += lr < 1e-2;
        highest += json_get_integer(run, "n") == 3;
        inner += near > 1.00001 && near < 1.00002;
    }
    g_assert_true(small > 450 && small < 550 && highest > 280 && highest < 390 && inner > 990);

    g_autoptr(json_t) few = space_of("['a=x,y', 'b=1..2']", NULL), all = space_sample(few, 10, 7);
    g_assert_cmpuint(json_array_size(all), ==, 4);
}

static void test_a_table_gives_a_record_for_each_row(void)
{
    static const char *const cases[][2] = {
        {"a,b\r\n1,\"x,y\"\r\n\r\n,2\r\n", "[{'a':'1','b':'x,y'},{'b':'2'}]"},
        {"\xef\xbb\xbfsep=;\na;b;\n0,5;x,1;\n", "[{'a':'0.5','b':'x,1'}]"},
        {"\na\tb\n1\t2", "[{'a':'1','b':'2'}]"},
        {"a\n0,5\n", "line 2: it has 2 cells"},
        {"a;b\n0.001;2.000\n", "line 2: \"2.000\" is ambiguous"},
        {"a,a\n1,2\n", "line 2: column 2 needs a name"},
        {"a,b\n", "no rows"},
        {"", "no rows"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) lines = g_array_new(false, false, sizeof(int));
        GError *error = NULL;
        json_t *records = csv_read_records(cases[i][0], lines, &error);
        assert_outcome(records, error, cases[i][1]);
    }
}

static void test_a_score_is_the_first_value_at_or_after_its_rung(void)
{
    static const char *const cases[][2] = {
        {"{'steps': [1], 'values': [9]}", "[]"},
        {"{'steps': [1, 2, 3, 5, 7], 'values': [9, 8, 7, null, 5]}", "[8,null]"},
        {"{'steps': [9], 'values': [1]}", "[1,1,1]"},
        {"{'steps': [null, null, null], 'values': [3, 2, 1]}", "[2]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) curve = json(cases[i][0]);
        assert_outcome(halving_score(&(Halving){2, 2}, curve), NULL, cases[i][1]);
    }
    g_autoptr(json_t) last = json("{'steps': [9223372036854775807], 'values': [1]}");
    g_autoptr(json_t) scores = halving_score(&(Halving){1, 100}, last);
    g_assert_cmpuint(json_array_size(scores), ==, 10);
}

static void test_a_run_is_judged_among_those_at_its_highest_rung(void)
{
    static const struct {
        const char *field;
        int factor;
        bool maximizes;
        const char *beaten;
    } cases[] = {
        {"[[1], []]", 2, true, ".."},
        {"[[1], [2]]", 2, true, "x."},
        {"[[1], [2]]", 2, false, ".x"},
        {"[[1], [2], [3]]", 2, true, "x.."},
        {"[[1], [2], [3], [4]]", 2, true, "xx.."},
        {"[[1], [2]]", 3, true, ".."},
        {"[[1], [2], [3]]", 3, true, "xx."},
        {"[[1], [1], [1], [1]]", 2, true, "...."},
        {"[[null], [5]]", 2, false, "x."},
        {"[[null], [null]]", 2, true, ".."},
        {"[[1, 1], [2], [3], [4]]", 2, true, ".x.."}, /* The first is alone on its rung. */
        {"[[4, 5], [3, 6], [2], [1]]", 2, true, "x.xx"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) field = json(cases[i].field);
        const Halving halving = {1, cases[i].factor, cases[i].maximizes};
        char beaten[8] = "";
        for (size_t n = 0; n < json_array_size(field); n++) {
            beaten[n] = halving_is_beaten(&halving, json_array_get(field, n), field) ? 'x' : '.';
        }
        g_assert_cmpstr(beaten, ==, cases[i].beaten);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/a-space-has-lists-and-ranges", test_a_space_has_lists_and_ranges);
    g_test_add_func("/a-grid-has-every-combination", test_a_grid_has_every_combination);
    g_test_add_func("/draws-are-repeatable-different-and-spread-as-asked",
                    test_draws_are_repeatable_different_and_spread_as_asked);
    g_test_add_func("/a-table-gives-a-record-for-each-row",
                    test_a_table_gives_a_record_for_each_row);
    g_test_add_func("/a-score-is-the-first-value-at-or-after-its-rung",
                    test_a_score_is_the_first_value_at_or_after_its_rung);
    g_test_add_func("/a-run-is-judged-among-those-at-its-highest-rung",
                    test_a_run_is_judged_among_those_at_its_highest_rung);
    return g_test_run();
}
