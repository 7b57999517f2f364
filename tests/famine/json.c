/* Parsing JSON, with a token that ends on each byte around the sizes of Jansson's buffer. */
#include "base/json.h"

#include "base/memory.h"
#include "famine/story.h"

static void parse(const void *text)
{
    json_t *object, *expected = json_loads(text, 0, NULL);
    json_error_t error;

    INSIST(oar__parse_json(text, strlen(text), &object, &error));
    ck_assert_msg(json_equal(object, expected), "%s", (const char *)text);
    json_decref(object);
    json_decref(expected);
}

TEST(a_token_of_any_length_is_read_rightly_or_not_at_all)
{
    static const char *const forms[] = {"{\"a\":1,\"%0*d\":2}", "{\"a\":\"\\\",%0*d,\"}",
                                        " {\"a\":[1,0.%0*d,2]}"};

    for (size_t i = 0; i < OAR_LENGTH(forms); i++)
        for (int digits = 1; digits <= 66; digits++)
            play_starving(parse, oar__arena_text(test_arena(), forms[i], digits, 7));
    play_starving(parse, "\n{ }\n");
}

TEST(a_fault_is_told_as_jansson_tells_it)
{
    static const char *const texts[] = {"{",          "{,}",        "{}}",
                                        "{\"a\":1,}", "\n{\n\"a\\", "{\"a\":1,\n\"a\":2}"};
    json_error_t error, expected;
    json_t *object;

    for (size_t i = 0; i < OAR_LENGTH(texts); i++) {
        ck_assert_ptr_null(json_loads(texts[i], JSON_REJECT_DUPLICATES, &expected));
        ASSERT_OK(oar__parse_json(texts[i], strlen(texts[i]), &object, &error));
        ck_assert_ptr_null(object);
        ck_assert_str_eq(error.text, expected.text);
        ck_assert_int_eq(error.line, expected.line);
        ck_assert_int_eq(error.position, expected.position);
    }
    ASSERT_OK(oar__parse_json("[]", 2, &object, &error));
    ck_assert(!object && strcmp(error.text, "'{' expected") == 0);
}
