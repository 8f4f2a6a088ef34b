#include "engine/local/image/image.h"

void image_free(Image *image)
{
    g_strfreev(image->layers);
    g_strfreev(image->env);
    g_strfreev(image->trees);
    g_strfreev(image->submounts);
    g_free(image);
}
