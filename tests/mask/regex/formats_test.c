#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "mask/regex/distance.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/terms.h"

static ld_term format_of(struct ld_pool *pool, const char *name) {
    ld_term term;
    assert_true(ld_term_format(pool, ld_bytes_of(name), &term));
    return term;
}

static void each_format_takes_its_strings(void **state) {
    static const struct examples cases[] = {
        {"date", {"0001-01-01", "9999-12-31"}, {"0000-01-01", "2024-1-01", "2024-01-01T"}},
        {"time",
         {"00:00:00Z", "12:30:59.25-07:00", "23:59:60z"},
         {"12:30:00", "24:00:00Z", "12:30:60Z", "23:59:60+01:00", "12:30:00.Z"}},
        {"date-time", {"2024-02-29T12:00:00Z"}, {"2024-02-29 12:00:00Z", "2023-02-29T12:00:00Z"}},
        {"duration", {"P3W", "P1Y2M3DT4H5M6S", "PT5M"}, {"P", "P1DT", "P1Y3D", "P1W1D", "PT1.5S"}},
        {"uuid", {"123e4567-E89B-12d3-a456-426614174000"}, {"123e4567e89b12d3a456426614174000"}},
        {"hostname", {"a", "3com.example", "a--b.c"}, {"", "a.", "-a", "a-", "a..b", "a_b", "é"}},
        {"hostname", {"x", "xn", "x-n", "xn-a.xna--b"}, {"xn--q", "a.XN--q", "xn-", "x-"}},
        {"hostname",
         {"xn--bcher-kva.de", "a.XN--P1AI", "www.xn--mgbh0fb.xn--kgbechtv", "xn--fa-hia.3m"},
         {"xn--bcher-k", "xn--bcher-kva-", "xn--a", "xn--ls8h.la", "3m.xn--kgbechtv"}},
        {"email", {"a@b", "a@1.b2-c"}, {"marta@lund.no.1", "a@b.-c"}},
        {"ipv4network",
         {"10.0.0.0/8", "172.16.0.0/12", "0.0.0.0/0", "1.2.3.4", "1.2.3.254/31"},
         {"10.0.0.1/8", "172.17.0.0/12", "1.2.3.4/33", "1.2.3.255/31"}},
        {"ipv6network",
         {"::/0", "fe80::/10", "2001:db8::/32", "2001:db8::/64", "::1/128"},
         {"fe80::/8", "2001:db8::/16", "::1/64", "::/129"}},
        {"ipv6network",
         {"2001:db8::2/127", "::ffff:0:0/96", "2001:db8::100/120", "2001:db8:0:0:0:0:0:0/32"},
         {"2001:db8::3/127", "::ffff:0:0/95", "2001:db8::100/119", "2001:db8:0:0/32", "1::0:0/8"}},
        {"base64", {"", "YQ==", "YWI=", "YW+/"}, {"Y", "YQ", "YQ=a", "YW-_"}},
        {"base64url", {"YQ==", "YQ", "YW-_"}, {"Y", "YW+/"}},
        {"name-email", {"Ann Lee <a@b.se>", "a@b.se"}, {"Ann", "Ann <a>"}},
        {"fraction", {"-1/3", "2", "0.5"}, {"1/0", "a"}},
        {"cidrv4", {"10.0.0.1/8"}, {"10.0.0.1"}},
        {"e164", {"+4681234567"}, {"4681234567", "+0681234567"}},
        {"jwt", {"eyJhbGciOiJub25lIn0.e30."}, {"a.b.c", "eyJa.b"}},
        {"idn-hostname", {"a", "a--b.c", "abc--d"}, {"", "a b", "-a", "xn--a", "a.bc--d"}},
        {"idn-hostname",
         {"münchen.de", "пример.рф", "例え.テスト", "실례.테스트", "مثال.إختبار", "उदाहरण.परीक्षा"},
         {"München.de", "é-.fr", "ab--é", "a÷b", "aא", "1a.א", "ि.in"}},
        {"regex",
         {"", "^(?:[a-z_-]+|\\d{2,10}?)\\.é$", "((((a))))(?!b)", "[^^][-a][a-]"},
         {"*", "a**", "[", "(a", "\\"}},
        {"regex", {"a|", "[0-5]{3,}"}, {"[z-a]", "a{3,2}", "^*", "(?=a)+", "a)", "\\q"}},
        {"regex", {"(?<=a)(?<n>b)\\1", "[^]", "a{10,200}"}, {"(?<n>a)(?<n>b)", "(?P<n>a)"}},
        {"python-regex", {"(?P<n>a)b", "(?i)a"}, {"(?<n>a)", "[^]"}},
        {"email",
         {"a.b+c@example.org", "\"a @\\\"\"@b", "a@[10.0.0.1]", "a@[IPv6:::1]"},
         {"a", "a@", ".a@b", "a..b@c", "a@b..c", "a@b-", "a@[10.0.0]", "é@b"}},
        {"idn-email", {"é@日本.example"}, {"é", "é @b"}},
        {"uri",
         {"https://u:p@example.org:80/a//b%20?q=/?#f", "urn:a:b", "a:", "a://[::1]", "a://[v1.x]"},
         {"", "/a", "1a:b", "a:%2", "a://b:c", "a: ", "a:é", "a:##", "a://[::1"}},
        {"uri",
         {"file:///a", "http://a:65535", "http://a:", "httpx://"},
         {"http://", "HTTPS:", "https:///?a", "a://b:65536", "a://:80", "a://u@"}},
        {"uri-reference", {"", "../a:b", "//h", "?q", "a:b"}, {"1:b", "a b", "//a@b@c"}},
        {"iri", {"a://é/日本?\uE000"}, {"é", "a:\uE000"}},
        {"iri-reference", {"é/日本#😊"}, {"é\\"}},
        {"uri-template", {"", "/a{/b*,c.d:12}{?e}"}, {"{", "{}", "{a:0}", "a}", "a b"}},
        {"json-pointer", {"", "/", "/a~0~1/é"}, {"a", "/~", "/~2"}},
        {"relative-json-pointer", {"0", "12#", "1/a"}, {"", "01", "-1", "1#/a"}},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        assert_examples(*state, format_of(*state, cases[i].name), &cases[i]);
    }
}

