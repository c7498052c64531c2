/* The decoders and the studies' tables, on records built from the vendors' register layouts. */
#include "support/unit.h"

#include <linux/perf_event.h>

#include "support/made_recording.h"

#define BIT(n)  (UINT64_C(1) << (n))
#define T(name) TRAIT_BIT(TRAIT_##name)
#define ZEN2    "AuthenticAMD,23,49,0"
#define RYZEN5K "AuthenticAMD,25,33,0" /* Zen 3, without the errata */
#define ZEN3    "AuthenticAMD,25,1,1"
#define ZEN4    "AuthenticAMD,25,17,1"
#define INTEL   "GenuineIntel,6,143,8"

enum {
    ZEN4_CAPS = 1 << 11,
    DATA = 2,
    DATA2,
    DATA3,
    ADDRESS,
};

#define LOAD_HIT            (BIT(0) | BIT(17))
#define LOAD_MISS(latency)  (LOAD_HIT | BIT(7) | BIT(20) | (uint64_t)(latency) << 32)
#define SOURCE(level, more) (2 | (uint64_t)(level) << 5 | (more))
#define HITM                BIT(23)
#define NUMBERED(n)         ((uint64_t)(n) << 33)
#define HOPS(n)             ((uint64_t)(n) << 43)
#define REMOTE              BIT(37)

static struct detail decode(const char *cpu_id, struct recorded_event event,
                            struct made_sample made)
{
    const struct recording recording = {
        .cpu_id = cpu_id, .ibs_fetch_type = MADE_IBS_FETCH, .ibs_op_type = MADE_IBS_OP};
    char raw[sizeof made.ibs_caps + sizeof made.ibs];

    memcpy(raw, &made.ibs_caps, sizeof made.ibs_caps);
    memcpy(raw + sizeof made.ibs_caps, made.ibs, sizeof made.ibs);
    return detail_of_sample(&recording, &(struct sample){.event = &event,
                                                         .latency = made.weight,
                                                         .address = made.address,
                                                         .data_source = made.data_source,
                                                         .raw = {.at = raw, .left = sizeof raw}});
}

