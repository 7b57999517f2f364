/* The recognizer reads a piece of text at a fixed height and at any width. For each step from left
 * to right it scores every class: the blank, the dictionary's symbols and, last, the space. */
#include "ocr.h"

#include <inttypes.h>
#include <math.h>

enum { BLANK = 0 };

static int64_t best_class(const float *scores, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (scores[i] > scores[best])
            best = i;
    return best;
}

/* CTC decoding: a symbol spans several steps, and a blank parts two that are the same. */
static void print_symbols(const float *scores, int64_t steps, int64_t classes,
                          const dictionary *words)
{
    int64_t previous = BLANK;

    for (int64_t step = 0; step < steps; step++) {
        const int64_t best = best_class(scores + step * classes, classes);
        if (best != BLANK && best != previous)
            fputs(best <= words->count ? words->symbols[best - 1] : " ", stdout);
        previous = best;
    }
}

bool print_text(const recognizer *reader, const picture *image, box area)
{
    const float aspect = (area.right - area.left) / (area.bottom - area.top);
    const view piece = {
        .area = area,
        .width = (int)ceilf((float)reader->height * fminf(fmaxf(aspect, 0.5F), 256)),
        .height = reader->height,
        .mean = {0.5F, 0.5F, 0.5F},
        .std = {0.5F, 0.5F, 0.5F},
    };
    oar_tensor output; /* 1 x steps x classes */

    if (!run_network(reader->network, image, &piece, 3, &output))
        return false;

    const int64_t classes = output.shape.dims[2], symbols = reader->words.count;
    if (classes != symbols + 1 && classes != symbols + 2)
        return fail("the recognizer has %" PRId64 " classes, so a dictionary of %" PRId64
                    " lines is not its own",
                    classes, symbols);
    print_symbols(output.data, output.shape.dims[1], classes, &reader->words);
    return true;
}
