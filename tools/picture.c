/* Samples are taken as they are stored, as training code takes them: no gamma or colour profile
 * applies. */
#include "picture.h"

#include "exif.h"
#include "tensor.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

#define PNG_SIGNATURE "\x89PNG"
#define JPEG_SIGNATURE "\xff\xd8\xff"

enum { MAX_PIXELS = 1 << 27 };

/* Rows of red, green, blue and perhaps alpha samples, each of one byte or of two with the high one
 * first. The sizes are those of the stored picture. */
typedef struct picture {
    int64_t width, height;
    int sample_bytes, pixel_bytes;
    uint8_t *samples;
    orientation turn;
} picture;

bool is_picture(const file_contents *file)
{
    return starts_with(file, PNG_SIGNATURE) || starts_with(file, JPEG_SIGNATURE);
}

/* ---- Decoding ---- */

static bool allocate_picture(picture *image, const char *path, int width, int height,
                             int sample_bytes, bool has_alpha)
{
    *image = (picture){.width = width, .height = height, .sample_bytes = sample_bytes};
    image->pixel_bytes = (3 + has_alpha) * sample_bytes;
    if (width < 1 || height < 1)
        return fail("'%s' holds no picture", path);
    if (image->width * image->height > MAX_PIXELS)
        return fail("'%s' is %d by %d, which is past the limit of %d pixels", path, width, height,
                    MAX_PIXELS);
    image->samples = allocate(image->width * image->height, image->pixel_bytes);
    return image->samples != NULL;
}

static void take_png_bytes(png_structp png, png_bytep bytes, size_t size)
{
    file_contents *rest = png_get_io_ptr(png);

    if (size > rest->size)
        png_error(png, "it is cut short");
    memcpy(bytes, rest->data, size);
    rest->data += size;
    rest->size -= size;
}

static void stop_png(png_structp png, png_const_charp message)
{
    const file_contents *file = png_get_error_ptr(png);
    report_failure("cannot decode the PNG picture '%s': %s", file->path, message);
    png_longjmp(png, 1);
}

/* libpng warns about chunks that have no part in the pixels. */
static void ignore_png_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

/* A model takes no alpha, and the colour under a transparent pixel is often black or garbage. */
static bool check_opaque(const picture *image, const char *path)
{
    for (int64_t i = 0; i < image->width * image->height; i++)
        for (int byte = 3 * image->sample_bytes; byte < image->pixel_bytes; byte++)
            if (image->samples[i * image->pixel_bytes + byte] != UINT8_MAX)
                return fail("'%s' has transparent pixels, whose colour is unknown; flatten it onto "
                            "the background that the model expects",
                            path);
    return true;
}

static bool read_png_orientation(png_structp png, png_infop info, orientation *turn)
{
    png_uint_32 size = 0;
    png_bytep exif = NULL;

    return !png_get_eXIf_1(png, info, &size, &exif) || png_orientation(exif, size, turn);
}

static bool read_png_rows(png_structp png, png_infop info, const char *path, picture *image)
{
    if (setjmp(png_jmpbuf(png)))
        return false;

    png_read_info(png, info);
    if (!allocate_picture(image, path, (int)png_get_image_width(png, info),
                          (int)png_get_image_height(png, info),
                          png_get_bit_depth(png, info) == 16 ? 2 : 1, true))
        return false;

    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, image->samples + y * image->width * image->pixel_bytes, NULL);
    png_read_end(png, info);
    return read_png_orientation(png, info, &image->turn) && check_opaque(image, path);
}

static bool decode_png(const file_contents *file, picture *image)
{
    file_contents rest = *file;
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &rest, stop_png, ignore_png_warning);
    png_infop info = png_create_info_struct(png);

    png_set_read_fn(png, &rest, take_png_bytes);
    const bool done = info ? read_png_rows(png, info, file->path, image) : fail("out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    return done;
}

static bool jpeg_failure(tjhandle decoder, const char *path)
{
    return fail("cannot decode the JPEG picture '%s': %s", path, tjGetErrorStr2(decoder));
}