static void records_are_decoded(void **state)
{
    const struct recorded_event fetch = {.type = MADE_IBS_FETCH};
    const struct recorded_event op = {.type = MADE_IBS_OP};
    const struct recorded_event loads = {.type = PERF_TYPE_RAW, .config = 0x1cd, .config1 = 30};
    /* clang-format off */
    const struct {
        const char *name;
        const char *cpu;
        struct recorded_event event;
        struct made_sample sample;
        struct detail want;
    } cases[] = {
        {"fetch that misses everything", ZEN4, fetch,
         {.ibs_caps = ZEN4_CAPS, .ibs = {UINT64_C(321) << 32 | BIT(50) | BIT(51) | BIT(55) | BIT(56) | BIT(58) | BIT(60)}},
         {.traits = T(FETCH) | T(L1I_MISS) | T(ITLB_MISS) | T(STLB_MISS) | T(L2_MISS) | T(OP_CACHE_MISS), .latency = 321}},
        {"Zen 3's unreliable and missing bits", ZEN3, fetch, {.ibs = {BIT(50) | BIT(51) | BIT(60)}}, {.traits = T(FETCH)}},
        {"aborted fetch", ZEN4, fetch, {.ibs = {UINT64_C(9) << 32}}, {.traits = T(FETCH)}},
        {"mispredicted branch", ZEN4, op, {.ibs[DATA] = BIT(37) | BIT(36) | BIT(35)}, {.traits = T(BRANCH) | T(TAKEN) | T(MISPREDICTED)}},
        {"branch bits of no branch", ZEN4, op, {.ibs[DATA] = BIT(36) | BIT(35)}, {0}},
        {"a real store that missed", ZEN3, op, {.ibs = {[DATA3] = 0x31960092, [ADDRESS] = 0xabc0}}, {.traits = T(STORE), .address = 0xabc0}},
        {"invalid address", ZEN3, op, {.ibs = {[DATA3] = BIT(0), [ADDRESS] = 0xabc0}}, {.traits = T(LOAD), .level = LEVEL_L1}},
        {"L2 hit", ZEN3, op, {.ibs[DATA3] = LOAD_MISS(14) & ~BIT(20)}, {.traits = T(LOAD), .level = LEVEL_L2, .latency = 14}},
        {"Zen 3 DRAM", ZEN3, op, {.ibs = {[DATA2] = 3, LOAD_MISS(250)}}, {.traits = T(LOAD), .level = LEVEL_RAM, .latency = 250}},
        {"Zen 3 remote DRAM", ZEN3, op, {.ibs = {[DATA2] = 3 | BIT(4), LOAD_MISS(400)}}, {.traits = T(LOAD), .level = LEVEL_REMOTE_RAM, .latency = 400}},
        {"Zen 3 has no state of the line", ZEN3, op, {.ibs = {[DATA2] = 2, LOAD_MISS(90)}}, {.traits = T(LOAD), .level = LEVEL_L3, .latency = 90}},
        {"nor have its later models", RYZEN5K, op, {.ibs = {[DATA2] = 2, LOAD_MISS(90)}}, {.traits = T(LOAD), .level = LEVEL_L3, .latency = 90}},
        {"erratum 1293, behind another miss", ZEN3, op, {.ibs = {[DATA2] = 3, (LOAD_MISS(200) & ~BIT(20)) | BIT(16)}}, {.traits = T(LOAD), .level = LEVEL_FILL_BUFFER, .latency = 200}},
        {"erratum 1293, a prefetch", ZEN3, op, {.ibs = {[DATA2] = 0x13, LOAD_MISS(0) | BIT(21)}}, {.traits = T(LOAD)}},
        {"behind another miss, with a source", RYZEN5K, op, {.ibs = {[DATA2] = 3, LOAD_MISS(200) | BIT(16)}}, {.traits = T(LOAD), .level = LEVEL_RAM, .latency = 200}},
        {"behind another miss, without", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs[DATA3] = LOAD_MISS(70) | BIT(16)}, {.traits = T(LOAD), .level = LEVEL_FILL_BUFFER, .latency = 70}},
        {"uncached is not L1", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs[DATA3] = LOAD_HIT | BIT(14)}, {.traits = T(LOAD), .level = LEVEL_UNCACHED}},
        {"a device", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs = {[DATA2] = 7, LOAD_HIT | BIT(14)}}, {.traits = T(LOAD), .level = LEVEL_IO}},
        {"Zen 2 has no state of a remote line", ZEN2, op, {.ibs = {[DATA2] = 4, LOAD_MISS(300)}}, {.traits = T(LOAD), .level = LEVEL_REMOTE_CACHE, .latency = 300}},
        {"Zen 2 modified", ZEN2, op, {.ibs = {[DATA2] = 2, LOAD_MISS(90)}}, {.traits = T(LOAD) | T(LOCAL_HITM), .level = LEVEL_L3, .latency = 90}},
        {"Zen 4 owned", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs = {[DATA2] = 2 | BIT(5), LOAD_MISS(90)}}, {.traits = T(LOAD), .level = LEVEL_OTHER_CACHE, .latency = 90}},
        {"Zen 4 far and modified", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs = {[DATA2] = 5, LOAD_MISS(500)}}, {.traits = T(LOAD) | T(REMOTE_HITM), .level = LEVEL_REMOTE_CACHE, .latency = 500}},
        {"Zen 4 CXL", ZEN4, op, {.ibs_caps = ZEN4_CAPS, .ibs = {[DATA2] = BIT(6), LOAD_MISS(800)}}, {.traits = T(LOAD), .level = LEVEL_CXL, .latency = 800}},
        {"L1 by flag", INTEL, loads, {.weight = 5, .address = 8, .data_source = SOURCE(0x0a, 0)}, {.traits = T(LOAD), .level = LEVEL_L1, .latency = 5, .address = 8}},
        {"local HITM", INTEL, loads, {.data_source = SOURCE(0x42, HITM | NUMBERED(3))}, {.traits = T(LOAD) | T(LOCAL_HITM), .level = LEVEL_L3}},
        {"remote HITM by flag", INTEL, loads, {.data_source = SOURCE(0x402, HITM)}, {.traits = T(LOAD) | T(REMOTE_HITM), .level = LEVEL_REMOTE_CACHE}},
        {"remote HITM by number", INTEL, loads, {.data_source = SOURCE(2, HITM | NUMBERED(11) | REMOTE)}, {.traits = T(LOAD) | T(REMOTE_HITM), .level = LEVEL_REMOTE_CACHE}},
        {"remote HITM on Crestmont", INTEL, loads, {.data_source = SOURCE(2, HITM | NUMBERED(13) | REMOTE)}, {.traits = T(LOAD) | T(REMOTE_HITM), .level = LEVEL_REMOTE_CACHE}},
        {"Zen 4's near complex", ZEN4, loads, {.data_source = SOURCE(0x402, HITM | NUMBERED(11) | REMOTE | HOPS(1))}, {.traits = T(LOAD) | T(LOCAL_HITM), .level = LEVEL_OTHER_CACHE}},
        {"Zen 4's far complex", ZEN4, loads, {.data_source = SOURCE(0x802, HITM | NUMBERED(11) | REMOTE | HOPS(2))}, {.traits = T(LOAD) | T(REMOTE_HITM), .level = LEVEL_REMOTE_CACHE}},
        {"L2 miss buffer", INTEL, loads, {.data_source = SOURCE(2, NUMBERED(5))}, {.traits = T(LOAD), .level = LEVEL_L2_MISS_BUFFER}},
        {"memory-side cache", INTEL, loads, {.data_source = SOURCE(2, NUMBERED(6))}, {.traits = T(LOAD), .level = LEVEL_MEMORY_SIDE_CACHE}},
        {"L0", INTEL, loads, {.data_source = SOURCE(2, NUMBERED(7))}, {.traits = T(LOAD), .level = LEVEL_L0}},
        {"remote RAM", INTEL, loads, {.data_source = SOURCE(2, NUMBERED(13) | REMOTE)}, {.traits = T(LOAD), .level = LEVEL_REMOTE_RAM}},
        {"remote RAM before Skylake", INTEL, loads, {.data_source = SOURCE(0x102, NUMBERED(3) | REMOTE)}, {.traits = T(LOAD), .level = LEVEL_REMOTE_RAM}},
        {"a miss of L3 is not L3", INTEL, loads, {.data_source = SOURCE(0x44, NUMBERED(3))}, {.traits = T(LOAD)}},
        {"store", INTEL, {.type = PERF_TYPE_RAW, .config = 0x82d0}, {.data_source = 4}, {.traits = T(STORE)}},
        {"ITLB miss", INTEL, {.type = PERF_TYPE_RAW, .config = 0x1c6, .config1 = 0x14}, {0}, {.traits = T(FETCH) | T(ITLB_MISS)}},
        {"ITLB miss on Granite Rapids", INTEL, {.type = PERF_TYPE_RAW, .config = 0x3c6, .config1 = 0x14}, {0}, {.traits = T(FETCH) | T(ITLB_MISS)}},
        {"misprediction on Skylake", INTEL, {.type = PERF_TYPE_RAW, .config = 0x4c5}, {0}, {.traits = T(MISPREDICTED)}},
        {"Intel's code on AMD", ZEN4, {.type = PERF_TYPE_RAW, .config = 0xc4}, {0}, {0}},
    };
    /* clang-format on */

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct detail got = decode(cases[i].cpu, cases[i].event, cases[i].sample);
        const struct detail *want = &cases[i].want;

        if (got.traits != want->traits || got.level != want->level ||
            got.latency != want->latency || got.address != want->address)
            fail_msg("%s: traits %#x, %s, latency %d, address %#x", cases[i].name, got.traits,
                     memory_level_names[got.level], (int)got.latency, (unsigned)got.address);
    }
}

