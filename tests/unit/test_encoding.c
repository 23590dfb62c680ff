#include "tests/unit/sample.h"

#include "common/base/encoding.h"

/* Each result is Python's; none stands for an error. */
static const struct {
    bool (*convert)(struct arena *, struct bytes *, const char *, const char *, struct error *);
    const char *encoding;
    const char *errors;
    struct bytes given;
    struct bytes wanted;
} cases[] = {
    {encoding_encode, "iso8859_15", "strict", BYTES("é€"), BYTES("\351\244")},
    {encoding_encode, "Latin-1", "strict", BYTES("é"), BYTES("\351")},
    {encoding_encode, "latin_1", "strict", BYTES("é€"), {0}},
    {encoding_encode, "latin-1", "replace", BYTES("é€x"), BYTES("\351\077x")},
    {encoding_encode, "ascii", "ignore", BYTES("é€x"), BYTES("x")},
    {encoding_encode, "us-ascii", "backslashreplace", BYTES("é€😀"), BYTES("\134xe9\134u20ac\134U0001f600")},
    {encoding_encode, "ascii", "xmlcharrefreplace", BYTES("é€"), BYTES("&#233;&#8364;")},
    {encoding_encode, "utf-8-sig", "strict", BYTES("é"), BYTES("\357\273\277\303\251")},
    {encoding_encode, "utf_16_be", "strict", BYTES("é😀"), BYTES("\000\351\330=\336\000")},
    {encoding_encode, "1252", "strict", BYTES("€"), BYTES("\200")},
    {encoding_encode, "mac_roman", "strict", BYTES("é"), BYTES("\216")},
    {encoding_encode, "iso2022_jp", "replace", BYTES("日本é"), BYTES("\033$BF|K\134\033(B\077")},
    {encoding_encode, "iso2022_jp", "strict", BYTES("日本"), BYTES("\033$BF|K\134\033(B")},
    {encoding_encode, "koi8_r", "strict", BYTES("я"), BYTES("\321")},
    {encoding_decode, "iso8859-15", "strict", BYTES("\244"), BYTES("€")},
    {encoding_decode, "utf_8", "strict", BYTES("a\377"), {0}},
    {encoding_decode, "utf8", "replace", BYTES("\342\202a\360\237\230\355\240\200\364\220"),
     BYTES("\uFFFDa\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD")},
    {encoding_decode, "ascii", "backslashreplace", BYTES("a\377"), BYTES("a\\xff")},
    {encoding_decode, "utf-8-sig", "strict", BYTES("\357\273\277a"), BYTES("a")},
    {encoding_decode, "utf-16", "strict", BYTES("\376\377\000a"), BYTES("a")},
    {encoding_decode, "utf-16-le", "replace", BYTES("\000\334a\000b"), BYTES("\uFFFDa\uFFFD")},
    {encoding_decode, "cp1252", "ignore", BYTES("\201a"), BYTES("a")},
    {encoding_decode, "no-such", "strict", BYTES("a"), {0}},
};

static void text_is_converted_as_python_converts_it(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes text = cases[i].given;
        struct error err;
        bool ok = cases[i].convert(*state, &text, cases[i].encoding, cases[i].errors, &err);

        if (ok != (cases[i].wanted.data != NULL) || (ok && !bytes_equal(text, cases[i].wanted)))
            fail_msg("case %zu, %s: %s", i, cases[i].encoding, ok ? text.data : err.text);
    }
}

static void a_fault_is_reported_with_its_line(void **state)
{
    struct bytes text = BYTES("a\nb\xff");
    struct error err;

    assert_false(encoding_decode(*state, &text, "ascii", NULL, &err));
    assert_string_equal(err.text, "line 2 is not ascii: cannot decode the byte 0xff");
    assert_false(encoding_decode(*state, &text, "ascii", "lenient", &err));
    assert_false(encoding_decode(*state, &text, "", NULL, &err));
    assert_true(encoding_decode(*state, &text, "ascii", "surrogateescape", &err));
    assert_string_equal(text.data, "a\nb\xff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(text_is_converted_as_python_converts_it),
        SAMPLE_TEST(a_fault_is_reported_with_its_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
