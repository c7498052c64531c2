#include "countertop/kernel/cpu_identity.h"

#include <inttypes.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/file.h"
#include "countertop/base/text.h"
#include "countertop/kernel/sysfs.h"

/* The fields of one processor in /proc/cpuinfo, on any architecture. */
struct description {
    char vendor[16];
    char name[128];
    long processor;
    long family, model, stepping; /* x86 */
    long implementer, part;       /* Arm */
    long machine;                 /* s390 */
    long pvr;                     /* POWER */
};

static long number_after(const char *text, const char *label, int base)
{
    const char *found = strstr(text, label);

    return found ? strtol(found + strlen(label), NULL, base) : 0;
}

static void take_field(struct description *cpu, const char *key, const char *value)
{
    const struct {
        const char *key;
        long *field;
    } numbers[] = {
        {"processor", &cpu->processor},
        {"cpu family", &cpu->family},
        {"model", &cpu->model},
        {"stepping", &cpu->stepping},
        {"CPU implementer", &cpu->implementer},
        {"CPU part", &cpu->part},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(key, numbers[i].key) == 0)
            *numbers[i].field = strtol(value, NULL, 0);
    if (strcmp(key, "vendor_id") == 0)
        text_copy(cpu->vendor, sizeof cpu->vendor, value);
    else if (strcmp(key, "model name") == 0)
        text_copy(cpu->name, sizeof cpu->name, value);
    else if (text_after(key, "processor "))
        cpu->machine = number_after(value, "machine = ", 10);
    else if (strcmp(key, "revision") == 0 && strstr(value, "(pvr "))
        cpu->pvr = number_after(value, "(pvr ", 16) << 16 | strtol(strrchr(value, ' '), NULL, 16);
}

/* Stops at the processor wanted: the whole file is large and slow on a big machine. */
static struct description read_cpuinfo(int wanted)
{
    struct description cpu = {0};
    char line[256];

    FILE *file = fopen(path_printf("%s/proc/cpuinfo", sysfs_root()).text, "re");
    if (!file)
        return cpu;
    for (bool line_start = true; fgets(line, sizeof line, file);) {
        const bool whole = line_start;
        char *colon = strchr(line, ':');

        line_start = strchr(line, '\n') != NULL;
        if (whole && colon) {
            *colon = '\0';
            take_field(&cpu, text_trim(line), text_trim(colon + 1));
        } else if (whole && line[0] == '\n' && (!cpu.implementer || cpu.processor >= wanted)) {
            break;
        }
    }
    fclose(file);
    return cpu;
}

static void identify_s390(const struct description *cpu, struct cpu_identity *out)
{
    struct counter_facility facility = {0};

    counter_facility_read(&facility);
    out->architecture = CPU_S390;
    out->model = (uint32_t)cpu->machine;
    text_copy(out->vendor, sizeof out->vendor, "IBM");
    snprintf(out->id, sizeof out->id, "IBM,%" PRIu32 ",%" PRIu32 ".%" PRIu32 ",%04" PRIx32,
             out->model, facility.first_version, facility.second_version, facility.authorization);
}

static void identify_x86(const struct description *cpu, struct cpu_identity *out)
{
    out->architecture = CPU_X86;
    out->family = (uint32_t)cpu->family;
    out->model = (uint32_t)cpu->model;
    out->stepping = (uint32_t)cpu->stepping;
    text_copy(out->vendor, sizeof out->vendor, cpu->vendor);
    snprintf(out->id, sizeof out->id, "%s-%" PRIu32 "-%" PRIX32 "-%" PRIX32, cpu->vendor,
             out->family, out->model, out->stepping);
}

struct cpu_identity cpu_identity_read(int cpu)
{
    const struct description found = read_cpuinfo(cpu);
    struct cpu_identity identity = {0};

    text_copy(identity.name, sizeof identity.name, found.name);
    if (text_after(found.vendor, "IBM")) {
        identify_s390(&found, &identity);
    } else if (*found.vendor) {
        identify_x86(&found, &identity);
    } else if (found.implementer) {
        identity.architecture = CPU_ARM64;
        snprintf(identity.id, sizeof identity.id, "0x00000000%02lx0f%03lx0",
                 found.implementer & 0xff, found.part & 0xfff);
    } else if (found.pvr) {
        identity.architecture = CPU_POWER;
        text_copy(identity.vendor, sizeof identity.vendor, "IBM");
        snprintf(identity.id, sizeof identity.id, "0x%08lx", found.pvr);
    }
    return identity;
}

enum {
    MAX_PATTERN_BYTES = 200,
    MAX_REPETITIONS = 5,
};

/* regcomp() copies what is repeated, so nested repetitions multiply. Real patterns have few. */
static bool is_tame(const char *pattern)
{
    size_t repetitions = 0;

    for (const char *at = pattern; *at; at++) {
        if (*at == '{' && !(at[1] && at[2] == '}'))
            return false;
        if (*at == '\\' && !(at[1] && strchr(".-,", at[1])))
            return false;
        repetitions += *at == '{' ? 3 : strchr("*+?", *at) != NULL;
    }
    return repetitions <= MAX_REPETITIONS && strlen(pattern) <= MAX_PATTERN_BYTES;
}

static bool matches_whole(const regex_t *regex, const char *text)
{
    regmatch_t match;

    return regexec(regex, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
}

bool cpu_identity_matches(const char *id, const char *pattern)
{
    struct cpu_identity shorter;
    regex_t regex;

    if (!*id || !is_tame(pattern) || regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    text_copy(shorter.id, sizeof shorter.id, id);

    char *stepping = strrchr(shorter.id, '-');
    if (stepping)
        *stepping = '\0';

    const bool matches = matches_whole(&regex, id) || matches_whole(&regex, shorter.id);
    regfree(&regex);
    return matches;
}

bool counter_facility_read(struct counter_facility *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *line = sysfs_read(&text, "proc/service_levels")
                           ? strstr(buffer_text(&text), "CPU-MF: Counter facility:")
                           : NULL;

    if (line)
        *out = (struct counter_facility){
            .first_version = (uint32_t)number_after(line, "version=", 10),
            .second_version = (uint32_t)number_after(line, ".", 10),
            .authorization = (uint32_t)number_after(line, "authorization=", 16),
        };
    return line;
}

const char *counter_facility_forbids(const struct counter_facility *facility, uint64_t counter)
{
    static const struct {
        uint64_t last;
        uint32_t bit;
        const char *name;
    } sets[] = {
        {31, 0x02, "basic"},     {63, 0x04, "problem-state"},  {127, 0x08, "crypto-activity"},
        {447, 0x01, "extended"}, {495, 0x20, "MT-diagnostic"},
    };

    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (counter <= sets[i].last)
            return facility->authorization & sets[i].bit ? NULL : sets[i].name;
    return NULL;
}