struct batch {
    int count; /* 0 ends a list */
    struct made_sample sample;
};

/* The study's table as text, with each run of spaces made one. */
static void assert_table(struct made_machine machine, const struct batch *batches, const char *want)
{
    struct buffer file = {0};
    struct buffer text = {0};

    machine.functions[0] = "first";
    machine.functions[1] = "second";
    made_begin(&file, &machine);
    for (; batches->count; batches++)
        for (int i = 0; i < batches->count; i++)
            made_add(&file, batches->sample);

    const char *report = made_report(&file, (struct report_request){0});
    assert_non_null(report);
    for (const char *at = report; *at; at++)
        if (*at != ' ' || (at[-1] != ' ' && at[-1] != '\n'))
            buffer_putc(&text, *at);
    assert_contains(text.data, want);
    assert_true(text_ends_with(text.data, want));
    buffer_free(&file);
    buffer_free(&text);
}

#define FIRST  .ip = MADE_FUNCTION(0)
#define SECOND .ip = MADE_FUNCTION(1)

static void frontend_shows_misses_and_latency(void **state)
{
    (void)state;
    assert_table((struct made_machine){ZEN3, "frontend", .events = {{"f", MADE_IBS_FETCH}}},
                 (struct batch[]){{6, {FIRST, .ibs = {BIT(50) | UINT64_C(4) << 32}}},
                                  {1, {FIRST, .ibs = {BIT(50) | BIT(55) | UINT64_C(11) << 32}}},
                                  {3, {SECOND, .ibs = {BIT(50) | BIT(58) | UINT64_C(90) << 32}}},
                                  {0}},
                 "SHARE SAMPLES OP-CACHE L1I L2 ITLB STLB CYCLES OBJECT FUNCTION\n"
                 "75.00% 3 - - 3 0 0 90.0 program second\n"
                 "25.00% 7 - - 0 1 0 5.0 program first\n");
    assert_table((struct made_machine){INTEL, "frontend",
                                       .events = {{"dsb", PERF_TYPE_RAW, 0x1c6, 0x11},
                                                  {"l1i", PERF_TYPE_RAW, 0x1c6, 0x12}}},
                 (struct batch[]){{4, {0, FIRST}}, {1, {1, SECOND}}, {0}},
                 "80.00% 4 4 0 - - - - program first\n"
                 "20.00% 1 0 1 - - - - program second\n");
}

