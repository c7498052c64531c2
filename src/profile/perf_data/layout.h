/* The parts of the perf.data format that linux/perf_event.h does not define.
 *
 * What countertop adds follows the string of FEATURE_VERSION, where perf does not look:
 * EXTRAS_MARK, then texts of the form KEY=VALUE, each ending in a NUL. That record may come any
 * number of times. Readers ignore unknown keys. All of this is stored in files, so it never
 * changes. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_DATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" when little-endian */

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16, /* an offset and a size */
    RECORD_HEADER_SIZE = 8,
    MAX_RECORD_SIZE = 65528,
    STORED_ATTR_SIZE = 128, /* perf 6.1 refuses a larger one */
};

enum tool_record {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66, /* its payload follows the record */
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71, /* likewise */
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_TYPE_LIMIT = 256, /* far above any in use: a larger type is damage */
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_PMUS = 16,
    FEATURE_DIRECTORY = 24,
};

enum {
    EVENT_UPDATE_NAME = 2,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_SWITCH_PREEMPTED = 1 << 14,
    READ_FORMAT_LOST = 1 << 4,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* With `perf record --call-graph fp,defer`, a chain ends in this mark and a cookie. Its user part
 * comes later, in a record with the same cookie. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
enum {
    RECORD_DEFERRED_CHAIN = 22
};

/* How a stack ends. An unwound chain that is not whole has STACK_END_MARK plus the reason as its
 * outermost caller. Nothing is ever mapped there, so other readers show an unknown frame. */
enum stack_end {
    STACK_WHOLE,
    STACK_BEYOND_COPY, /* it is longer than the part that the kernel copied */
    STACK_TOO_DEEP,    /* it has more frames than a chain holds */
    STACK_NO_RULE,     /* some code has neither an unwind table nor a frame pointer */
    STACK_UNREADABLE,  /* its memory was out of reach, or did not fit the rules */
    STACK_UNCHECKED,   /* never stored: frame pointers led through it, and may have skipped any part
                        */
    STACK_END_COUNT,
};
#define STACK_END_MARK UINT64_C(0xc00)

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

#define EXTRAS_MARK           "countertop"
#define EXTRA_STUDY           "study"
#define EXTRA_SCOPE           "scope"
#define EXTRA_STACK_COPY      "stack_copy" /* in bytes; only if the chains were unwound */
#define EXTRA_WAITS           "waits" /* 1: a sample of a context switch lasts until its thread is back */
#define EXTRA_GAP             "gap_ns" /* the most that a cgroup, made again, ran unseen so far */
#define EXTRA_PAGE_SIZE       "page_size"
#define EXTRA_LINE_SIZE       "line_size"
#define EXTRA_KERNEL_BUILD_ID "kernel_build_id"
#define EXTRA_CPUID           "cpuid"   /* "LEAF.SUBLEAF EAX EBX ECX EDX" in hex; repeated */
#define EXTRA_SYMBOLS         "symbols" /* a build id, then lines of "OFFSET SIZE NAME" in hex */
#define EXTRA_DURATION        "duration_ns" /* the last record of a whole recording */
