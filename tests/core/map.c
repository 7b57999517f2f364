#include "base/map.h"
#include "support/tensors.h"
#include "support/test.h"

/* The keys' low halves collide often, so that removals have long probes to mend. */
TEST(a_map_agrees_with_an_array_through_random_changes)
{
    enum { KEYS = 200 };
    static int items[KEYS];
    bool is_present[KEYS] = {0};
    test_random random = {1};
    oar_map map = {0};

    for (int change = 0; change < 5000; change++) {
        const uint64_t at = (uint64_t)test_between(&random, 0, KEYS - 1);

        is_present[at] = test_chance(&random, 50);
        if (is_present[at])
            ck_assert(oar__map_put(test_arena(), &map, (oar_key){at % 7 - 3, at}, &items[at]));
        else
            oar__map_remove(&map, (oar_key){at % 7 - 3, at});

        bool agrees = true;
        for (uint64_t i = 0; i < KEYS; i++)
            agrees &=
                oar__map_find(&map, (oar_key){i % 7 - 3, i}) == (is_present[i] ? &items[i] : NULL);
        ck_assert_msg(agrees, "after change %d", change);
    }
}