static void branches_show_how_often_they_are_mispredicted(void **state)
{
    (void)state;
    assert_table((struct made_machine){ZEN4, "branches", .events = {{"op", MADE_IBS_OP}}},
                 (struct batch[]){{9, {FIRST, .ibs[DATA] = BIT(37) | BIT(35)}},
                                  {3, {SECOND, .ibs[DATA] = BIT(37)}},
                                  {1, {SECOND, .ibs[DATA] = BIT(37) | BIT(36)}},
                                  {5, {SECOND, .ibs[DATA3] = LOAD_HIT}},
                                  {0}},
                 "100.00% 4 4 0 1 25.0 program second+0x10\n"
                 "0.00% 9 9 9 0 0.0 program first+0x10\n");
    /* Two events with their own periods: 2 x 10 mispredictions in 4 x 100 branches. */
    assert_table((struct made_machine){INTEL, "branches",
                                       .events = {{"missed", PERF_TYPE_RAW, 0xc5, 0, 10},
                                                  {"all", PERF_TYPE_RAW, 0xc4, 0, 100}}},
                 (struct batch[]){{2, {0, FIRST}}, {4, {1, FIRST}}, {0}},
                 "100.00% 6 4 - 2 5.0 program first+0x10\n");
}

static void memory_shows_latency_by_level(void **state)
{
    (void)state;
    assert_table((struct made_machine){ZEN3, "memory", .events = {{"op", MADE_IBS_OP}}},
                 (struct batch[]){{6, {FIRST, .ibs[DATA3] = LOAD_HIT}},
                                  {1, {FIRST, .ibs = {[DATA2] = 3, LOAD_MISS(200)}}},
                                  {1, {FIRST, .ibs = {[DATA2] = 3, LOAD_MISS(301)}}},
                                  {7, {FIRST, .ibs[DATA3] = 0x31960092}},
                                  {0}},
                 "75.00% 6 - - L1\n"
                 "25.00% 2 250.5 301 local RAM\n");
}

