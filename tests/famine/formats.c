/* Opening each format from files, running it, and handing it on in one piece. */
#include "base/memory.h"
#include "famine/story.h"
#include "import/wire.h"

#include <unistd.h>

static const char *folder;

static const char *in_folder(const char *name)
{
    folder = folder ? folder : test_new_folder();
    return oar__arena_text(test_arena(), "%s/%s", folder, name);
}

static void put(const char *name, oar_bytes contents)
{
    ASSERT_OK(oar__write_file(in_folder(name), &contents, 1));
}

/* ---- Models of one input of 1x2 ---- */

static const float numbers[] = {1, 2, 3, 4};

static void write_combined(void)
{
    put("a.pdmodel", wire_affine_program("scale", "shift"));
    put("a.pdiparams", JOIN(wire_pair(1, 2), wire_pair(3, 4)));
}

static void write_separate(void)
{
    put("__model__", wire_affine_program("scale", "shift"));
    put("scale", wire_pair(1, 2));
    put("shift", wire_pair(3, 4));
}

static void write_pir(void)
{
#define TYPE "'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[1,2],'NCHW',[],0]}"
#define NAME "{'N':'name','AT':{'#':'0.a_str','D':"
    char text[] = "{'base_code':{'magic':'pir','version':1},'program':{'regions':[{'blocks':[{"
                  "'ops':[{'#':'p','A':[0,1,1,'scale'],'O':{'%':1," TYPE "}},"
                  "{'#':'1.data','I':[],'O':[{'%':2," TYPE "}],'A':[" NAME "'x'}}]},"
                  "{'#':'1.multiply','I':[{'%':2},{'%':1}],'O':[{'%':3," TYPE "}],'A':[]},"
                  "{'#':'1.fetch','I':[{'%':3}],'O':[{'%':4," TYPE "}],"
                  "'A':[" NAME "'a name that outgrows the parser`s buffer twice'}},"
                  "{'N':'col','AT':{'#':'0.a_i32','D':0}}]}]}]}]}}";

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    put("a.json", (oar_bytes){text, strlen(text)});
    put("a.pdiparams", wire_record(WIRE_FLOAT32, TEST_SHAPE(1, 2), (oar_bytes){numbers, 8}));
    put("config.json", (oar_bytes){"{}", 2});
}

static oar_bytes onnx_pair(const char *name, oar_bytes data)
{
    return wire_nested(5, JOIN(wire_integer(1, 2), wire_integer(2, 1), wire_text(8, name), data));
}

/* It calls a function, and has one weight in another file. */
static void write_onnx(void)
{
    const oar_bytes op_set = wire_integer(2, 17);
    const oar_bytes ports =
        JOIN(wire_text(1, "x"), wire_text(1, "a"), wire_text(1, "b"), wire_text(2, "y"));
    const oar_bytes function =
        JOIN(wire_text(1, "Total"), wire_text(4, "x"), wire_text(4, "a"), wire_text(4, "b"),
             wire_text(5, "y"), wire_nested(7, JOIN(ports, wire_text(4, "Sum"))),
             wire_nested(9, op_set), wire_text(10, "own"));
    const oar_bytes outside = JOIN(
        wire_nested(13, JOIN(wire_text(1, "location"), wire_text(2, "data"))), wire_integer(14, 1));
    const oar_bytes graph =
        JOIN(wire_nested(1, JOIN(ports, wire_text(4, "Total"), wire_text(7, "own"))),
             onnx_pair("a", wire_nested(9, (oar_bytes){numbers, 8})), onnx_pair("b", outside),
             wire_nested(
                 11, JOIN(wire_text(1, "x"), wire_nested(2, wire_nested(1, wire_integer(1, 1))))),
             wire_nested(12, wire_text(1, "y")));

    put("a.onnx", JOIN(wire_integer(1, 8), wire_nested(7, graph), wire_nested(8, op_set),
                       wire_nested(8, JOIN(wire_text(1, "own"), wire_integer(2, 1))),
                       wire_nested(25, function)));
    put("data", (oar_bytes){numbers + 2, 8});
}

static oar_bytes config_layer(const char *name, const char *type, oar_bytes more)
{
    return wire_nested(2, JOIN(wire_text(1, name), wire_text(2, type), wire_integer(3, 2), more));
}

static void write_model_config(void)
{
    const uint32_t header[] = {0, sizeof *numbers, OAR_LENGTH(numbers), 0};
    const oar_bytes input = wire_nested(5, JOIN(wire_text(1, "x"), wire_text(2, "w")));
    const oar_bytes weight =
        JOIN(wire_text(1, "w"), wire_integer(2, 4), wire_integer(9, 2), wire_integer(9, 2));

    put("trainer_config.bin",
        JOIN(wire_text(1, "nn"), config_layer("x", "data", NOTHING), config_layer("y", "fc", input),
             wire_nested(3, weight), wire_text(4, "x"), wire_text(5, "y")));
    put("w", JOIN((oar_bytes){header, sizeof header}, (oar_bytes){numbers, sizeof numbers}));
}

static void (*const writers[])(void) = {write_combined, write_separate, write_pir, write_onnx,
                                        write_model_config};

/* ---- Stories ---- */

static void use_up(oar_model *model)
{
    const oar_model_info *info = oar_model_describe(model);
    oar_predictor *predictor = make_predictor(model, (oar_predictor_options){0});

    note(info->outputs[0].name, strlen(info->outputs[0].name));
    oar_model_destroy(model);
    run_and_note(predictor, &(oar_tensor){OAR_FLOAT32, {2, {1, 2}}, numbers}, 1);
    oar_predictor_destroy(predictor);
}

static void open_and_export(const void *path)
{
    const oar_model_options options = {.size = sizeof options, .is_exportable = true};
    char piece[4096];
    size_t size = sizeof piece;
    oar_model *model;

    INSIST(oar_model_open(path, &options, &model));
    INSIST(oar_model_export(model, piece, &size));
    note(piece, size);
    oar_model_destroy(model);
    INSIST(oar_model_open_memory(piece, size, NULL, 0, NULL, &model));
    use_up(model);
}

TEST_EACH(each_format_opens_exports_and_runs, index, OAR_LENGTH(writers))
{
    writers[index]();
    play_starving(open_and_export, folder);
}

static void borrow_and_draw_weights(const void *path)
{
    oar_model_options options = {.size = sizeof options, .draws_weights = true, .seed = 1};
    oar_model *donor, *model;

    INSIST(oar_model_open(path, &options, &donor));
    options = (oar_model_options){.size = sizeof options, .weight_donor = donor};
    INSIST(oar_model_open(path, &options, &model));
    oar_model_destroy(donor);
    use_up(model);
}

TEST(weights_are_drawn_and_shared)
{
    write_model_config();
    play_starving(borrow_and_draw_weights, folder);
}

typedef struct copy {
    const char *folder, *program, *weights;
} copy;

static void compress(const void *context)
{
    const copy *made = context;

    while (STARVES(oar_model_compress(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, 1,
                                      made->folder, NULL)))
        ck_assert(access(made->folder, F_OK) != 0);
    note_file(made->program);
    note_file(made->weights);
    ck_assert(unlink(made->program) == 0 && unlink(made->weights) == 0 && rmdir(made->folder) == 0);
}

TEST(a_compressed_copy_is_whole_or_absent)
{
    play_starving(compress, &(copy){in_folder("copy"), in_folder("copy/train.pdmodel"),
                                    in_folder("copy/train.pdiparams")});
}