static bool read_jpeg_rows(tjhandle decoder, const file_contents *file, picture *image)
{
    /* A file that is cut short gets only a warning from the decoder. */
    const int flags = TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS;
    const uint8_t *bytes = (const uint8_t *)file->data;
    int width = 0, height = 0, subsampling, colours = TJCS_RGB;

    if (tjDecompressHeader3(decoder, bytes, file->size, &width, &height, &subsampling, &colours))
        return jpeg_failure(decoder, file->path);
    if (colours == TJCS_CMYK || colours == TJCS_YCCK)
        return fail("'%s' has the CMYK colours of print; save it as RGB", file->path);
    if (!allocate_picture(image, file->path, width, height, 1, false) ||
        !jpeg_orientation(bytes, file->size, &image->turn))
        return false;
    if (tjDecompress2(decoder, bytes, file->size, image->samples, 0, 0, 0, TJPF_RGB, flags))
        return jpeg_failure(decoder, file->path);
    return true;
}

static bool decode_jpeg(const file_contents *file, picture *image)
{
    tjhandle decoder = tjInitDecompress();
    if (!decoder)
        return jpeg_failure(NULL, file->path);

    const bool done = read_jpeg_rows(decoder, file, image);
    tjDestroy(decoder);
    return done;
}

/* ---- The upright picture ---- */

static int64_t upright_width(const picture *image)
{
    return image->turn.swaps_axes ? image->height : image->width;
}

static int64_t upright_height(const picture *image)
{
    return image->turn.swaps_axes ? image->width : image->height;
}

/* From 0 to 255, the scale on which a tie between two bytes is exact. */
static double sample(const picture *image, int64_t y, int64_t x, int64_t colour)
{
    const orientation turn = image->turn;
    const int64_t down = turn.swaps_axes ? x : y, across = turn.swaps_axes ? y : x;
    const int64_t row = turn.mirrors_y ? image->height - 1 - down : down;
    const int64_t column = turn.mirrors_x ? image->width - 1 - across : across;
    const uint8_t *at = image->samples + (row * image->width + column) * image->pixel_bytes +
                        colour * image->sample_bytes;

    return image->sample_bytes == 1 ? at[0] : (at[0] << 8 | at[1]) / 257.0;
}

/* ---- Resizing: bilinear between pixel centres, without antialiasing ---- */

/* The two pixels on one axis that an output position mixes. */
typedef struct taps {
    int64_t first, second;
    double fraction;
} taps;

static taps taps_at(int64_t position, int64_t output_size, int64_t size)
{
    const double centre = ((double)position + 0.5) * (double)size / (double)output_size - 0.5;
    const double source = fmin(fmax(centre, 0), (double)(size - 1));
    const int64_t first = (int64_t)source;
    return (taps){first, first + 1 < size ? first + 1 : first, source - (double)first};
}

static double mix(double first, double second, double fraction)
{
    return first + (second - first) * fraction;
}

static double sample_row(const picture *image, int64_t y, taps x, int colour)
{
    return mix(sample(image, y, x.first, colour), sample(image, y, x.second, colour), x.fraction);
}

static double interpolate(const picture *image, taps y, taps x, int colour)
{
    return mix(sample_row(image, y.first, x, colour), sample_row(image, y.second, x, colour),
               y.fraction);
}

/* ---- The tensor ---- */

/* Which axes of the tensor hold what. Any before them are the batch. */
typedef struct picture_axes {
    int32_t channel, row, column;
} picture_axes;

static bool is_channel_count(int64_t count)
{
    return count == 1 || count == 3;
}

static bool choose_shape(const picture *image, const char *path, oar_shape *shape,
                         picture_axes *axes)
{
    if (shape->rank < 0)
        *shape = (oar_shape){4, {-1, -1, -1, -1}};

    const int32_t first = shape->rank - 3;
    int64_t *dims = shape->dims;
    if (first >= 0 && !is_channel_count(dims[first]) && is_channel_count(dims[first + 2]))
        *axes = (picture_axes){.row = first, .column = first + 1, .channel = first + 2};
    else if (first >= 0 && (is_channel_count(dims[first]) || dims[first] < 0))
        *axes = (picture_axes){.channel = first, .row = first + 1, .column = first + 2};
    else
        return fail("'%s' is a picture, but the input's shape, %s, is not that of a picture with "
                    "1 or 3 channels",
                    path, shape_text(shape).text);

    int64_t own[OAR_MAX_RANK] = {0};
    own[axes->channel] = 3;
    own[axes->row] = upright_height(image);
    own[axes->column] = upright_width(image);
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (dims[axis] < 0)
            dims[axis] = axis < first ? 1 : own[axis];
    return true;
}

