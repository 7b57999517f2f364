/* The compiler. It first writes a region down as a source, and then works from that alone. So the
 * source's bytes are the key to the cache, and nothing that a program depends on can be left out.
 * Weights are arguments, so layers of one shape share a program. */
#include "sim.h"

/* A new version must change this, or it would be given the programs of the old one. */
#define COMPILER "sim compiler 1"

/* Tensors are numbered: the arguments, and from `argument_count` on, each statement's result. No
 * struct here has padding, whose bytes would be part of the key. */
typedef struct source {
    char compiler[16];
    int64_t uses_tf32, argument_count, length;
    instruction statements[];
} source;

/* ---- From the graph to a source ---- */

static bool is_bare_matmul(const oar_node *node)
{
    const oar_matmul_attrs *matmul = &node->attrs.matmul;
    const oar_shape *b = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;

    return !matmul->transpose_a && !matmul->transpose_b &&
           oar_shape_product(b, 0, b->rank - 2) == 1 && matmul->epilogue.scale == 1 &&
           !node->inputs[OAR_PRODUCT_BIAS] && !node->inputs[OAR_PRODUCT_RESIDUAL] &&
           matmul->epilogue.activation.kind == OAR_UNARY_IDENTITY;
}

opcode opcode_of(const oar_node *node)
{
    static const struct {
        oar_op op;
        int32_t kind;
        opcode code;
    } functions[] = {
        {OAR_OP_UNARY, OAR_UNARY_LINEAR, LINEAR},   {OAR_OP_UNARY, OAR_UNARY_RELU, RELU},
        {OAR_OP_UNARY, OAR_UNARY_SIGMOID, SIGMOID}, {OAR_OP_UNARY, OAR_UNARY_TANH, TANH},
        {OAR_OP_BINARY, OAR_BINARY_ADD, ADD},       {OAR_OP_BINARY, OAR_BINARY_SUB, SUBTRACT},
        {OAR_OP_BINARY, OAR_BINARY_MUL, MULTIPLY},
    };
    const int32_t kind =
        node->op == OAR_OP_UNARY ? node->attrs.unary.kind : node->attrs.binary.kind;

    if (node->outputs[0]->dtype != OAR_FLOAT32)
        return NO_OPCODE;
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (functions[i].op == node->op && functions[i].kind == kind)
            return functions[i].code;
    return node->op == OAR_OP_MATMUL && is_bare_matmul(node) ? MATMUL : NO_OPCODE;
}

static operand name_tensor(const oar_candidate *region, const oar_value *value)
{
    const uint32_t inputs = region->input_count, outputs = region->output_count;
    uint32_t node = 0;

    for (uint32_t i = 0; i < inputs + outputs; i++)
        if (value == (i < inputs ? region->inputs[i] : region->outputs[i - inputs]).value)
            return operand_of(&value->shape, i);
    while (region->nodes[node] != value->producer)
        node++;
    return operand_of(&value->shape, inputs + outputs + node);
}

static void write_source(const oar_candidate *region, bool uses_tf32, source *text)
{
    *text = (source){COMPILER, uses_tf32, region->input_count + region->output_count,
                     region->node_count};
    for (uint32_t i = 0; i < region->node_count; i++) {
        const oar_node *node = region->nodes[i];
        const bool is_unary = node->op == OAR_OP_UNARY;

        text->statements[i] = (instruction){
            .opcode = opcode_of(node),
            .alpha = is_unary ? node->attrs.unary.alpha : 0,
            .beta = is_unary ? node->attrs.unary.beta : 0,
            .y = name_tensor(region, node->outputs[0]),
            .a = name_tensor(region, node->inputs[0]),
            .b = name_tensor(region, node->inputs[is_unary ? 0 : 1]),
        };
    }
}

/* ---- From a source to a program ---- */

static bool is_read_from(const source *text, int64_t first, int64_t tensor)
{
    for (int64_t i = first; i < text->length; i++)
        if (text->statements[i].a.argument == tensor || text->statements[i].b.argument == tensor)
            return true;
    return false;
}

/* The lowest offset in the working memory at which a result overwrites nothing that is needed. */
static int64_t find_room(const source *text, const program *code, int64_t statement)
{
    const int64_t floats = floats_in_strips(&text->statements[statement].y);
    int64_t offset = 0;

    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int64_t i = 0; i < statement; i++) {
            const operand *other = &code->instructions[i].y;
            const int64_t end = other->offset + floats_in_strips(other);

            if (offset < end && other->offset < offset + floats &&
                is_read_from(text, statement, text->argument_count + i)) {
                offset = end;
                has_moved = true;
            }
        }
    }
    return offset;
}

static operand locate(const source *text, const program *code, operand tensor)
{
    const int64_t statement = tensor.argument - text->argument_count;
    return statement < 0 ? tensor : code->instructions[statement].y;
}

static void translate(const source *text, program *code)
{
    for (int64_t i = 0; i < text->length; i++) {
        instruction step = text->statements[i];

        if (step.opcode == MATMUL && text->uses_tf32)
            step.opcode = MATMUL_TF32;
        step.a = locate(text, code, step.a);
        step.b = locate(text, code, step.b);
        if (step.y.argument >= text->argument_count) {
            step.y.argument = text->argument_count;
            step.y.offset = find_room(text, code, i);
            code->work_floats =
                larger(code->work_floats, step.y.offset + floats_in_strips(&step.y));
        }
        code->instructions[code->length++] = step;
    }
}

/* ---- Compiling once ---- */

static program *find_or_translate(const oar_runtime *runtime, const source *text,
                                  uint64_t text_bytes)
{
    uint64_t bytes;
    program *code = core->cache_load(runtime, text, text_bytes, &bytes);
    if (code)
        return code;

    bytes = sizeof *code + text->length * sizeof(instruction);
    code = core->allocate(bytes);
    if (code) {
        translate(text, code);
        core->cache_store(runtime, text, text_bytes, code, bytes);
        core->log(runtime, OAR_LOG_INFO, "sim: compiled a region of %d ops", (int)code->length);
    }
    return code;
}

oar_status compile_region(const oar_runtime *runtime, const oar_candidate *region, bool uses_tf32,
                          program **compiled)
{
    const uint64_t bytes = sizeof(source) + region->node_count * sizeof(instruction);
    source *text = core->allocate(bytes);

    if (!text)
        return OAR_NO_MEMORY;
    write_source(region, uses_tf32, text);
    *compiled = find_or_translate(runtime, text, bytes);
    core->free(text);
    return *compiled ? OAR_OK : OAR_NO_MEMORY;
}

oar_status compile_conversion(const oar_candidate *conversion, program **compiled)
{
    const oar_shape *shape = &conversion->inputs[0].value->shape;
    program *code = core->allocate(sizeof *code + sizeof(instruction));

    if (!code)
        return OAR_NO_MEMORY;
    code->instructions[code->length++] = (instruction){
        .opcode = conversion->outputs[0].form.layout == LAYOUT_STRIPS ? TO_STRIPS : FROM_STRIPS,
        .y = operand_of(shape, 1),
        .a = operand_of(shape, 0),
        .b = operand_of(shape, 0),
    };
    *compiled = code;
    return OAR_OK;
}
