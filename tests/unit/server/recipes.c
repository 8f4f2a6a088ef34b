#include "outcome.h"
#include "server/models/details.h"
#include "spec/blueprint.h"
#include "spec/differences.h"
#include "spec/parameters.h"
#include "spec/version_name.h"

#include <string.h>

static json_t *yaml(const char *text)
{
    g_autofree char *whole = g_strconcat("value: ", text, NULL);
    g_autoptr(Document) document = document_parse(whole, strlen(whole), DOCUMENT_YAML, NULL);
    g_assert_nonnull(document);
    return json_incref(json_object_get(document->root, "value"));
}

static void test_a_type_is_inferred_only_if_it_keeps_the_text(void)
{
    static const char *const cases[][2] = {
        {"0", "int"},      {"-12", "int"},    {"0.5", "float"},  {"1.0", "float"},
        {"1e-4", "float"}, {"true", "bool"},  {"007", "string"}, {"3.10", "string"},
        {"no", "string"},  {"1,5", "string"}, {"''", "string"},  {"12345678901234567890", "string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) value = yaml(cases[i][0]);
        g_assert_cmpstr(parameter_type_of(value), ==, cases[i][1]);
    }
}

static void test_declarations_are_normalised_or_refused(void)
{
    static const char *const cases[][2] = {
        {"0.1", "{'type':'float','default':0.1}"},
        {"", "{'type':'string'}"},
        {"[1, 2.5]", "{'type':'float','choices':[1.0,2.5],'default':1.0}"},
        {"{min: 0, max: 0.50}", "{'type':'float','min':0.0,'max':0.5}"},
        {"{type: string, default: 7}", "{'type':'string','default':'7'}"},
        {"{type: int, default: 0.5}", "x: default: \"0.5\" is not a whole number"},
        {"{min: 2, max: 1}", "x: max: 1 is less than 2"},
        {"{choices: [a], default: b}", "is not one of"},
        {"{type: bool, min: 0}", "only a number"},
        {"{defualt: 1}", "did you mean \"default\""},
        {"[]", "give a list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) given = yaml(cases[i][0]);
        GError *error = NULL;
        json_t *declaration = parameter_declare("x", given, &error);
        assert_outcome(declaration, error, cases[i][1]);
    }
}

static void test_values_get_their_types_and_defaults(void)
{
    static const char *const cases[][2] = {
        {"[n=3]", "{'lr':0.1,'n':3,'amp':false}"},
        {"[n=1.00E+05, lr=1, amp=TRUE]", "{'lr':1.0,'n':100000,'amp':true}"},
        {"{}", "n needs a value"},
        {"[n]", "n needs a value"},
        {"[n=1, lr=nan]", "lr: \"nan\" is not a number"},
        {"[n=1, lr=2]", "2.0 is more than 1.0"},
        {"[n=1, anp=1]", "did you mean \"amp\""},
        {"{n: [1]}", "expected a single value"},
    };
    g_autoptr(json_t) written = yaml("{lr: {default: 0.1, max: 1}, n: {type: int}, amp: false}");
    g_autoptr(json_t) declared = json_object();
    g_assert_true(parameters_declare(written, declared, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) given = yaml(cases[i][0]), assigned = assignments_read(given, NULL);
        GError *error = NULL;
        json_t *values = parameters_resolve(declared, assigned, &error);
        assert_outcome(values, error, cases[i][1]);
    }
}

static void test_values_fill_placeholders_once(void)
{
    static const char *const cases[][2] = {
        {"{gpus: '{{ a }}', command: [x, '-{{a}}{{b}}']}",
         "{'gpus':'1','command':['x','-1{{a}}'],'env':{'a':1,'b':'{{a}}'}}"},
        {"{env: {a: old, b: 'b{{a}}'}}", "{'env':{'a':1,'b':'b1'}}"},
        {"{name: '{{!c}} {{.Id}} {a}'}", "{'name':'{{c}} {{.Id}} {a}','env':{'a':1,'b':'{{a}}'}}"},
        {"{name: '{{size}}'}", "name: there is no parameter \"size\""},
    };
    g_autoptr(json_t) values = yaml("{a: 1, b: '{{a}}'}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) blueprint = yaml(cases[i][0]);
        GError *error = NULL;
        json_t *spec = blueprint_fill(blueprint, values, NULL, &error);
        assert_outcome(spec, error, cases[i][1]);
    }
}

static void test_values_cannot_swell_a_job_without_bound(void)
{
    g_autofree char *half = g_strnfill(DOCUMENT_BYTES_MAX / 2, 'x');
    g_autoptr(json_t) values = json_pack("{ss}", "a", half);
    g_autoptr(json_t) blueprint = yaml("{command: ['{{a}}', '{{a}}{{a}}{{a}}']}");
    g_autoptr(GError) error = NULL;
    g_assert_null(blueprint_fill(blueprint, values, NULL, &error));
    g_assert_cmpstr(error->message, ==, "command: its parameters' values add over 1 MiB to it");
}

static void test_any_spec_survives_as_a_blueprint(void)
{
    g_autoptr(json_t) spec = yaml("{command: ['f\"{{x}}\" {{!y}} {{{z}}}'], env: {A: '{{ a }}'}}");
    g_autoptr(json_t) blueprint = blueprint_of_spec(spec), none = json_object();
    g_autoptr(json_t) again = blueprint_fill(blueprint, none, NULL, NULL);
    g_assert_false(blueprint_has_placeholder(blueprint));
    g_assert_true(json_equal(again, spec));
}

static void test_a_parameter_takes_the_place_of_its_name(void)
{
    static const char *const cases[][3] = {
        {"{command: [t, --a-b, '-1']}", "a_b", "['-1',{'command':['t','--a-b','{{a_b}}']}]"},
        {"{command: ['t --ab 1 --a=2; u']}", "a", "['2',{'command':['t --ab 1 --a={{a}}; u']}]"},
        {"{command: [t, --a, --b]}", "a", "[null,{'command':['t','--a','--b']}]"},
        {"{command: ['t --a $A']}", "a", "[null,{'command':['t --a $A']}]"},
        {"{env: {A: '{{!x}}', B: b}}", "A", "['{{x}}',{'env':{'B':'b'}}]"},
        {"{gpus: 2}", "gpus", "[2,{'gpus':'{{gpus}}'}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) blueprint = yaml(cases[i][0]);
        json_t *earlier = blueprint_lift(blueprint, cases[i][1]);
        assert_outcome(json_pack("[o?O]", earlier, blueprint), NULL, cases[i][2]);
    }
    g_autoptr(json_t) job = yaml("{env: {A: a}, command: [t, --v, x.py, --a-b, '1e-3', --n=2]}");
    g_auto(GStrv) names = blueprint_suggest_parameters(job);
    g_assert_cmpstrv(names, ((const char *[]){"A", "a_b", "n", NULL}));
}

static void test_keys_are_laid_as_over_a_spec(void)
{
    g_autoptr(json_t) blueprint = yaml("{env: {A: a}, volume: 'v:/v', snapshot: s, command: [a]}");
    g_autoptr(json_t) changes = yaml("{env: {B: b}, volume: ['w:/w'], workdir: /d, command: [b]}");
    blueprint_lay(blueprint, changes);
    assert_outcome(
        json_incref(blueprint), NULL,
        "{'env':{'A':'a','B':'b'},'volume':['v:/v','w:/w'],'command':['b'],'workdir':'/d'}");
}

static void test_only_differences_are_listed(void)
{
    g_autoptr(json_t) one = yaml("{gpus: 1, command: [a, b], env: {A: 1}}");
    g_autoptr(json_t) other = yaml("{gpus: 1, command: [a b]}");
    g_autoptr(json_t) flats = json_pack("[oo]", settings_flatten(one), settings_flatten(other));
    assert_outcome(
        differences_list(flats, false), NULL,
        "[{'key':'command','values':['a b',''a b'']},{'key':'env.A','values':['1',null]}]");
}

static void test_a_version_is_a_number_or_an_alias(void)
{
    static const char *const cases[][2] = {
        {"m", "['m',0,null]"},      {"m:latest", "['m',0,null]"}, {"m@2", "['m',2,null]"},
        {"m:v2", "['m',0,'v2']"},   {"m:0", "not a version"},     {"m:", "not a version"},
        {"m:1:2", "not a version"}, {":1", "not a model's name"}, {"../m", "not a model's name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(VersionName) name = {0};
        GError *error = NULL;
        bool parsed = version_name_parse("model", cases[i][0], &name, &error);
        assert_outcome(parsed ? json_pack("[sIs?]", name.name, (json_int_t)name.number, name.alias)
                              : NULL,
                       error, cases[i][1]);
    }
}

static void test_metrics_are_numbers_by_name(void)
{
    static const char *const cases[][2] = {
        {"'a=1, b=1e-3'", "{'a':1.0,'b':0.001}"},
        {"{a: 0.5, b: }", "{'a':0.5,'b':null}"},
        {"[a=]", "{'a':null}"},
        {"[a]", "not NAME=VALUE"},
        {"[a=93%]", "not a number"},
        {"[=1]", "a name has"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) given = yaml(cases[i][0]);
        json_t *metrics = NULL;
        GError *error = NULL;
        field_metrics(NULL, given, &metrics, &error);
        assert_outcome(metrics, error, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/a-type-is-inferred-only-if-it-keeps-the-text",
                    test_a_type_is_inferred_only_if_it_keeps_the_text);
    g_test_add_func("/declarations-are-normalised-or-refused",
                    test_declarations_are_normalised_or_refused);
    g_test_add_func("/values-get-their-types-and-defaults",
                    test_values_get_their_types_and_defaults);
    g_test_add_func("/values-fill-placeholders-once", test_values_fill_placeholders_once);
    g_test_add_func("/values-cannot-swell-a-job-without-bound",
                    test_values_cannot_swell_a_job_without_bound);
    g_test_add_func("/any-spec-survives-as-a-blueprint", test_any_spec_survives_as_a_blueprint);
    g_test_add_func("/a-parameter-takes-the-place-of-its-name",
                    test_a_parameter_takes_the_place_of_its_name);
    g_test_add_func("/keys-are-laid-as-over-a-spec", test_keys_are_laid_as_over_a_spec);
    g_test_add_func("/only-differences-are-listed", test_only_differences_are_listed);
    g_test_add_func("/a-version-is-a-number-or-an-alias", test_a_version_is_a_number_or_an_alias);
    g_test_add_func("/metrics-are-numbers-by-name", test_metrics_are_numbers_by_name);
    return g_test_run();
}
