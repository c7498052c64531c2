/* Where in an ELF file a probe goes. */
#pragma once

#include "event/probes/probe_files.h"
#include "event/syntax.h"

/* Both are offsets in the file. */
struct probe_site {
    uint64_t code;
    uint64_t semaphore; /* that a USDT probe waits for; or 0 */
};

typedef VECTOR(struct probe_site) probe_sites;

/* Refuses a probe that would harm the program, or count something else. A name that the file lacks
 * fails with errnum ENOENT. */
bool probe_sites_find(const struct probe_file *file, const struct written_probe *probe,
                      probe_sites *out, struct error *err);
