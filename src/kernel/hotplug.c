#include "countertop/kernel/hotplug.h"

#include "config.h"

#if HAVE_LIBUDEV

#include <libudev.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"

struct hotplug {
    struct udev *udev;
    struct udev_monitor *monitor;
};

struct hotplug *hotplug_open(void)
{
    struct hotplug *hotplug = calloc(1, sizeof *hotplug);

    if (!hotplug)
        return NULL;
    /* The "udev" source only relays udevd, which may not be running. */
    hotplug->udev = udev_new();
    hotplug->monitor =
        hotplug->udev ? udev_monitor_new_from_netlink(hotplug->udev, "kernel") : NULL;
    if (!hotplug->monitor ||
        udev_monitor_filter_add_match_subsystem_devtype(hotplug->monitor, "cpu", NULL) < 0 ||
        udev_monitor_enable_receiving(hotplug->monitor) < 0) {
        hotplug_close(hotplug);
        return NULL;
    }
    return hotplug;
}

void hotplug_close(struct hotplug *hotplug)
{
    if (!hotplug)
        return;
    udev_monitor_unref(hotplug->monitor);
    udev_unref(hotplug->udev);
    free(hotplug);
}

int hotplug_fd(const struct hotplug *hotplug)
{
    return hotplug ? udev_monitor_get_fd(hotplug->monitor) : -1;
}

/* The CPU that this event takes offline or online, or -1. */
static int switched_cpu(struct udev_device *device)
{
    const char *action = udev_device_get_action(device);
    const char *path = udev_device_get_devpath(device);
    const char *digits = path ? text_after(path, "/devices/system/cpu/cpu") : NULL;
    uint64_t cpu;

    if (!action || (strcmp(action, "online") != 0 && strcmp(action, "offline") != 0))
        return -1;
    return digits && number_parse_decimal(digits, &cpu) && cpu < MAX_CPUS ? (int)cpu : -1;
}

bool hotplug_drain(struct hotplug *hotplug, struct cpuset *changed)
{
    bool any = false;

    for (struct udev_device *device;
         hotplug && (device = udev_monitor_receive_device(hotplug->monitor));) {
        const int cpu = switched_cpu(device);

        cpuset_add(changed, cpu);
        any |= cpu >= 0;
        udev_device_unref(device);
    }
    return any;
}

#else

struct hotplug *hotplug_open(void)
{
    return NULL;
}

void hotplug_close(UNUSED struct hotplug *hotplug)
{
}

int hotplug_fd(UNUSED const struct hotplug *hotplug)
{
    return -1;
}

bool hotplug_drain(UNUSED struct hotplug *hotplug, UNUSED struct cpuset *changed)
{
    return false;
}

#endif
