/* The kernels on images, as one program. */
#include "images/convert.cl"
#include "images/convolution.cl"
#include "images/elementwise.cl"
#include "images/gates.cl"
#include "images/matmul.cl"
#include "images/moves.cl"
#include "images/reductions.cl"
#include "images/sampling.cl"