static void c2c_shows_only_contended_lines(void **state)
{
    const uint64_t hit = SOURCE(0x0a, 0);
    const uint64_t modified = SOURCE(0x42, HITM);

    (void)state;
    assert_table(
        (struct made_machine){
            INTEL, "c2c",
            .events = {{"loads", PERF_TYPE_RAW, 0x1cd}, {"stores", PERF_TYPE_RAW, 0x2cd}}},
        (struct batch[]){
            {2, {1, FIRST, .tid = 101, .cpu = 1, .address = 0x9000, .data_source = 4}},
            {3, {0, SECOND, .tid = 102, .cpu = 2, .address = 0x9008, .data_source = modified}},
            /* Shared, but only read; and written, but by one thread that moved. */
            {9, {0, FIRST, .tid = 101, .cpu = 1, .address = 0x9040, .data_source = hit}},
            {9, {0, FIRST, .tid = 102, .cpu = 2, .address = 0x9040, .data_source = hit}},
            {9, {1, FIRST, .cpu = 1, .address = 0x9080, .data_source = 4}},
            {9, {1, FIRST, .cpu = 2, .address = 0x9080, .data_source = 4}},
            {0}},
        "THREADS WORDS FUNCTION LINE\n"
        "100.00% 5 100 3 0 3 2 2 2 2 second 0x9000\n");
}

/* Neither in the registers, nor in what the kernel makes of them for perf mem record. */
static void c2c_on_zen3_does_not_count_what_it_cannot_see(void **state)
{
    const uint64_t no_snoop = SOURCE(0x42, BIT(19));
    const struct batch batches[] = {
        {2,
         {FIRST, .tid = 101, .cpu = 1, .address = 0x9000, .data_source = 4,
          .ibs = {[DATA3] = 0x31960092, 0x9000}}},
        {3,
         {FIRST, .tid = 102, .cpu = 2, .address = 0x9008, .data_source = no_snoop,
          .ibs = {[DATA2] = 2, LOAD_MISS(90), 0x9008}}},
        {0}};
    const uint32_t types[] = {MADE_IBS_OP, PERF_TYPE_RAW};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_table((struct made_machine){ZEN3, "c2c", .events = {{"op", types[i]}}}, batches,
                     "LINE\n- 5 100 - - 3 2 2 2 2 first 0x9000\n");
}

static void tiers_rank_pages_by_their_share_of_remote_loads(void **state)
{
    (void)state;
    assert_table((struct made_machine){INTEL, "tiers", .events = {{"r", PERF_TYPE_RAW, 0x2d3}}},
                 (struct batch[]){{1, {FIRST, .address = 0x5123}},
                                  {2, {FIRST, .address = 0x7000}},
                                  {1, {FIRST, .address = 0x7ff8}},
                                  {0}},
                 "75.00% 3 100 - [unknown] 0x7000\n"
                 "25.00% 1 100 - [unknown] 0x5000\n");
    assert_table((struct made_machine){ZEN3, "tiers", .events = {{"op", MADE_IBS_OP}}},
                 (struct batch[]){{5, {FIRST, .ibs = {[DATA2] = 3, LOAD_MISS(200), 0x5000}}},
                                  {1, {FIRST, .ibs = {[DATA2] = 0x13, LOAD_MISS(400), 0x7000}}},
                                  {0}},
                 "PAGE\n100.00% 1 100 400.0 [unknown] 0x7000\n");
}

static void branch_stack_entries_are_decoded(void **state)
{
    const struct perf_branch_entry entries[] = {
        {.from = 1, .mispred = 1}, {.from = 2, .predicted = 1, .cycles = 7}, {.from = 3}};
    const uint32_t traits[] = {T(BRANCH) | T(MISPREDICTED), T(BRANCH), T(BRANCH)};
    struct cursor cursor = {.at = (const char *)entries, .left = sizeof entries};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        uint64_t address;
        const struct detail detail = detail_of_branch(&cursor, &address);

        assert_int_equal(address, i + 1);
        assert_int_equal(detail.traits, traits[i]);
        assert_int_equal((detail.known & T(MISPREDICTED)) != 0, i < 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_decoded),
        cmocka_unit_test(frontend_shows_misses_and_latency),
        cmocka_unit_test(branches_show_how_often_they_are_mispredicted),
        cmocka_unit_test(memory_shows_latency_by_level),
        cmocka_unit_test(c2c_shows_only_contended_lines),
        cmocka_unit_test(c2c_on_zen3_does_not_count_what_it_cannot_see),
        cmocka_unit_test(tiers_rank_pages_by_their_share_of_remote_loads),
        cmocka_unit_test(branch_stack_entries_are_decoded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
