#include "server/diagnosis/condition.h"

#include "base/error.h"
#include "base/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PEERS "peers."

static bool parse_number(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end > text && !end[strspn(end, " ")] && isfinite(*number);
}

static bool parse_term(char *text, Term *term, GError **error)
{
    *term = (Term){.factor = 1};
    if (parse_number(g_strstrip(text), &term->addend)) {
        return true;
    }
    size_t length = strspn(text, G_CSET_a_2_z "._");
    g_autofree char *name = g_strndup(text, length);
    term->has_measure = true;
    term->of_peers = g_str_has_prefix(name, PEERS);
    if (!measure_parse(name + (term->of_peers ? strlen(PEERS) : 0), &term->measure)) {
        return fail(error, ERROR_INVALID, "\"%.40s\" is neither a number nor a measure", text);
    }
    const char *rest = g_strchug(text + length);
    double number = 0;
    if (*rest && !(strchr("+-*", *rest) && parse_number(rest + 1, &number))) {
        return fail(error, ERROR_INVALID, "after %s, write +, - or * and a number", name);
    }
    term->factor = *rest == '*' ? number : 1;
    term->addend = *rest == '+' ? number : *rest == '-' ? -number : 0;
    return true;
}

bool condition_parse(const char *text, Condition *condition, GError **error)
{
    g_auto(GStrv) sides = g_strsplit_set(text, "<=>", -1);
    if (g_strv_length(sides) != 2) {
        return fail(error, ERROR_INVALID, "write one of <, = and >, as in \"cpus < 0.5\"");
    }
    Condition parsed = {.relation = text[strlen(sides[0])]};
    if (!parse_term(sides[0], &parsed.left, error) || !parse_term(sides[1], &parsed.right, error)) {
        return false;
    }
    *condition = parsed;
    return true;
}

static const double *means_of(Window *window, Measure measure)
{
    int workers = chart_terms(window->chart)->workers;
    if (!window->means[measure]) {
        window->means[measure] = g_new(double, workers);
        for (int rank = 0; rank < workers; rank++) {
            window->means[measure][rank] =
                chart_mean(window->chart, rank, measure, window->periods);
        }
    }
    return window->means[measure];
}

/* What is not known comes last. */
static int by_value(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : compare_reals(a, b);
}

/* The median of the other workers' means. */
static double mean_of_peers(Window *window, Measure measure, int rank)
{
    const ChartTerms *terms = chart_terms(window->chart);
    if (!terms->in_step) {
        return NAN;
    }
    const double *means = means_of(window, measure);
    if (!window->sorted[measure]) {
        window->sorted[measure] = g_memdup2(means, terms->workers * sizeof *means);
        qsort(window->sorted[measure], terms->workers, sizeof *means, by_value);
    }
    const double *sorted = window->sorted[measure];
    int middle = (terms->workers - 1) / 2;
    return isnan(sorted[terms->workers - 1]) ? NAN
                                             : sorted[middle + (means[rank] <= sorted[middle])];
}

static double measure_for(const Term *term, Window *window, int rank)
{
    return !term->has_measure ? 0
           : term->of_peers   ? mean_of_peers(window, term->measure, rank)
                              : means_of(window, term->measure)[rank];
}

bool condition_holds(const Condition *condition, Window *window, int rank)
{
    const Term *left = &condition->left, *right = &condition->right;
    double a = measure_for(left, window, rank) * left->factor + left->addend;
    double b = measure_for(right, window, rank) * right->factor + right->addend;
    return condition->relation == '<' ? a < b : condition->relation == '>' ? a > b : a == b;
}

void condition_describe(const Condition *condition, Window *window, int rank, GString *text)
{
    const Term *terms[] = {&condition->left, &condition->right};
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        if (terms[i]->has_measure) {
            double value = measure_for(terms[i], window, rank);
            g_string_append_printf(text, "%s%s%s=", text->len ? ", " : "",
                                   terms[i]->of_peers ? PEERS : "",
                                   measure_name(terms[i]->measure));
            g_string_append_printf(text, value < 100 ? "%.3g" : "%.0f", value);
        }
    }
}

void window_clear(Window *window)
{
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        g_free(window->means[measure]);
        g_free(window->sorted[measure]);
    }
}
