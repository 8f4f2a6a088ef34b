/* The routes for images, their repositories, quotas, imports and presets. */
#pragma once

#include "server/api/call.h"

Handler list_images, get_image, import_image, download_image, remove_image;
Handler list_repositories, get_repository, change_repository, remove_repository;
Handler list_image_quotas, set_image_quota;
Handler begin_image_import, list_image_imports, get_image_import, cancel_image_import;
Handler list_image_presets, get_image_preset, create_image_preset, change_image_preset;
Handler remove_image_preset, preload_image_preset, export_bundle, import_bundle;

/* Answers with a folder from intake_scratch() as an archive, and takes it over. */
bool call_reply_scratch(Call *call, char *scratch, const char *file_name, GError **error);
