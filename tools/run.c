/* oarlock run: runs a model once, and prints or writes its outputs and fetches. */
#include "commands.h"
#include "inputs.h"
#include "lod.h"
#include "npy.h"
#include "summary.h"

#include <stdlib.h>

/* An output or a fetch. */
typedef struct result {
    bool is_fetch;
    size_t position; /* among those of its kind */
    const char *name;
    oar_tensor tensor;
    oar_lod lod;
    char *path; /* of its file, if it has one */
} result;

static const char *kind_of(const result *item)
{
    return item->is_fetch ? "fetch" : "output";
}

static bool write_result(const char *folder, result *item)
{
    item->path = format_text("%s/%s_%zu.npy", folder, kind_of(item), item->position);
    bool done = item->path && make_folder(folder) && write_npy(item->path, &item->tensor);

    for (size_t level = 0; done && level < item->lod.level_count; level++) {
        const oar_tensor offsets = lod_level(&item->lod, level);
        char *path =
            format_text("%s/%s_%zu_lod_%zu.npy", folder, kind_of(item), item->position, level);
        done = path && write_npy(path, &offsets);
        free(path);
    }
    return done;
}

static bool collect(const session *work, size_t index, result *item)
{
    const size_t output_count = work->info->output_count;
    const char *folder = work->given->output_folder;

    item->is_fetch = index >= output_count;
    item->position = item->is_fetch ? index - output_count : index;
    item->name = output_name(work, index);
    return succeeded(oar_predictor_output(work->predictor, index, &item->tensor)) &&
           succeeded(oar_predictor_output_lod(work->predictor, index, &item->lod)) &&
           (!folder || write_result(folder, item));
}

static summary summarize(const arguments *given, const result *item)
{
    const int32_t count = given->sample_count ? given->sample_count : DEFAULT_SAMPLE_COUNT;
    return item->is_fetch ? summarize_samples(&item->tensor, count, given->sample_stride)
                          : summarize_output(&item->tensor);
}

static void print_result(const arguments *given, const result *item)
{
    const bool samples_are_asked = item->is_fetch && (given->sample_count || given->sample_stride);

    print_line("%s %zu: %s  %s  %s", kind_of(item), item->position, item->name,
               oar_dtype_name(item->tensor.dtype), shape_text(&item->tensor.shape).text);
    print_lod(&item->lod);
    if (item->path)
        print_line("  written to %s", item->path);
    if (!item->path || samples_are_asked) {
        const summary found = summarize(given, item);
        print_summary(&found);
    }
}

static json_t *results_json(const arguments *given, const result *results, size_t count)
{
    json_t *outputs = json_array(), *fetches = json_array();

    for (const result *item = results; item < results + count; item++) {
        const oar_tensor_info info = {item->name, item->tensor.dtype, item->tensor.shape, 0};
        const summary found = summarize(given, item);
        json_t *object = tensor_info_json(&info);

        if (item->lod.level_count)
            json_object_set_new(object, "lod", lod_json(&item->lod));
        if (item->path)
            json_object_set_new(object, "file", text_json(item->path));
        add_summary_json(&found, object);
        json_array_append_new(item->is_fetch ? fetches : outputs, object);
    }
    return json_pack("{so so}", "outputs", outputs, "fetches", fetches);
}

bool run_command(session *work)
{
    const arguments *given = work->given;

    if (!open_predictor(work) || !load_inputs(work, MISSING_INPUTS_FAIL) || !run_predictor(work))
        return false;
    if (work->info->trains && !given->evaluates)
        remark("this was a training step, whose changes are not kept; --evaluate turns training "
               "off, and 'oarlock train' keeps them");

    const size_t count = count_outputs(work);
    result *results = allocate(count, sizeof *results);
    if (!results)
        return false;

    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = collect(work, i, &results[i]);
    if (done && given->json)
        print_json(results_json(given, results, count));
    for (size_t i = 0; i < count; i++) {
        if (done && !given->json)
            print_result(given, &results[i]);
        free(results[i].path);
    }
    free(results);
    return done;
}
