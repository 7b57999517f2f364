/* The detector gives each pixel's probability of lying in the core of a piece of text. Each
 * connected patch of likely pixels is one piece, and growing its box undoes the shrinking that the
 * model was trained with. The numbers are PP-OCR's defaults. */
#include "ocr.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 960, SIDE_STEP = 32, SMALLEST_PATCH_SIDE = 3 };

#define PIXEL_THRESHOLD 0.3F
#define PATCH_THRESHOLD 0.6F
#define GROWTH 1.5F

typedef struct text_map {
    const float *scores;
    int width, height;
    bool *is_taken;
    int *waiting; /* pixels of the current patch whose neighbours are still to be seen */
    size_t waiting_count;
} text_map;

typedef struct patch {
    box bounds;
    float mean_score;
} patch;

/* ---- Patches ---- */

static bool take_pixel(text_map *map, int x, int y)
{
    const int pixel = y * map->width + x;

    if (x < 0 || x >= map->width || y < 0 || y >= map->height || map->is_taken[pixel] ||
        !(map->scores[pixel] > PIXEL_THRESHOLD))
        return false;
    map->is_taken[pixel] = true;
    map->waiting[map->waiting_count++] = pixel;
    return true;
}

/* Spreads from the pixel that was just taken. */
static patch take_patch(text_map *map)
{
    box bounds = {INFINITY, INFINITY, 0, 0};
    double total = 0;
    int count = 0;

    for (; map->waiting_count; count++) {
        const int pixel = map->waiting[--map->waiting_count];
        const int x = pixel % map->width, y = pixel / map->width;

        bounds = (box){fminf(bounds.left, (float)x), fminf(bounds.top, (float)y),
                       fmaxf(bounds.right, (float)x + 1), fmaxf(bounds.bottom, (float)y + 1)};
        total += map->scores[pixel];
        for (int neighbour = 0; neighbour < 9; neighbour++)
            take_pixel(map, x + neighbour % 3 - 1, y + neighbour / 3 - 1);
    }
    return (patch){bounds, (float)(total / count)};
}

static bool is_text(patch found)
{
    const box bounds = found.bounds;
    return found.mean_score >= PATCH_THRESHOLD &&
           fminf(bounds.right - bounds.left, bounds.bottom - bounds.top) >= SMALLEST_PATCH_SIDE;
}

/* Grows a patch's box by its area over its perimeter, and moves it from the map to the picture. */
static box text_area(box core, const text_map *map, const picture *image)
{
    const float width = core.right - core.left, height = core.bottom - core.top;
    const float margin = GROWTH * width * height / (2 * (width + height));
    const float across = (float)image->width / (float)map->width;
    const float down = (float)image->height / (float)map->height;

    return (box){fmaxf(core.left - margin, 0) * across, fmaxf(core.top - margin, 0) * down,
                 fminf(core.right + margin, (float)map->width) * across,
                 fminf(core.bottom + margin, (float)map->height) * down};
}

static bool find_boxes(text_map *map, const picture *image, text_box **boxes, size_t *count)
{
    for (int pixel = 0; pixel < map->width * map->height; pixel++) {
        if (!take_pixel(map, pixel % map->width, pixel / map->width))
            continue;
        const patch found = take_patch(map);
        if (!is_text(found))
            continue;

        text_box *more = reallocarray(*boxes, *count + 1, sizeof *more);
        if (!more)
            return fail("out of memory");
        more[(*count)++] = (text_box){.area = text_area(found.bounds, map, image)};
        *boxes = more;
    }
    return true;
}

/* ---- Reading order ---- */

static int compare_places(const void *first, const void *second)
{
    const text_box *a = first, *b = second;

    if (a->line != b->line)
        return a->line - b->line;
    return (a->area.left > b->area.left) - (a->area.left < b->area.left);
}

/* The boxes come from the top down. One joins a line if its middle is above the bottom of the
 * line's first box. */
static void sort_into_lines(text_box *boxes, size_t count)
{
    const text_box *first = boxes;

    for (text_box *next = boxes + 1; next < boxes + count; next++) {
        next->line = first->line;
        if ((next->area.top + next->area.bottom) / 2 > first->area.bottom) {
            next->line++;
            first = next;
        }
    }
    qsort(boxes, count, sizeof *boxes, compare_places);
}

/* ---- The detector ---- */

static int input_side(int side, const picture *image)
{
    const double scale = fmin(1, LONGEST_SIDE / fmax(image->width, image->height));
    return SIDE_STEP * (int)fmax(1, round(side * scale / SIDE_STEP));
}

bool detect_text(oar_predictor *detector, const picture *image, text_box **boxes, size_t *count)
{
    const view whole = {
        .area = {0, 0, (float)image->width, (float)image->height},
        .width = input_side(image->width, image),
        .height = input_side(image->height, image),
        .mean = {0.485F, 0.456F, 0.406F},
        .std = {0.229F, 0.224F, 0.225F},
    };
    oar_tensor output; /* 1 x 1 x height x width */

    if (!run_network(detector, image, &whole, 4, &output))
        return false;

    text_map map = {
        .scores = output.data,
        .width = (int)output.shape.dims[3],
        .height = (int)output.shape.dims[2],
        .is_taken = calloc(oar_shape_count(&output.shape), sizeof *map.is_taken),
        .waiting = calloc(oar_shape_count(&output.shape), sizeof *map.waiting),
    };
    const bool done =
        map.is_taken && map.waiting ? find_boxes(&map, image, boxes, count) : fail("out of memory");
    if (done && *count)
        sort_into_lines(*boxes, *count);
    free(map.is_taken);
    free(map.waiting);
    return done;
}