static void no_number_runs_on(void **state) {
    static const struct {
        const char *format, *before, *after;
        char digit;
        int most;
    } cases[] = {
        {"time", "14:30:00.", "Z", '0', 20},
        {"time", "23:59:60.", "Z", '9', 20},
        {"date-time", "2024-03-15T14:30:00.", "+01:00", '0', 20},
        {"duration", "P", "W", '9', 100},
        {"duration", "P1Y2M", "D", '0', 100},
        {"duration", "PT1H", "M", '0', 100},
        {"fraction", "-", "/3", '1', 100},
        {"fraction", "1/", "", '3', 100},
        {"fraction", "0.", "", '3', 100},
        {"relative-json-pointer", "", "#", '1', 100},
        {"uri", "http://a:", "65535/", '0', 5},
        {"uri", "a://[v", ".x]", '1', 100},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        ld_term format = format_of(*state, cases[i].format);
        char digits[128];
        memset(digits, cases[i].digit, sizeof digits);
        for (int count = cases[i].most; count <= cases[i].most + 1; count++) {
            char text[160];
            snprintf(text, sizeof text, "%s%.*s%s", cases[i].before, count, digits, cases[i].after);
            assert_int_equal(ld_term_matches(*state, format, ld_bytes_of(text)),
                             count == cases[i].most);
        }
    }
}

static void dates_are_those_of_the_calendar(void **state) {
    ld_term date = format_of(*state, "date");
    for (int year = 1896; year <= 2004; year++) {
        for (int month = 0; month <= 13; month++) {
            for (int day = 0; day <= 32; day++) {
                struct tm time = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
                timegm(&time);
                char text[32];
                snprintf(text, sizeof text, "%04d-%02d-%02d", year, month, day);
                assert_int_equal(ld_term_matches(*state, date, ld_bytes_of(text)),
                                 time.tm_mon == month - 1 && time.tm_mday == day);
            }
        }
    }
    assert_int_equal(ld_term_count(*state, date, UINT64_MAX),
                     9999 * 365 + 9999 / 4 - 9999 / 100 + 9999 / 400);
}

static void addresses_are_those_that_inet_pton_takes(void **state) {
    static const char *const parts[] = {"1:", "1:", "aB0f:", "1:2:3:", ":",  "::",     "0",
                                        "1.", "01", "255.",  "256",    "12", "1.2.3.4"};
    ld_term ipv4 = format_of(*state, "ipv4");
    ld_term ipv6 = format_of(*state, "ipv6");
    uint64_t seed = 1;
    int valid = 0;
    for (int i = 0; i < 200000; i++) {
        char text[128];
        char *end = text;
        for (uint32_t count = 1 + random_below(&seed, 7); count > 0; count--) {
            end = stpcpy(end, parts[random_below(&seed, LD_COUNT_OF(parts))]);
        }
        struct in6_addr address;
        int is_ipv6 = inet_pton(AF_INET6, text, &address);
        assert_int_equal(ld_term_matches(*state, ipv6, ld_bytes_of(text)), is_ipv6);
        assert_int_equal(ld_term_matches(*state, ipv4, ld_bytes_of(text)),
                         inet_pton(AF_INET, text, &address));
        valid += is_ipv6;
    }
    assert_true(valid > 1000);
}

