/* oarlock compress: a copy of a Paddle model with 8-bit weights. */
#include "commands.h"
#include "json.h"

bool compress_command(session *work)
{
    const arguments *given = work->given;
    const oar_model_options options = {.size = sizeof options, .weight_fold = given->weight_fold};
    const int32_t fold = given->fold ? given->fold : DEFAULT_FOLD;
    oar_compression_report sizes = {.size = sizeof sizes};

    if (!succeeded(oar_model_compress(given->model, &options, fold, given->output_folder, &sizes)))
        return false;

    if (given->json) {
        print_json(json_pack("{so si sI sI}", "folder", text_json(given->output_folder),
                             "weight_fold", fold, "bytes_before", (json_int_t)sizes.bytes_before,
                             "bytes_after", (json_int_t)sizes.bytes_after));
    } else {
        print_line("weights: %s before, %s after", bytes_text(sizes.bytes_before).text,
                   bytes_text(sizes.bytes_after).text);
        print_line("written to %s; load it with --weight-fold %d", given->output_folder, fold);
    }
    return true;
}
