/* The parts of the text reader. A function that returns false has already said why. */
#ifndef OCR_H
#define OCR_H

#include <oarlock/oarlock.h>

#include <stdbool.h>
#include <stdio.h>

#define fail(...) (fputs("ocr: ", stderr), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), false)

/* ---- files.c ---- */

/* Rows of blue, green and red bytes, the order that PP-OCR's models are trained on. */
typedef struct picture {
    int width, height;
    uint8_t *pixels;
} picture;

/* The UTF-8 text of each class but the first, which is the blank. */
typedef struct dictionary {
    char *contents;
    const char **symbols;
    int64_t count;
} dictionary;

/* The caller frees the members, after a failure too. */
bool read_jpeg(const char *path, picture *image);
bool read_dictionary(const char *path, dictionary *words);

/* ---- network.c ---- */

/* An upright rectangle, measured between the pixels' edges. */
typedef struct box {
    float left, top, right, bottom;
} box;

/* What a model is shown: a part of a picture, resized, with each channel as (v - mean) / std. */
typedef struct view {
    box area;
    int width, height;
    float mean[3], std[3];
} view;

bool open_network(oar_runtime *runtime, const char *path, oar_predictor **network,
                  oar_shape *declared_input);

/* `output` is float32, of the given rank, and valid until the network next runs. */
bool run_network(oar_predictor *network, const picture *image, const view *part, int32_t rank,
                 oar_tensor *output);

/* ---- detect.c ---- */

typedef struct text_box {
    box area;
    int line; /* boxes side by side share one */
} text_box;

/* Finds the pieces of text, in reading order. The caller frees `*boxes`, after a failure too. */
bool detect_text(oar_predictor *detector, const picture *image, text_box **boxes, size_t *count);

/* ---- recognize.c ---- */

typedef struct recognizer {
    oar_predictor *network;
    int height; /* of its input */
    dictionary words;
} recognizer;

/* Prints the text in `area`. */
bool print_text(const recognizer *reader, const picture *image, box area);

#endif