static void a_hostname_and_its_labels_have_limits(void **state) {
    ld_term hostname = format_of(*state, "hostname");
    ld_term label = ld_term_and(*state, hostname, term_of(*state, "[^.]*"));
    assert_true(ld_term_has_length(*state, hostname, 253, 253));
    assert_false(ld_term_has_length(*state, hostname, 254, LD_UNBOUNDED));
    assert_true(ld_term_has_length(*state, label, 63, 63));
    assert_false(ld_term_has_length(*state, label, 64, LD_UNBOUNDED));
}

static void formats_are_told_apart_without_counting_characters(void **state) {
    struct ld_pool *pool = *state;
    ld_term hostname = format_of(pool, "hostname");
    ld_term others[] = {format_of(pool, "uri"), format_of(pool, "email"), format_of(pool, "ipv6"),
                        ld_term_not(pool, format_of(pool, "uri-reference"))};
    for (size_t i = 0; i < LD_COUNT_OF(others); i++) {
        pool->meter->work = 0;
        assert_true(ld_term_is_empty(pool, ld_term_and(pool, hostname, others[i])));
        assert_in_range(pool->meter->work, 1, 150000);
    }
}

static void formats_of_host_names_are_subtracted_without_a_search(void **state) {
    struct ld_pool *pool = *state;
    ld_term hostname = format_of(pool, "hostname");
    ld_term idn = format_of(pool, "idn-hostname");
    ld_term only_ascii = ld_term_difference(pool, hostname, idn);
    ld_term only_wide = ld_term_difference(pool, idn, hostname);
    assert_true(ld_term_matches(pool, only_ascii, ld_bytes_of("xn--9ca.ab--c")));
    assert_false(ld_term_matches(pool, only_ascii, ld_bytes_of("xn--9ca.abc")));
    assert_true(ld_term_matches(pool, only_wide, ld_bytes_of("xn--9ca.é")));
    assert_false(ld_term_matches(pool, only_wide, ld_bytes_of("xn--9ca.e")));
    pool->meter->work = 0;
    ld_term rest = only_ascii;
    for (const char *character = "xn--bcher-and-sons"; *character != '\0'; character++) {
        rest = ld_term_step(pool, rest, (uint8_t)*character);
        assert_in_range(ld_term_distance(pool, ld_term_narrow_captured(pool, rest), 0), 3, 16);
    }
    assert_in_range(pool->meter->work, 1, 500000);
}

static void a_name_with_no_room_for_a_wide_character_is_soon_ruled_out(void **state) {
    struct ld_pool *pool = *state;
    ld_term name = ld_term_and(pool, format_of(pool, "idn-hostname"), term_of(pool, ".*ü.*[.]de"));
    pool->meter->work = 0;
    name = ld_term_step(pool, ld_term_step(pool, name, 'x'), 'n');
    int hyphens = 0;
    while ((name = ld_term_step(pool, name, '-')) != LD_TERM_EMPTY) {
        hyphens++;
    }
    assert_in_range(hyphens, 40, 59);
    assert_in_range(pool->meter->work, 1, 10000000);
}

static void other_names_are_no_formats(void **state) {
    static const char *const names[] = {"", "int32", "Date", "_octet"};
    for (size_t i = 0; i < LD_COUNT_OF(names); i++) {
        ld_term term;
        assert_false(ld_term_format(*state, ld_bytes_of(names[i]), &term));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(each_format_takes_its_strings),
        POOL_TEST(no_number_runs_on),
        POOL_TEST(dates_are_those_of_the_calendar),
        POOL_TEST(addresses_are_those_that_inet_pton_takes),
        POOL_TEST(a_hostname_and_its_labels_have_limits),
        POOL_TEST(formats_are_told_apart_without_counting_characters),
        POOL_TEST(formats_of_host_names_are_subtracted_without_a_search),
        POOL_TEST(a_name_with_no_room_for_a_wide_character_is_soon_ruled_out),
        POOL_TEST(other_names_are_no_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
