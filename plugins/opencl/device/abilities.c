#include "device/abilities.h"

#include "device/arithmetic.h"

#include <CL/cl_ext.h>
#include <string.h>

#define EXTENSIONS_SIZE 16384
#define MAX_GRID_AXES 16
#define NVIDIA_VENDOR_ID 0x10de

void *read_property(inquiry *asked, cl_device_info name, void *value, size_t size)
{
    const cl_int error = clGetDeviceInfo(asked->id, name, size, value, NULL);

    if (asked->error == CL_SUCCESS)
        asked->error = error;
    return value;
}

/* The text starts with "OpenCL MAJOR.MINOR". */
static bool is_recent(inquiry *asked)
{
    char version[TEXT_SIZE] = "";
    return strcmp(read_property(asked, CL_DEVICE_VERSION, version, sizeof version), "OpenCL 1.2") >=
           0;
}

static bool has_extension(inquiry *asked, const char *name)
{
    char names[EXTENSIONS_SIZE] = "";
    return strstr(read_property(asked, CL_DEVICE_EXTENSIONS, names, sizeof names), name);
}

static bool has_long_integers(inquiry *asked)
{
    char profile[TEXT_SIZE] = "";

    read_property(asked, CL_DEVICE_PROFILE, profile, sizeof profile);
    return strcmp(profile, "FULL_PROFILE") == 0 || has_extension(asked, "cles_khr_int64");
}

static bool has_sound_arithmetic(inquiry *asked, cl_device_info precision)
{
    const cl_device_fp_config wanted = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    return (PROPERTY(asked, cl_device_fp_config, precision) & wanted) == wanted;
}

int64_t longest_group(inquiry *asked)
{
    size_t sides[MAX_GRID_AXES] = {0};

    read_property(asked, CL_DEVICE_MAX_WORK_ITEM_SIZES, sides, sizeof sides);
    return smaller((int64_t)sides[0], PROPERTY(asked, size_t, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

/* The full profile promises the last four, and the embedded profile none of them. */
const char *find_lack(inquiry *asked)
{
    const bool is_little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    const struct {
        bool is_met;
        const char *what;
    } needs[] = {
        {PROPERTY(asked, cl_bool, CL_DEVICE_AVAILABLE), "a driver that makes it available"},
        {is_recent(asked), "OpenCL 1.2"},
        {PROPERTY(asked, cl_bool, CL_DEVICE_COMPILER_AVAILABLE), "a compiler"},
        {PROPERTY(asked, cl_bool, CL_DEVICE_ENDIAN_LITTLE) == is_little_endian,
         "the host's byte order"},
        {longest_group(asked) >= USUAL_GROUP_SIZE, "work groups of 128"},
        {has_long_integers(asked), "64-bit integers"},
        {has_sound_arithmetic(asked, CL_DEVICE_SINGLE_FP_CONFIG),
         "floats with infinities, NaNs and rounding to the nearest"},
        {PROPERTY(asked, cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE) >= 16 << 10, "16 KB of local memory"},
        {PROPERTY(asked, size_t, CL_DEVICE_MAX_PARAMETER_SIZE) >= 1024,
         "1024 bytes for a kernel's parameters"},
    };

    for (size_t i = 0; i < LENGTH(needs); i++)
        if (!needs[i].is_met)
            return needs[i].what;
    return NULL;
}

/* The extension alone may round every product toward zero. */
bool has_sound_halves(cl_device_id id)
{
    inquiry asked = {.id = id};
    return has_extension(&asked, "cl_khr_fp16") &&
           has_sound_arithmetic(&asked, CL_DEVICE_HALF_FP_CONFIG);
}

bool is_nvidia(cl_device_id id)
{
    return PROPERTY(&(inquiry){.id = id}, cl_uint, CL_DEVICE_VENDOR_ID) == NVIDIA_VENDOR_ID;
}

/* Other compilers would print their complaints about PTX. */
bool may_have_tensor_cores(cl_device_id id)
{
    inquiry asked = {.id = id};
    return is_nvidia(id) && PROPERTY(&asked, cl_uint, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8;
}