static bool takes_bytes(oar_dtype dtype)
{
    return dtype == OAR_UINT8 || dtype == OAR_INT32 || dtype == OAR_INT64;
}

static bool check_type(const char *path, oar_dtype dtype, const picture_options *options)
{
    if (dtype == OAR_INT8)
        return fail("'%s' is a picture, but the input is int8, whose scale and zero point are "
                    "unknown; give its values as a .npy file",
                    path);
    if (takes_bytes(dtype) && (options->mean.count || options->deviation.count))
        return fail("the input for '%s' is %s and takes the picture's bytes, 0 to 255; leave out "
                    "--mean and --std, which are for floats",
                    path, oar_dtype_name(dtype));
    return true;
}

static double channel_value(const channel_values *given, int channel, double otherwise)
{
    return given->count ? given->values[channel % given->count] : otherwise;
}

static double normalized(double value, int channel, const picture_options *options)
{
    return (value / UINT8_MAX - channel_value(&options->mean, channel, 0)) /
           channel_value(&options->deviation, channel, 1);
}

static double channel_sample(const picture *image, taps y, taps x, int channel, int64_t channels,
                             bool is_bgr)
{
    static const double luma_weights[] = {0.299, 0.587, 0.114}; /* ITU-R BT.601 */
    double value = 0;

    if (channels == 3)
        value = interpolate(image, y, x, is_bgr ? 2 - channel : channel);
    else
        for (int colour = 0; colour < 3; colour++)
            value += luma_weights[colour] * interpolate(image, y, x, colour);
    return value;
}

static bool fill_tensor(const picture *image, const char *path, picture_axes axes, oar_dtype dtype,
                        const picture_options *options, oar_tensor *tensor)
{
    const oar_shape *shape = &tensor->shape;
    const int64_t channels = shape->dims[axes.channel];
    const int64_t height = shape->dims[axes.row], width = shape->dims[axes.column];

    if (options->mean.count > channels || options->deviation.count > channels)
        return fail("the input has one channel, so --mean and --std take one number each");
    float *data = allocate_tensor(tensor, path);
    if (!data)
        return false;

    const int64_t channel_step = oar_shape_product(shape, axes.channel + 1, shape->rank);
    const int64_t pixel_step = oar_shape_product(shape, axes.column + 1, shape->rank);
    const int64_t count = oar_shape_count(shape);
    for (int64_t row = 0; count > 0 && row < height; row++) {
        const taps y = taps_at(row, height, upright_height(image));
        for (int64_t column = 0; column < width; column++) {
            const taps x = taps_at(column, width, upright_width(image));
            float *pixel = data + (row * width + column) * pixel_step;
            for (int channel = 0; channel < channels; channel++) {
                const double value =
                    channel_sample(image, y, x, channel, channels, options->is_bgr);
                pixel[channel * channel_step] =
                    (float)(takes_bytes(dtype) ? round(value)
                                               : normalized(value, channel, options));
            }
        }
    }

    /* A batch repeats the picture. */
    const int64_t size = channels * height * width;
    for (int64_t at = size; at < count; at += size)
        memcpy(data + at, data, size * sizeof *data);
    return true;
}

bool read_picture(const file_contents *file, oar_dtype dtype, const oar_shape *wanted,
                  const picture_options *options, oar_tensor *tensor)
{
    picture image = {0};
    picture_axes axes;

    *tensor = (oar_tensor){.dtype = OAR_FLOAT32, .shape = *wanted};
    const bool done = check_type(file->path, dtype, options) &&
                      (starts_with(file, PNG_SIGNATURE) ? decode_png : decode_jpeg)(file, &image) &&
                      choose_shape(&image, file->path, &tensor->shape, &axes) &&
                      fill_tensor(&image, file->path, axes, dtype, options, tensor);
    free(image.samples);
    return done;
}
