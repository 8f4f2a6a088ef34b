#include "server/api/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    WITH_GZIP_WRAPPER = 16,
    MEMORY_LEVEL = 8,
};

/* RFC 9110, section 12.5.3. */
bool gzip_is_accepted(const char *accept_encoding)
{
    g_auto(GStrv) codings = g_strsplit(accept_encoding ?: "", ",", -1);
    for (char **coding = codings; *coding; coding++) {
        g_auto(GStrv) parts = g_strsplit_set(*coding, ";=", 3);
        if (*parts && g_ascii_strcasecmp(g_strstrip(parts[0]), "gzip") == 0) {
            return g_strv_length(parts) < 3 || g_ascii_strtod(parts[2], NULL) > 0;
        }
    }
    return false;
}

GBytes *gzip_compress(GBytes *plain)
{
    gsize size = 0;
    z_stream stream = {.next_in = g_bytes_get_data(plain, &size)};
    if (size > G_MAXINT ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        return NULL;
    }
    stream.avail_in = size;
    stream.avail_out = deflateBound(&stream, size);
    g_autofree Bytef *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    bool whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    return whole ? g_bytes_new_take(g_steal_pointer(&packed), stream.total_out) : NULL;
}
