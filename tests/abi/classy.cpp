// A plugin in C++11 that runs abs, with objects for kernels and exceptions inside its calls.
#include <oarlock/plugin_helpers.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

const oar_core *core;

namespace
{

class absolute
{
  public:
    explicit absolute(const oar_node &node) : count(oar_shape_count(&node.outputs[0]->shape))
    {
        if (node.op != OAR_OP_UNARY || node.attrs.unary.kind != OAR_UNARY_ABS ||
            node.outputs[0]->dtype != OAR_FLOAT32)
            throw std::invalid_argument("only abs of float32");
    }

    void operator()(const float *x, float *y) const
    {
        std::transform(x, x + count, y, [](float number) { return std::abs(number); });
    }

  private:
    int64_t count;
};

template <typename body_type> oar_status guarded(body_type body)
{
    try {
        return body();
    } catch (const std::invalid_argument &error) {
        return DECLINE("%s", error.what());
    } catch (const std::bad_alloc &) {
        return FAIL(OAR_NO_MEMORY, "out of memory");
    }
}

oar_status list(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, OAR_LAYOUT_NCHW};
    static const oar_device_info device = {sizeof device, "classy", &place, 1, true, nullptr};

    *info = &device;
    return index == 0 ? OAR_OK : FAIL(OAR_BAD_PLACE, "there is one device");
}

oar_status offer(void *, const oar_request *request)
{
    return guarded([&] {
        const absolute trial(*request->nodes[0]);
        oar_candidate candidate = {};

        candidate.size = sizeof candidate;
        candidate.name = "abs";
        return core->propose(request, &candidate);
    });
}

oar_status prepare(void *, const oar_preparation *preparation, void **kernel)
{
    return guarded([&] {
        *kernel = new absolute(*preparation->candidate->nodes[0]);
        return OAR_OK;
    });
}

oar_status run(void *kernel, const oar_binding *binding)
{
    (*static_cast<absolute *>(kernel))(static_cast<const float *>(binding->inputs[0].base),
                                       static_cast<float *>(binding->outputs[0].base));
    return OAR_OK;
}

} // namespace

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static oar_plugin plugin;

    core = services;
    plugin.size = sizeof plugin;
    plugin.version = OAR_PLUGIN_VERSION;
    plugin.list = list;
    plugin.offer = offer;
    plugin.prepare = prepare;
    plugin.release = [](void *kernel) { delete static_cast<absolute *>(kernel); };
    plugin.run = run;
    return &plugin;
}
