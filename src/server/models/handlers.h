/* The routes of models. A version's {name} is NAME, NAME:VERSION or NAME:ALIAS. */
#pragma once

#include "server/api/call.h"

Handler list_models, get_model, change_model, share_model, remove_model;
Handler register_model, upload_model;
Handler get_model_version, change_model_version, remove_model_version, download_model_version;

/* The call's model, as the schema Model. */
json_t *call_describe_model(const Call *call, GError **error);

/* As the schema ModelVersion. */
bool call_reply_model_version(Call *call, int status, const char *reference, GError **error);
