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
};

enum {
    EVENT_UPDATE_NAME = 2,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    READ_FORMAT_LOST = 1 << 4,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

#define EXTRAS_MARK           "countertop"
#define EXTRA_STUDY           "study"
#define EXTRA_SCOPE           "scope"
#define EXTRA_PAGE_SIZE       "page_size"
#define EXTRA_LINE_SIZE       "line_size"
#define EXTRA_KERNEL_BUILD_ID "kernel_build_id"
#define EXTRA_CPUID           "cpuid"   /* "LEAF.SUBLEAF EAX EBX ECX EDX" in hex; repeated */
#define EXTRA_SYMBOLS         "symbols" /* a build id, then lines of "OFFSET SIZE NAME" in hex */
#define EXTRA_DURATION        "duration_ns" /* the last record of a whole recording */
