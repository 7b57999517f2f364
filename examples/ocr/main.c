/* Prints the lines of level text in a JPEG picture, with PP-OCR's detector and recognizer. */
#include "ocr.h"

#include <stdlib.h>

enum { DETECTOR = 1, RECOGNIZER, DICTIONARY, PICTURE, HEIGHT };

/* PP-OCR has used 48 since version 3, and 32 before. */
enum { DEFAULT_HEIGHT = 48, MAX_HEIGHT = 256 };

static bool choose_height(const char *given, const oar_shape *declared, int *height)
{
    char *end = NULL;
    int64_t chosen = DEFAULT_HEIGHT;

    if (given)
        chosen = strtoll(given, &end, 10);
    else if (declared->rank == 4 && declared->dims[2] > 0)
        chosen = declared->dims[2];
    if (chosen < 1 || chosen > MAX_HEIGHT || (end && *end))
        return fail("the recognizer's height must be a number from 1 to %d", MAX_HEIGHT);
    *height = (int)chosen;
    return true;
}

static bool print_lines(oar_predictor *detector, const recognizer *reader, const picture *image)
{
    text_box *boxes = NULL;
    size_t count = 0;
    bool done = detect_text(detector, image, &boxes, &count);

    for (size_t i = 0; done && i < count; i++) {
        done = print_text(reader, image, boxes[i].area);
        if (done)
            putchar(i + 1 < count && boxes[i + 1].line == boxes[i].line ? ' ' : '\n');
    }
    free(boxes);
    return done && ((fflush(stdout) == 0 && !ferror(stdout)) || fail("cannot write the text"));
}

int main(int argc, char **argv)
{
    if (argc <= PICTURE || argc > HEIGHT + 1) {
        fputs("Usage: ocr DETECTOR RECOGNIZER DICTIONARY PICTURE.jpg [HEIGHT]\n", stderr);
        return 2;
    }

    picture image = {0};
    oar_runtime *runtime = NULL;
    oar_predictor *detector = NULL;
    recognizer reader = {0};
    oar_shape declared;

    const bool done =
        read_jpeg(argv[PICTURE], &image) && read_dictionary(argv[DICTIONARY], &reader.words) &&
        (oar_runtime_create(NULL, &runtime) == OAR_OK || fail("%s", oar_last_error())) &&
        open_network(runtime, argv[DETECTOR], &detector, NULL) &&
        open_network(runtime, argv[RECOGNIZER], &reader.network, &declared) &&
        choose_height(argv[HEIGHT], &declared, &reader.height) &&
        print_lines(detector, &reader, &image);

    oar_predictor_destroy(reader.network);
    oar_predictor_destroy(detector);
    oar_runtime_destroy(runtime);
    free(reader.words.symbols);
    free(reader.words.contents);
    free(image.pixels);
    return done ? 0 : 1;
}
