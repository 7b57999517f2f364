#include "ocr.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <turbojpeg.h>

enum { MAX_PIXELS = 1 << 27 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Puts a zero byte after the contents, which the caller frees. */
static bool read_file(const char *path, char **contents, size_t *size)
{
    FILE *file = fopen(path, "rb");
    struct stat info;
    bool done =
        file && fstat(fileno(file), &info) == 0 && (*contents = calloc(info.st_size + 1, 1));

    if (done) {
        *size = fread(*contents, 1, info.st_size, file);
        done = !ferror(file);
    }
    done = done || fail("cannot read '%s': %s", path, strerror(errno));
    if (file)
        fclose(file);
    return done;
}

static bool decode_jpeg(tjhandle decoder, const char *path, const uint8_t *bytes, size_t size,
                        picture *image)
{
    int subsampling, colours;

    if (tjDecompressHeader3(decoder, bytes, size, &image->width, &image->height, &subsampling,
                            &colours))
        return fail("'%s' is not a JPEG picture: %s", path, tjGetErrorStr2(decoder));

    const int64_t count = (int64_t)image->width * image->height;
    if (count < 1 || count > MAX_PIXELS)
        return fail("'%s' must have 1 to %d pixels", path, MAX_PIXELS);
    image->pixels = calloc(count, 3);
    if (!image->pixels)
        return fail("out of memory");
    return tjDecompress2(decoder, bytes, size, image->pixels, 0, 0, 0, TJPF_BGR,
                         TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) == 0 ||
           fail("cannot decode '%s': %s", path, tjGetErrorStr2(decoder));
}

bool read_jpeg(const char *path, picture *image)
{
    tjhandle decoder = tjInitDecompress();
    char *bytes = NULL;
    size_t size = 0;

    if (!decoder)
        return fail("%s", tjGetErrorStr2(NULL));

    const bool done = read_file(path, &bytes, &size) &&
                      decode_jpeg(decoder, path, (const uint8_t *)bytes, size, image);
    free(bytes);
    tjDestroy(decoder);
    return done;
}

/* One symbol to a line. */
bool read_dictionary(const char *path, dictionary *words)
{
    size_t size = 0;

    if (!read_file(path, &words->contents, &size))
        return false;
    words->symbols = calloc(size + 1, sizeof *words->symbols);
    if (!words->symbols)
        return fail("out of memory");

    char *rest = words->contents;
    if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        rest += strlen(BYTE_ORDER_MARK);
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = 0;
        words->symbols[words->count++] = line;
    }
    return true;
}
