/* Machines that nobody here has, described under a fresh COUNTERTOP_ROOT. Each call replaces the
 * last description, and returns the root. */
#pragma once

/* No core PMU and no tracefs; only msr. */
const char *describe_virtual_machine(void);

/* Sapphire Rapids on two sockets: topdown, three CHAs, an IMC, RAPL, and four tracepoints. */
const char *describe_server(void);

/* Alder Lake: cpu_core (type 4) on CPUs 0-1, cpu_atom (type 10) on 2-3. */
const char *describe_hybrid(void);

/* Cortex-A53 (type 8) on CPUs 0-1, Cortex-A72 (type 9) on 2-3. */
const char *describe_big_little(void);

/* A z16 partition that may not use the crypto counter set. */
const char *describe_mainframe(void);
