#include "import/paddle/pir_names.h"

#include "base/memory.h"
#include "import/paddle/rules.h"

#include <stdio.h>
#include <string.h>

#define MAX_TYPE_LENGTH 63

/* Where versions differ in whether something is an operand or an attribute, a row has both. */
static const oar_pir_names table[] = {
    /* Windows */
    {"conv2d conv3d depthwise_conv2d", "Input Filter", "Output", ""},
    {"conv2d_transpose conv3d_transpose depthwise_conv2d_transpose", "Input Filter output_size",
     "Output", ""},
    {"pool2d pool3d max_pool2d_with_index", "X ksize", "Out", "kernel_size=ksize"},

    /* Functions of one tensor */
    {"abs ceil celu elu erf exp floor gelu log logsigmoid reciprocal relu relu6 rsqrt selu sigmoid "
     "silu softplus softsign sqrt square stanh swish tanh tanh_shrink hardsigmoid=hard_sigmoid "
     "hardswish=hard_swish hardtanh=brelu",
     "X!", "Out", ""},
    {"acos acosh asin asinh atan atanh cos cosh log10 log2 round sign sin sinh tan", "X!", "Out",
     ""},
    {"leaky_relu", "X!", "Out", "negative_slope=alpha"},
    {"mish", "X!", "Out", "lambda=threshold"},
    {"softshrink", "X!", "Out", "threshold=lambda"},
    {"pow", "X!", "Out", "y=factor"},
    {"prelu", "X Alpha", "Out", ""},
    {"scale", "X! scale", "Out", ""},
    {"clip", "X! min max", "Out", ""},
    {"dropout", "X Seed dropout_prob", "Out", "p=dropout_prob mode=dropout_implementation"},

    /* Arithmetic */
    {"add=elementwise_add subtract=elementwise_sub multiply=elementwise_mul divide=elementwise_div "
     "maximum=elementwise_max minimum=elementwise_min elementwise_pow "
     "remainder=elementwise_mod floor_divide=elementwise_floordiv",
     "X! Y", "Out", ""},
    {"add_n=sum", "X", "Out", ""},
    {"matmul=matmul_v2 bmm matmul_with_flatten=mul", "X Y", "Out",
     "transpose_x=trans_x transpose_y=trans_y"},
    {"linear_v2", "X Y Bias", "Out", ""},
    {"einsum", "Operands", "Out", ""},

    /* Logic */
    {"equal not_equal less_than less_equal greater_than greater_equal logical_and logical_or "
     "logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not isnan=isnan_v2 "
     "isinf=isinf_v2 isfinite=isfinite_v2 tril triu",
     "X! Y", "Out", ""},
    {"where", "Condition X! Y", "Out", ""},
    {"masked_fill", "X! Mask Value", "Out", ""},

    /* Normalization */
    {"batch_norm sync_batch_norm", "X Mean Variance Scale Bias", "Y", "data_format=data_layout"},
    {"layer_norm group_norm instance_norm", "X Scale Bias", "Y", "data_format=data_layout"},
    {"affine_channel", "X! Scale Bias", "Out", ""},
    {"lrn norm", "X", "Out", ""},

    /* Along axes */
    {"sum=reduce_sum mean=reduce_mean max=reduce_max min=reduce_min prod=reduce_prod mean_all=mean "
     "amax=reduce_amax amin=reduce_amin all=reduce_all any=reduce_any",
     "X dim", "Out", "axis=dim keepdim=keep_dim dtype=out_dtype"},
    {"softmax log_softmax p_norm cumsum argmax=arg_max argmin=arg_min", "X! axis", "Out", ""},
    {"topk=top_k_v2 argsort", "X k", "Out Indices", ""},

    /* Pixels */
    {"nearest_interp=nearest_interp_v2 linear_interp=linear_interp_v2 "
     "bilinear_interp=bilinear_interp_v2 trilinear_interp=trilinear_interp_v2 "
     "bicubic_interp=bicubic_interp_v2",
     "X OutSize SizeTensor Scale", "Out", "data_format=data_layout"},
    {"pad", "X pad_value", "Out", ""},
    {"pad3d", "X paddings", "Out", ""},
    {"pixel_shuffle pixel_unshuffle channel_shuffle shuffle_channel", "X", "Out", ""},
    {"grid_sample=grid_sampler", "X Grid", "Output", ""},
    {"affine_grid", "Theta output_shape", "Output", ""},

    /* Shapes */
    {"reshape=reshape2 legacy_reshape=reshape expand=expand_v2", "X! shape", "Out", ""},
    {"flatten=flatten_contiguous_range", "X!", "Out", ""},
    {"squeeze=squeeze2 unsqueeze=unsqueeze2", "X! axes", "Out", "axis=axes"},
    {"transpose=transpose2", "X!", "Out", "perm=axis"},
    {"expand_as=expand_as_v2 meshgrid", "X Y", "Out", ""},
    {"tile", "X repeat_times", "Out", ""},

    /* Parts */
    {"concat split_with_num=split flip unbind", "X axis", "Out", ""},
    {"split", "X sections axis", "Out", ""},
    {"stack unstack", "X", "Y", ""},
    {"roll", "X shifts", "Out", ""},
    {"slice strided_slice", "Input starts ends strides", "Out", ""},
    {"set_value", "Input! starts ends steps", "Out", ""},
    {"set_value_with_tensor=set_value", "Input! ValueTensor starts ends steps", "Out", ""},

    /* Indexing */
    {"gather gather_nd index_sample", "X Index axis", "Out", ""},
    {"index_select", "X Index", "Out", "axis=dim"},
    {"take_along_axis", "Input Index", "Result", "axis=Axis"},
    {"embedding=lookup_table_v2", "Ids W", "Out", ""},
    {"one_hot=one_hot_v2", "X depth", "Out", ""},
    {"nonzero=where_index", "Condition", "Out", ""},
    {"masked_select", "X Mask", "Y", ""},
    {"scatter", "X! Ids Updates", "Out", ""},
    {"scatter_nd_add", "X Index Updates", "Out", ""},

    /* Recurrence and sequences */
    {"rnn", "Input PreState WeightList SequenceLength DropoutState", "Out DropoutState State", ""},
    {"lstm", "Input H0 C0 Weight Bias", "Hidden Cell", ""},
    {"gru", "Input H0 Weight Bias", "BatchGate BatchResetHiddenPrev BatchHidden Hidden", ""},
    {"sequence_expand sequence_pool sequence_softmax", "X Y", "Out", ""},
    {"sequence_conv", "X PaddingData Filter", "Out",
     "context_length=contextLength context_start=contextStart context_stride=contextStride "
     "padding_trainable=paddingTrainable"},

    /* Detection */
    {"prior_box", "Input Image", "Boxes Variances", ""},
    {"box_coder", "PriorBox PriorBoxVar TargetBox", "OutputBox", ""},
    {"yolo_box", "X ImgSize", "Boxes Scores", ""},
    {"roi_align", "X ROIs RoisNum", "Out", ""},
    {"multiclass_nms3", "BBoxes Scores RoisNum", "Out Index NmsRoisNum", ""},
    {"matrix_nms", "BBoxes Scores", "Out Index RoisNum", ""},

    /* Quantization */
    {"quantize_linear dequantize_linear", "X Scale ZeroPoint InAccum InState", "Y", ""},
    {"fake_quantize_abs_max fake_quantize_dequantize_abs_max fake_channel_wise_quantize_abs_max "
     "fake_channel_wise_quantize_dequantize_abs_max fake_quantize_moving_average_abs_max "
     "fake_quantize_dequantize_moving_average_abs_max",
     "X InScale InAccum InState", "Out OutScale", ""},
    {"fake_quantize_range_abs_max", "X InScale Iter", "Out OutScale", ""},
    {"fake_dequantize_max_abs", "X Scale", "Out", ""},
    {"fake_channel_wise_dequantize_max_abs", "X Scales", "Out", ""},
    {"moving_average_abs_max_scale", "X InAccum InState", "Out", ""},

    /* Values */
    {"full=fill_constant full_int_array assign_value", "Overwritten!", "Out", ""},
    {"full_with_tensor=fill_constant", "ValueTensor shape", "Out", ""},
    {"full_like=fill_any_like", "X ValueTensor", "Out", ""},
    {"full_batch_size_like=fill_constant_batch_size_like shape shape64 numel=size", "Input", "Out",
     ""},
    {"arange=range", "Start End Step", "Out", ""},
    {"linspace", "Start Stop Num", "Out", ""},
    {"eye", "num_rows num_columns", "Out", ""},
    {"assign_out=assign", "X Overwritten!", "Out", ""},
    {"assign cast share_data fetch=assign", "X!", "Out", "dtype=out_dtype"},
};

oar_word oar__renamed(const char *list, oar_word name)
{
    for (oar_word word; (word = oar__next_word(&list)).length;) {
        if (word.length < name.length || memcmp(word.start, name.start, (size_t)name.length) != 0)
            continue;
        if (word.length == name.length)
            return word;
        if (word.start[name.length] == '=')
            return (oar_word){word.start + name.length + 1, word.length - name.length - 1};
    }
    return (oar_word){0};
}

const oar_pir_names *oar__pir_names(const char *type, const oar_rule **rule)
{
    oar_word plain = {type, (int)strnlen(type, MAX_TYPE_LENGTH)};

    plain.length -= plain.length && type[plain.length - 1] == '_';
    *rule = NULL;
    for (const oar_pir_names *names = table; names < table + OAR_LENGTH(table); names++) {
        const oar_word renamed = oar__renamed(names->types, plain);
        char text[MAX_TYPE_LENGTH + 1];

        if (!renamed.length)
            continue;
        snprintf(text, sizeof text, "%.*s", renamed.length, renamed.start);
        *rule = oar__paddle_rule(text);
        return *rule ? names : NULL;
    }
    return NULL;
}
