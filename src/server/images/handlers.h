/* The routes for images, their repositories and their quotas. */
#pragma once

#include "server/api/call.h"

Handler list_images, get_image, import_image, download_image, remove_image;
Handler list_repositories, get_repository, change_repository, remove_repository;
Handler list_image_quotas, set_image_quota;

/* Answers with a folder from intake_scratch() as an archive, and takes it over. */
bool call_reply_scratch(Call *call, char *scratch, const char *file_name, GError **error);
