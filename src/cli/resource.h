/* The verbs that most nouns share. A command names its Resource and one of these handlers. */
#pragma once

#include "cli/api.h"
#include "cli/table.h"

struct Resource {
    const char *noun;
    const char *path; /* Of the collection, such as "/users". */
    const Column *columns;
    const Column *details; /* For `show`; the columns by default. */
};

/* Flags that have a key become query parameters. */
CommandHandler resource_list;
CommandHandler resource_show;
CommandHandler resource_remove;

/* What a Command for each of those three starts with. */
#define LS_VERB(of)                                                                                \
    .name = "ls", .synonyms = "list", .flags = FLAGS(JSON_FLAG), .run = resource_list,             \
    .resource = &(of)
#define SHOW_VERB(of)                                                                              \
    .name = "show", .synonyms = "get describe inspect", .flags = FLAGS(JSON_FLAG),                 \
    .run = resource_show, .resource = &(of)
#define RM_VERB(of)                                                                                \
    .name = "rm", .synonyms = "remove delete revoke", .run = resource_remove, .resource = &(of)

/* The collection's path, with the flags that have a key as its query. */
char *resource_query(const Cli *cli);

/* A report may be asked about names that are gone, so a mistyped one only makes it empty. */
void resource_doubt_names(const Cli *cli, const json_t *report);

/* As resource_list(), for a command that makes the path itself. */
bool resource_list_at(Cli *cli, const char *path, GError **error);

/* As a table, or under --json as they are. `whole` is as for table_print(). */
void resource_print_rows(const Cli *cli, const Column *columns, const json_t *rows, bool whole);

/* One member, as `show` prints it. */
void resource_print(const Cli *cli, const json_t *item);

/* clang-format off */
#define UNSET_FLAG {"unset", "FLAG", "Put what that flag sets back to its default", 0, true}
/* clang-format on */

/* The flags that have a key, and null for each that UNSET_FLAG names. */
json_t *resource_read_changes(const Arguments *arguments, GError **error);

/* Adds only those nulls to a body that has the rest. Fails if it is then empty. */
bool resource_add_unset(const Arguments *arguments, json_t *body, GError **error);

/* For the one set of rules at `path`: sends those changes, if there are any, and prints it.
 * `defaults` has the words for what is null. */
bool resource_show_or_set_policy(Cli *cli, const char *path, const Column *columns,
                                 const json_t *defaults, GError **error);

/* These send the flags that have a key. */
CommandHandler resource_create;
CommandHandler resource_change;

/* The same two, for a command that adds to the body. */
bool resource_create_from(Cli *cli, json_t *body, GError **error);
bool resource_change_from(Cli *cli, const json_t *body, GError **error);

/* Sends --access with one of --user, --group and --public, and passes on any warnings. */
CommandHandler resource_share;

/* clang-format off */
#define SHARE_PARTY_FLAGS                                                                          \
    {"user", "USER", "With this user", .key = "user"},                                             \
    {"group", "GROUP", "With this group's members", .key = "group"},                               \
    {"public", NULL, "With everybody", .key = "public"}
/* clang-format on */

/* Acts on every operand. A failure is printed and makes the exit code 1, and the rest go on. */
typedef bool OperandHandler(Cli *cli, const char *operand, void *data, GError **error);
bool for_each_operand(Cli *cli, OperandHandler *handle, void *data, GError **error);
