#include "networks.h"

#include "settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The lock guards all that changes in a set, in its networks and in their editions. */
typedef struct parameter_set {
    pthread_mutex_t lock;
    capi_settings settings;
    size_t users;        /* of all its networks */
    capi_network *first; /* has the parameters, and lends them to the others in its list */
} parameter_set;

struct capi_network {
    parameter_set *set;
    capi_network *next;
    size_t users;
    capi_edition *edition; /* NULL until there are parameters, and it is needed */
    size_t config_size;
    char config[];
};

struct capi_edition {
    parameter_set *set;
    size_t references;
    atomic_bool is_outdated;
    oar_model *model;
    oar_predictor *plain, *fetching; /* never run, only cloned */
    char **layers;                   /* that the second fetches */
    size_t layer_count;
};

/* ---- Editions, under the lock ---- */

static void release(capi_edition *edition)
{
    if (!edition || --edition->references)
        return;
    oar_predictor_destroy(edition->plain);
    oar_predictor_destroy(edition->fetching);
    oar_model_destroy(edition->model);
    for (size_t i = 0; i < edition->layer_count; i++)
        free(edition->layers[i]);
    free(edition->layers);
    free(edition);
}

static void outdate(capi_network *network)
{
    if (network->edition)
        atomic_store(&network->edition->is_outdated, true);
    release(network->edition);
    network->edition = NULL;
}

/* Takes over `model`. New parameters of the first network are new ones for all. */
static paddle_error publish(capi_network *network, oar_model *model)
{
    capi_edition *edition = capi_allocate(1, sizeof *edition);

    if (!edition) {
        oar_model_destroy(model);
        return kPD_UNDEFINED_ERROR;
    }
    *edition = (capi_edition){.set = network->set, .references = 1, .model = model};
    if (network == network->set->first)
        for (capi_network *each = network; each; each = each->next)
            outdate(each);
    network->edition = edition;
    return kPD_NO_ERROR;
}

static paddle_error open_config(const capi_network *network, const oar_model_options *options,
                                oar_model **model)
{
    return capi_check(
        oar_model_open_memory(network->config, network->config_size, NULL, 0, options, model));
}

/* Does nothing while the set has no parameters. */
static paddle_error borrow_parameters(capi_network *network)
{
    const capi_edition *lender = network->set->first->edition;
    oar_model *model;

    if (network->edition || !lender)
        return kPD_NO_ERROR;

    const oar_model_options options = {.size = sizeof options, .weight_donor = lender->model};
    CAPI_TRY(open_config(network, &options, &model));
    return publish(network, model);
}

static paddle_error create_predictor(const capi_edition *edition, size_t layer_count,
                                     oar_predictor **predictor)
{
    const capi_settings *settings = &edition->set->settings;
    const oar_predictor_options options = {
        .size = sizeof options,
        .places = *settings->places ? settings->places : NULL,
        .fetches = (const char *const *)edition->layers,
        .fetch_count = layer_count,
    };
    return capi_check(oar_predictor_create(settings->runtime, edition->model, &options, predictor));
}

static paddle_error add_fetch(capi_edition *edition, const char *layer)
{
    const size_t count = edition->layer_count;
    oar_predictor *predictor;

    for (size_t i = 0; i < count; i++)
        if (strcmp(edition->layers[i], layer) == 0)
            return kPD_NO_ERROR;

    char **layers = realloc(edition->layers, (count + 1) * sizeof *layers);
    if (!layers)
        return capi_out_of_memory();
    edition->layers = layers;
    layers[count] = strdup(layer);

    const paddle_error error =
        layers[count] ? create_predictor(edition, count + 1, &predictor) : capi_out_of_memory();
    if (error != kPD_NO_ERROR) {
        free(layers[count]);
        return error;
    }
    oar_predictor_destroy(edition->fetching);
    edition->fetching = predictor;
    edition->layer_count++;
    return kPD_NO_ERROR;
}

static paddle_error make_predictor(capi_edition *edition, const char *layer,
                                   oar_predictor **predictor)
{
    if (layer)
        CAPI_TRY(add_fetch(edition, layer));
    else if (!edition->plain)
        CAPI_TRY(create_predictor(edition, 0, &edition->plain));
    return capi_check(oar_predictor_clone(layer ? edition->fetching : edition->plain, predictor));
}

/* ---- Editions, for machines ---- */

paddle_error capi_take_edition(capi_network *network, capi_edition **edition)
{
    pthread_mutex_lock(&network->set->lock);
    const paddle_error error = borrow_parameters(network);
    *edition = network->edition;
    if (*edition)
        (*edition)->references++;
    pthread_mutex_unlock(&network->set->lock);

    if (error == kPD_NO_ERROR && !*edition)
        return capi_fail(kPD_UNDEFINED_ERROR,
                         "the machine has no parameters yet; load or randomize them");
    return error;
}

void capi_release_edition(capi_edition *edition)
{
    if (!edition)
        return;

    parameter_set *set = edition->set;
    pthread_mutex_lock(&set->lock);
    release(edition);
    pthread_mutex_unlock(&set->lock);
}

bool capi_is_outdated(const capi_edition *edition)
{
    return atomic_load(&edition->is_outdated);
}

