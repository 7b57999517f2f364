/* The program that every model on images needs. It has all the kernels between which a size
 * decides, so that a new size compiles nothing. The other ops have programs of their own. */
#include "images/convert.cl"
#include "images/convolution.cl"
#include "images/elementwise.cl"
#include "images/gates.cl"
#include "images/gather.cl"
#include "images/reductions.cl"
