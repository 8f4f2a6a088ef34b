#include "cli/arguments.h"

#include "base/units.h"

#include <string.h>

Arguments *arguments_new(const Command *root)
{
    Arguments *arguments = g_new0(Arguments, 1);
    arguments->command = root;
    arguments->title = g_strdup(root->name);
    arguments->flags = g_array_new(false, false, sizeof(GivenFlag));
    arguments->operands = g_ptr_array_new();
    return arguments;
}

static bool is_number(const char *placeholder)
{
    return g_strcmp0(placeholder, "N") == 0;
}

static bool check_value(const char *placeholder, const char *value, GError **error)
{
    if (is_number(placeholder)) {
        return g_ascii_string_to_unsigned(value, 10, 0, G_MAXUINT32, NULL, NULL) ||
               fail_usage(error, "\"%s\" is not a whole number from 0 to %u", value, G_MAXUINT32);
    }
    if (g_str_equal(placeholder, "DURATION")) {
        g_autoptr(GError) problem = NULL;
        return duration_parse(value, &(int64_t){0}, &problem) ||
               fail_usage(error, "%s", problem->message);
    }
    if (!*value) {
        return fail_usage(error, "%s cannot be empty", placeholder);
    }
    g_auto(GStrv) choices = g_strsplit(placeholder, "|", -1);
    if (!choices[1] || g_strv_contains((const char *const *)choices, value)) {
        return true;
    }
    g_autofree char *listed = g_strjoinv(", ", choices);
    return fail_usage(error, "\"%s\" is not one of %s", value, listed);
}

/* `attached` is a value in the flag's own word. Otherwise one is taken from the next. */
static bool take_flag(Arguments *arguments, const Flag *flag, const char *attached,
                      char *const **word, GError **error)
{
    GivenFlag given = {flag, attached ? attached : ""};
    if (!flag->placeholder && attached) {
        return fail_usage(error, "--%s takes no value", flag->name);
    }
    if (flag->placeholder && !attached) {
        const char *next = (*word)[1];
        if (!next || g_str_has_prefix(next, "--")) {
            arguments->awaiting = next ? NULL : flag;
            return fail_usage(error, "--%s needs a value: --%s %s", flag->name, flag->name,
                              flag->placeholder);
        }
        given.value = *++*word;
    }
    if (flag->placeholder && !check_value(flag->placeholder, given.value, error)) {
        g_prefix_error(error, "--%s: ", flag->name);
        return false;
    }
    g_array_append_val(arguments->flags, given);
    return true;
}

static bool fail_unknown_flag(const Arguments *arguments, const char *dashes, const char *name,
                              GError **error)
{
    for (const Referral *each = arguments->command->referrals; each && each->flag; each++) {
        if (g_str_equal(each->flag, name)) {
            return fail_usage(error, "unknown flag %s%s; %s", dashes, name, each->advice);
        }
    }
    const char *meant = command_suggest_flag(arguments->command, name);
    return meant ? fail_usage(error, "unknown flag %s%s; did you mean --%s?", dashes, name, meant)
                 : fail_usage(error, "unknown flag %s%s", dashes, name);
}

static bool take_long_flag(Arguments *arguments, char *const **word, GError **error)
{
    const char *text = **word + 2;
    const char *equals = strchr(text, '=');
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    const Flag *flag = command_find_flag(arguments->command, name);
    return flag ? take_flag(arguments, flag, equals ? equals + 1 : NULL, word, error)
                : fail_unknown_flag(arguments, "--", name, error);
}

static bool take_short_flags(Arguments *arguments, char *const **word, GError **error)
{
    const char *letters = **word + 1;
    /* "-name x" would otherwise be -n with the value "ame". */
    if (command_find_flag(arguments->command, letters)) {
        return fail_unknown_flag(arguments, "-", letters, error);
    }
    for (const char *letter = letters; *letter; letter++) {
        const Flag *flag = command_find_letter(arguments->command, *letter);
        if (!flag) {
            return fail_unknown_flag(arguments, "-", letters, error);
        }
        if (flag->placeholder) {
            return take_flag(arguments, flag, letter[1] ? letter + 1 : NULL, word, error);
        }
        take_flag(arguments, flag, NULL, word, NULL);
    }
    return true;
}

