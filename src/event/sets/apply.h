/* One set on its way into a selection. Only the builder's own files use this. */
#pragma once

#include "event/sets/builder.h"

/* The box that a CPU's traffic is counted on, and the bits that pick that traffic out. */
struct mapped_box {
    const struct encoding *filter;
    const struct cpuset *cpu; /* that one CPU */
};

struct named_group {
    const char *name;
    uint32_t number;
};

struct application {
    struct builder *builder;
    const struct ini_file *set;
    const char *name;

    VECTOR(struct named_group) groups;
    const struct cpuset *sockets;    /* the CPUs of the sockets that -C selected, or NULL */
    VECTOR(struct mapped_box) boxes; /* for the CPUs of -C, if the set has a box map */

    size_t requests;
    struct buffer dropped; /* the names of what this machine lacks */
    struct error obstacle; /* the first reason that something cannot be counted, if any */
    bool has_encodings;
    bool has_counters; /* something can be counted, or could with the right to */
};

/* Adds an [events] section. */
bool set_add_events(struct application *application, const struct ini_section *section,
                    struct error *err);

/* Notes whether one of the set's events can be counted. */
void set_take_stock(struct application *application, const struct event_spec *event);

/* Leaves something out, and keeps the reason if it is the first. */
void set_drop(struct application *application, const char *name, const struct error *why);

/* Works out what -C means for a set that counts by socket. The scope is not changed yet. */
bool set_plan_cpus(struct application *application, bool whole_sockets, struct error *err);

/* Confines a shared event to the sockets or the boxes of that plan. */
bool set_confine(struct application *application, struct event_spec *event, bool filtered,
                 struct error *err);
