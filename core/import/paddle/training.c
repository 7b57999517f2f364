#include "import/paddle/training.h"

#include "base/memory.h"
#include "base/status.h"
#include "import/lowering.h"
#include "import/paddle/initializers.h"
#include "import/paddle/source_ops.h"

#include <string.h>

#define GRADIENT_MARK "@GRAD"

/* Bits of the attribute "op_role". */
enum { ROLE_BACKWARD = 1, ROLE_OPTIMIZER = 2, ROLE_LEARNING_RATE = 16 };

bool oar__paddle_is_gradient(const char *name)
{
    return strstr(name, GRADIENT_MARK) != NULL;
}

bool oar__paddle_has_training_role(const Oar__Paddle__Op *stored)
{
    for (size_t i = 0; i < stored->n_attributes; i++)
        if (strcmp(stored->attributes[i]->name, "op_role") == 0)
            return stored->attributes[i]->one_int &
                   (ROLE_BACKWARD | ROLE_OPTIMIZER | ROLE_LEARNING_RATE);
    return false;
}

static const oar_variable *main_result(const oar_source_op *op)
{
    return op->output_count && op->outputs[0].count ? op->outputs[0].variables[0] : NULL;
}

static bool has_optimizer(const oar_program *program)
{
    for (size_t i = 0; i < program->ops.count; i++)
        if (oar__paddle_first_operand(&program->ops.items[i], "Param") &&
            oar__paddle_first_operand(&program->ops.items[i], "Grad"))
            return true;
    return false;
}

/* That exporter sets "is_test" everywhere, so the program would train otherwise than it was built
 * to. It is known by the op that it puts before each output, though it leaves that op in the
 * caller's own program too. */
static oar_status refuse_inference_export(const oar_program *program)
{
    bool is_such_export = false, has_lost_modes = false;

    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];

        is_such_export |= strstr(oar__declared_result(op).name, "save_infer_model/") != NULL;
        has_lost_modes |=
            (strcmp(op->type, "dropout_grad") == 0 || strcmp(op->type, "batch_norm_grad") == 0) &&
            oar__paddle_stored_number(op, "is_test", 0) != 0;
    }
    if (is_such_export && has_lost_modes)
        return oar__fail(OAR_UNSUPPORTED,
                         "save_inference_model has turned its dropout and batch statistics off; "
                         "export it with paddle.save and save_persistables instead");
    return OAR_OK;
}

/* ---- The ops that training alone needs ---- */

/* Old files have no roles. There, such an op makes a gradient, updates a weight, or reads what
 * another such op has made. */
static oar_status mark_training_ops(oar_program *program, oar_arena *scratch)
{
    bool *is_derived = OAR_NEW(scratch, bool, program->variables.count);
    if (!is_derived)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < program->ops.count; i++) {
        oar_source_op *op = &program->ops.items[i];
        const oar_variable *result = main_result(op);

        op->is_for_training |= oar__paddle_has_marked(op->inputs, op->input_count, is_derived);
        if (result && (result->is_weight || oar__paddle_is_gradient(result->declared.name)))
            op->is_for_training = true;
        if (op->is_for_training && !(result && result->is_weight))
            oar__paddle_mark_all(op->outputs, op->output_count, is_derived);
    }
    return OAR_OK;
}

/* ---- Ports ---- */

static oar_status add_port(oar_arena *scratch, oar_paddle_port_list *ports,
                           const oar_variable *variable)
{
    const oar_paddle_port port = {(int64_t)ports->count, variable};
    return OAR_APPEND(scratch, *ports, port) ? OAR_OK : OAR_NO_MEMORY;
}

/* The inputs are what the ops read before any has assigned it, in the order of first use. */
static oar_status find_inputs(const oar_program *program, oar_arena *scratch,
                              oar_paddle_port_list *feeds)
{
    bool *has_value = OAR_NEW(scratch, bool, program->variables.count);
    if (!has_value)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];

        for (size_t slot = 0; !op->is_for_training && slot < op->input_count; slot++) {
            for (size_t j = 0; j < op->inputs[slot].count; j++) {
                const oar_variable *operand = op->inputs[slot].variables[j];
                if (!operand || operand->is_weight || has_value[operand->index])
                    continue;
                has_value[operand->index] = true;
                OAR_TRY(add_port(scratch, feeds, operand));
            }
        }
        oar__paddle_mark_all(op->outputs, op->output_count, has_value);
    }
    return OAR_OK;
}

/* The backward pass starts by filling in the gradient of the loss. */
static oar_status find_loss(const oar_program *program, oar_arena *scratch,
                            oar_paddle_port_list *fetches)
{
    for (size_t i = 0; i < program->ops.count; i++) {
        const char *name = oar__declared_result(&program->ops.items[i]).name;
        const char *mark = strstr(name, GRADIENT_MARK);
        if (!mark)
            continue;

        const char *stem = oar__arena_text(scratch, "%.*s", (int)(mark - name), name);
        if (!stem)
            return OAR_NO_MEMORY;
        const oar_variable *loss = oar__find_variable(program, stem);
        if (loss)
            return add_port(scratch, fetches, loss);
    }
    return oar__fail(OAR_BAD_MODEL, "it has an optimizer, but neither outputs nor a loss");
}

/* ---- The program ---- */

oar_status oar__paddle_find_training(oar_program *program, oar_arena *scratch, oar_bytes file,
                                     oar_paddle_ports *ports)
{
    if (!has_optimizer(program)) {
        for (size_t i = 0; i < program->ops.count; i++)
            program->ops.items[i].is_for_training = false;
        return OAR_OK;
    }

    OAR_TRY(refuse_inference_export(program));
    program->trains = program->has_modes = true;
    OAR_TRY(oar__keep_file(program, file));
    OAR_TRY(mark_training_ops(program, scratch));
    OAR_TRY(oar__paddle_choose_initializers(program, scratch));
    if (!ports->feeds.count)
        OAR_TRY(find_inputs(program, scratch, &ports->feeds));
    return ports->fetches.count ? OAR_OK : find_loss(program, scratch, &ports->fetches);
}
