#include "cli/commands/all.h"
#include "cli/resource.h"

static const Resource groups = {
    "group",
    "/groups",
    COLUMNS({"name", "name"}, {"parent", "parent"}, {"weight", "weight"}, {"owners", "owners"},
            {"members", "members"}),
};

/* clang-format off */
#define GROUP_FLAGS \
    {"parent", "GROUP", "The group that it lies within", .key = "parent"}, \
    {"weight", "WEIGHT", "Its fair share against its siblings'; 1 by default", .key = "weight"}, \
    {"owner", "USER", "Make this user an owner", 0, true, "owners"}, \
    {"member", "USER", "Make this user a plain member", 0, true, "members"}
/* clang-format on */

static const Command create_verb = {
    .name = "create",
    .summary = "Add a group",
    .operands = "NAME",
    .description = "For administrators. From then on its owners manage who is in it.",
    .synonyms = "add new",
    .flags = FLAGS(GROUP_FLAGS),
    .examples = EXAMPLES({"A team of two", "berth group create vision --owner ada --member lin"}),
    .run = resource_create,
    .resource = &groups,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change who is in a group, or its place among groups",
    .operands = "GROUP",
    .description = "For the group's owners, and administrators. Only administrators set the parent "
                   "and the weight.",
    .synonyms = "update",
    .flags =
        FLAGS(GROUP_FLAGS, {"remove", "USER", "Take this user out", 0, true, "remove"}, UNSET_FLAG),
    .examples =
        EXAMPLES({"One joins, one leaves", "berth group set vision --member sam --remove lin"},
                 {"Twice the share of the lab's other teams",
                  "berth group set vision --parent lab --weight 2"}),
    .run = resource_change,
    .resource = &groups,
};

static const Command ls_verb = {
    LS_VERB(groups),
    .summary = "List groups",
    .examples = EXAMPLES({"Who can a job be shared with?", "berth group ls"}),
};

static const Command show_verb = {
    SHOW_VERB(groups),
    .summary = "Show a group",
    .operands = "GROUP",
    .examples = EXAMPLES({"Who is in it?", "berth group show vision"}),
};

static const Command rm_verb = {
    RM_VERB(groups),
    .summary = "Remove groups",
    .operands = "GROUP...",
    .description = "For administrators. Jobs that were shared with the group no longer are, and "
                   "its quota no longer holds back those that run or wait.",
    .examples = EXAMPLES({"Remove one", "berth group rm vision"}),
};

const Command group_command = {
    .name = "group",
    .summary = "Manage groups, which share jobs and quotas",
    .verbs = VERBS(&create_verb, &ls_verb, &show_verb, &set_verb, &rm_verb),
};
