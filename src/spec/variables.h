/* Environment variables as users and administrators give them. */
#pragma once

#include "base/fields.h"

/* Whether somebody may set this variable: it is well formed, and not one of Berth's own. */
bool variable_check_name(const char *name, GError **error);

/* Reads {NAME: value} or ["NAME=value"], and adds it to the json_t object in the slot. */
FieldReader field_variables;
