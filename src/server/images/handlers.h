/* The routes for the images that users import. */
#pragma once

#include "server/api/call.h"

Handler list_images, get_image, import_image, remove_image;