const oar_model_info *capi_describe(const capi_edition *edition)
{
    return oar_model_describe(edition->model);
}

paddle_error capi_make_predictor(capi_edition *edition, const char *layer,
                                 oar_predictor **predictor)
{
    pthread_mutex_lock(&edition->set->lock);
    const paddle_error error = make_predictor(edition, layer, predictor);
    pthread_mutex_unlock(&edition->set->lock);
    return error;
}

/* The files are read outside the lock, since the first network's config never changes. */
paddle_error capi_replace_parameters(capi_network *network, const oar_model_options *options)
{
    parameter_set *set = network->set;
    oar_model *model;

    if (open_config(set->first, options, &model) != kPD_NO_ERROR)
        return kPD_UNDEFINED_ERROR;
    pthread_mutex_lock(&set->lock);
    const paddle_error error = publish(set->first, model);
    pthread_mutex_unlock(&set->lock);
    return error;
}

/* ---- Networks ---- */

static paddle_error check_model(oar_model *model)
{
    const oar_model_info *info = oar_model_describe(model);

    if (strcmp(info->format, "Paddle ModelConfig") != 0)
        return capi_fail(kPD_PROTOBUF_ERROR, "the config is no ModelConfig, but %s", info->format);
    for (size_t i = 0; i < info->op_count; i++)
        if (!info->ops[i].is_supported)
            return capi_fail(kPD_NOT_SUPPORTED, "the config needs '%s', which is not supported",
                             info->ops[i].type);
    return kPD_NO_ERROR;
}

static paddle_error open_file(const void *file, size_t size, bool is_merged, oar_model **model)
{
    const oar_model_options options = {.size = sizeof options, .weights_optional = !is_merged};
    const oar_status status = oar_model_open_memory(file, size, NULL, 0, &options, model);

    if (capi_check(status) != kPD_NO_ERROR)
        return status == OAR_NO_MEMORY ? kPD_UNDEFINED_ERROR : kPD_PROTOBUF_ERROR;

    const paddle_error error = check_model(*model);
    if (error != kPD_NO_ERROR)
        oar_model_destroy(*model);
    return error;
}

/* Narrows a merged model to its config, whose length comes first. The start of a bare config is far
 * too large a number to be one. */
static void find_config(const void **file, size_t *size)
{
    uint64_t length;

    if (*size < sizeof length)
        return;
    memcpy(&length, *file, sizeof length);
    if (length <= *size - sizeof length) {
        *file = (const char *)*file + sizeof length;
        *size = length;
    }
}

static capi_network *allocate_network(const void *config, size_t size)
{
    capi_network *network = capi_allocate(1, sizeof *network + size);
    if (network) {
        network->config_size = size;
        memcpy(network->config, config, size);
    }
    return network;
}

paddle_error capi_create_network(const void *file, size_t size, bool is_merged,
                                 capi_network **network)
{
    capi_settings settings;
    oar_model *model;

    CAPI_TRY(capi_current_settings(&settings));
    CAPI_TRY(open_file(file, size, is_merged, &model));
    find_config(&file, &size);

    parameter_set *set = capi_allocate(1, sizeof *set);
    capi_network *made = set ? allocate_network(file, size) : NULL;
    if (!made) {
        free(set);
        oar_model_destroy(model);
        return kPD_UNDEFINED_ERROR;
    }
    *set = (parameter_set){PTHREAD_MUTEX_INITIALIZER, settings, 1, made};
    made->set = set;
    made->users = 1;
    *network = made;

    if (oar_model_describe(model)->has_weights)
        return publish(made, model);
    oar_model_destroy(model);
    return kPD_NO_ERROR;
}

static paddle_error find_network(parameter_set *set, const void *config, size_t size,
                                 capi_network **network)
{
    capi_network **end = &set->first;
    oar_model *model;

    for (; *end; end = &(*end)->next)
        if ((*end)->config_size == size && memcmp((*end)->config, config, size) == 0)
            break;
    if (!*end) {
        CAPI_TRY(open_file(config, size, false, &model));
        oar_model_destroy(model);
        *end = allocate_network(config, size);
        if (!*end)
            return kPD_UNDEFINED_ERROR;
        (*end)->set = set;
    }
    *network = *end;
    (*network)->users++;
    set->users++;
    return borrow_parameters(*network);
}

paddle_error capi_join_network(capi_network *origin, const void *config, size_t size,
                               capi_network **network)
{
    find_config(&config, &size);
    pthread_mutex_lock(&origin->set->lock);
    const paddle_error error = find_network(origin->set, config, size, network);
    pthread_mutex_unlock(&origin->set->lock);
    return error;
}

static void remove_network(capi_network *network)
{
    capi_network **link = &network->set->first;

    while (*link != network)
        link = &(*link)->next;
    *link = network->next;
    outdate(network);
    free(network);
}

void capi_leave_network(capi_network *network)
{
    if (!network)
        return;

    parameter_set *set = network->set;
    pthread_mutex_lock(&set->lock);
    if (!--network->users && network != set->first)
        remove_network(network);
    const bool is_last = !--set->users;
    pthread_mutex_unlock(&set->lock);

    if (is_last) {
        remove_network(set->first);
        pthread_mutex_destroy(&set->lock);
        free(set);
    }
}