static bool take_verb(Arguments *arguments, const char *word, GError **error)
{
    const Command *verb = command_find_verb(arguments->command, word);
    if (!verb) {
        const char *meant = command_suggest_verb(arguments->command, word);
        return meant ? fail_usage(error, "unknown command \"%s\"; did you mean \"%s %s\"?", word,
                                  arguments->title, meant)
                     : fail_usage(error, "unknown command \"%s\"", word);
    }
    g_autofree char *parent = arguments->title;
    arguments->title = g_strconcat(parent, " ", verb->name, NULL);
    arguments->command = verb;
    return true;
}

static bool take_operand(Arguments *arguments, char *const *word, GError **error)
{
    g_autofree char *placeholder = command_operand(arguments->command, arguments->operands->len);
    if (placeholder) {
        g_ptr_array_add(arguments->operands, *word);
        return check_value(placeholder, *word, error);
    }
    /* The word is not repeated, since it may be a password or a secret's value. */
    if (!command_takes_program(arguments->command)) {
        return fail_usage(error, "too many arguments");
    }
    arguments->program = word;
    return true;
}

bool arguments_read(Arguments *arguments, char *const *words, GError **error)
{
    bool flags_ended = false;
    for (char *const *word = words; *word && !arguments->program; word++) {
        bool taken = true;
        if (flags_ended || **word != '-' || !(*word)[1]) {
            taken = arguments->command->verbs ? take_verb(arguments, *word, error)
                                              : take_operand(arguments, word, error);
        } else if (g_str_equal(*word, "--")) {
            flags_ended = true;
        } else if (g_str_equal(*word, "--help") || g_str_equal(*word, "-h")) {
            arguments->wants_help = true;
        } else {
            taken =
                ((*word)[1] == '-' ? take_long_flag : take_short_flags)(arguments, &word, error);
        }
        if (!taken) {
            return false;
        }
        if (arguments->command->own_options) {
            arguments->program = word + 1;
        }
    }
    return true;
}

bool arguments_check(const Arguments *arguments, GError **error)
{
    if (arguments->operands->len >= command_operands_needed(arguments->command)) {
        return true;
    }
    g_autofree char *missing = command_operand(arguments->command, arguments->operands->len);
    return fail_usage(error, "%s is missing", missing);
}

const char *arguments_value(const Arguments *arguments, const char *flag)
{
    for (guint i = arguments->flags->len; i > 0; i--) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i - 1);
        if (g_str_equal(given->flag->name, flag)) {
            return given->value;
        }
    }
    return NULL;
}

bool arguments_have(const Arguments *arguments, const char *flag)
{
    return arguments_value(arguments, flag) != NULL;
}

int64_t arguments_number(const Arguments *arguments, const char *flag, int64_t fallback)
{
    const char *value = arguments_value(arguments, flag);
    return value ? g_ascii_strtoll(value, NULL, 10) : fallback;
}

const char *arguments_operand(const Arguments *arguments, guint index)
{
    return index < arguments->operands->len ? arguments->operands->pdata[index] : NULL;
}

bool arguments_exclude(const Arguments *arguments, const char *one, const char *other,
                       GError **error)
{
    return !arguments_have(arguments, one) || !arguments_have(arguments, other) ||
           fail_usage(error, "give either --%s or --%s, not both", one, other);
}

json_t *arguments_to_json(const Arguments *arguments)
{
    json_t *object = json_object();
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        const Flag *flag = given->flag;
        if (!flag->key) {
            continue;
        }
        json_t *value = !flag->placeholder ? json_boolean(!g_str_has_prefix(flag->name, "no-"))
                        : is_number(flag->placeholder)
                            ? json_integer(g_ascii_strtoll(given->value, NULL, 10))
                            : json_text(given->value);
        json_t *list = flag->repeats ? json_object_get(object, flag->key) : NULL;
        if (list) {
            json_array_append_new(list, value);
        } else {
            json_object_set_new(object, flag->key, flag->repeats ? json_pack("[o]", value) : value);
        }
    }
    return object;
}

void arguments_free(Arguments *arguments)
{
    g_free(arguments->title);
    g_array_unref(arguments->flags);
    g_ptr_array_unref(arguments->operands);
    g_free(arguments);
}
