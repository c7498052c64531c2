#include "support/unit.h"

#include <inttypes.h>

#include "countertop/base/buffer.h"
#include "countertop/base/call_tree.h"

static const struct function a = {"a", ""}, b = {"b", ""}, c = {"c", ""}, m = {"m", ""};

#define FRAMES(...) ((const struct function *const[]){__VA_ARGS__})

static const struct call_stack stacks[] = {
    {"", FRAMES(&c, &a, &m), 3, 1, 50},    {"", FRAMES(&c, &b, &m), 3, 1, 20},
    {"", FRAMES(&a, &a, &a, &m), 4, 1, 7}, {"", FRAMES(&b, &m), 2, 1, 40},
    {"", FRAMES(&b, &c), 2, 0, 0},
};

static enum call_verdict open_to_depth(const struct call_row *row, void *depth)
{
    return row->depth < *(const uint32_t *)depth ? CALL_OPEN : CALL_CLOSED;
}

static void assert_tree(enum call_direction direction, uint32_t depth, const char *wanted)
{
    const struct call_query query = {stacks, COUNT_OF(stacks), direction, open_to_depth, &depth};
    struct buffer text = {0};
    call_rows rows = {0};

    assert_true(call_tree_list(&query, &rows));
    VECTOR_FOR_EACH (row, &rows) {
        buffer_printf(&text, "%.*s%s%s %" PRIu64 "/%" PRIu64 " ", (int)row->depth, "....",
                      row->function->name, row->has_children && !row->is_open ? "+" : "", row->self,
                      row->total);
        for (const struct call_row *other = rows.items; other < row; other++)
            assert_int_not_equal(other->path, row->path);
    }
    assert_string_equal(buffer_text(&text), wanted);
    VECTOR_FREE(&rows);
    buffer_free(&text);
}

static void by_callers_recursion_counts_once(void **state)
{
    (void)state;
    assert_tree(BY_CALLERS, 0, "c+ 70/70 b+ 40/60 a+ 7/57 m 0/117 ");
    assert_tree(BY_CALLERS, 1,
                "c 70/70 .a+ 50/50 .b+ 20/20 b 40/60 .m 40/60 a 7/57 .a+ 7/7 .m 0/50 m 0/117 ");
}

static void by_callees_children_and_self_add_up(void **state)
{
    (void)state;
    assert_tree(BY_CALLEES, 9, "m 0/117 .b 40/60 ..c 20/20 .a 0/57 ..c 50/50 ..a 0/7 ...a 7/7 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_callers_recursion_counts_once),
        cmocka_unit_test(by_callees_children_and_self_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
