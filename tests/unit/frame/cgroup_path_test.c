#include "countertop/frame/cgroup_path.h"

#include <stdlib.h>

#include "countertop/frame/frame.h"
#include "countertop/kernel/container.h"
#include "support/unit.h"

#define ID    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SHORT "0123456789ab"
#define POD   "8d0e1a52-43c7-4d6b-9f10-2b7a5c3e6f91"
#define SLICE "kubepods-burstable-pod8d0e1a52_43c7_4d6b_9f10_2b7a5c3e6f91.slice"

static void layouts_of_runtimes_are_known(void **state)
{
    static const struct {
        const char *path, *container, *unit, *pod;
    } cases[] = {
        {"", "", "", ""},
        {"/", "(host)", "(none)", ""},
        {"/system.slice/cron.service", "(host)", "cron.service", ""},
        {"/user.slice/user-7.slice/user@7.service/app.slice/a.scope", "(host)", "a.scope", ""},
        {"/system.slice/docker-" ID ".scope", SHORT, "docker-" ID ".scope", ""},
        {"/docker/" ID, SHORT, "(none)", ""},
        {"/docker/f" ID, "(host)", "(none)", ""},
        {"/machine.slice/libpod-" ID ".scope/container", SHORT, "libpod-" ID ".scope", ""},
        {"/libpod_parent/libpod-conmon-" ID, "(host)", "(none)", ""},
        {"/kubepods.slice/" SLICE "/crio-" ID ".scope", SHORT, "crio-" ID ".scope", POD},
        {"/kubepods/besteffort/pod" POD "/" ID, SHORT, "(none)", POD},
        {"/lxc.payload.db/system.slice/a.service", "db", "(none)", ""},
        {"/lxc.monitor.db", "(host)", "(none)", ""},
        {"/lxc.payload.db/docker/" ID, SHORT, "(none)", ""},
        {"/machine.slice/systemd-nspawn@a\\x2db.service/payload/init.scope", "a-b",
         "systemd-nspawn@a\\x2db.service", ""},
    };
    const struct frame frame = {0};
    struct arena arena = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(cgroup_container_name(&frame, cases[i].path, &arena),
                            cases[i].container);
        assert_string_equal(cgroup_unit_name(cases[i].path, &arena), cases[i].unit);
        assert_string_equal(cgroup_container(cases[i].path).pod, cases[i].pod);
    }
    arena_free(&arena);
}

static void names_come_from_the_runtimes_files(void **state)
{
    static const struct {
        struct tree_file file;
        const char *name;
    } cases[] = {
        {{"var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/web\"}"}, "web"},
        {{"var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/we"}, ""},
        {{"var/lib/containers/storage/overlay-containers/volatile-containers.json",
          "[{\"id\":\"1\",\"names\":[\"no\"]},{\"id\":\"" ID "\",\"names\":[\"db\"]}]"},
         "db"},
        {{"var/log/containers/web-5d_shop_nginx-" ID ".log", ""}, "shop/web-5d/nginx"},
        {{"var/log/pods/shop_web-5d_" POD, NULL}, "shop/web-5d"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer name = {0};

        setenv("COUNTERTOP_ROOT", temp_tree(&cases[i].file, 1), 1);
        assert_int_equal(container_find_name(ID, POD, &name), *cases[i].name != '\0');
        assert_string_equal(buffer_text(&name), cases[i].name);
        buffer_free(&name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_of_runtimes_are_known),
        cmocka_unit_test(names_come_from_the_runtimes_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
