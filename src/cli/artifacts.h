/* What the commands of models and templates have in common. */
#pragma once

#include "cli/resource.h"

/* For verbs with a Resource. */
CommandHandler artifact_remove;

/* The path of the version, if the operand names one, and else of the whole. */
char *artifact_address(const Cli *cli, const char *operand);

/* clang-format off */
#define ARTIFACT_SHARE_FLAGS                                                                       \
    SHARE_PARTY_FLAGS,                                                                             \
    {"access", "none|use|write", "By default use; write also adds versions; none ends the share",  \
     .key = "access"}

#define ARTIFACT_SETTING_FLAGS                                                                     \
    {"description", "TEXT", "What it is for, in all its versions", .key = "description"},          \
    {"owner", "USER", "Give it away; for administrators", .key = "owner"}

#define ARTIFACT_COLUMNS                                                                           \
    {"name", "name"}, {"description", "description"}, {"owner", "owner"},                          \
    {"your access", "access"}, {"everybody's", "public"},                                          \
    {"shared with", "shares", cell_share_list}
/* clang-format on */

/* An object, as "lr=0.1, depth=4". */
CellWriter cell_pairs;

/* Whether an operand says which version it means. */
bool names_version(const char *operand);
