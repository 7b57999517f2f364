/* What the machines on one set of parameters share.
 *
 * A model never changes, so new parameters make a new *edition* of each network. A machine goes on
 * with its edition until it sees that this is outdated. Any thread may call these functions. */
#ifndef CAPI_NETWORKS_H
#define CAPI_NETWORKS_H

#include "errors.h"

/* One config on a set of parameters. It counts its users, and the set lasts as long as any has one.
 */
typedef struct capi_network capi_network;

/* A network's model with the parameters of one time. */
typedef struct capi_edition capi_edition;

/* The first network of a new set of parameters. With `is_merged`, they follow the config.
 * If this or the next function sets `*network`, the caller must leave it, even after a failure. */
paddle_error capi_create_network(const void *file, size_t size, bool is_merged,
                                 capi_network **network);

/* A network on the parameters of `origin`. Those of equal configs are one, and pack weights once.
 */
paddle_error capi_join_network(capi_network *origin, const void *config, size_t size,
                               capi_network **network);
void capi_leave_network(capi_network *network);

/* Replaces the set's parameters by those that `options` leads to. */
paddle_error capi_replace_parameters(capi_network *network, const oar_model_options *options);

/* The current edition, for the caller to release before it leaves the network. */
paddle_error capi_take_edition(capi_network *network, capi_edition **edition);
void capi_release_edition(capi_edition *edition);

/* These two take no lock. */
bool capi_is_outdated(const capi_edition *edition);
const oar_model_info *capi_describe(const capi_edition *edition);

/* A predictor for the caller alone. With a `layer`, it fetches that and all that were asked for
 * before, so the weights are packed only once more, however many layers are read. */
paddle_error capi_make_predictor(capi_edition *edition, const char *layer,
                                 oar_predictor **predictor);

#endif
