#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/base/vector.h"
#include "support/failing_alloc.h"
#include "support/unit.h"

static void a_hashmap_agrees_with_an_array(void **state)
{
    enum {
        KEYS = 600
    };
    struct hashmap map = HASHMAP_OF(uint32_t, uint64_t);
    struct prng prng = prng_seeded(1);
    uint64_t model[KEYS] = {0};
    size_t count = 0;

    (void)state;
    for (uint64_t step = 1; step < 30000; step++) {
        const uint32_t key = (uint32_t)prng_below(&prng, KEYS);
        const uint64_t *found = hashmap_get(&map, &key);
        bool added;

        assert_int_equal(found ? *found : 0, model[key]);
        count -= model[key] != 0;
        if (prng_below(&prng, 3)) {
            uint64_t *value = hashmap_put(&map, &key, &added);

            assert_int_equal(added, !model[key]);
            assert_int_equal(*value, model[key]);
            *value = model[key] = step;
            count++;
        } else {
            hashmap_remove(&map, &key);
            model[key] = 0;
        }
        assert_int_equal(map.count, count);
    }
    for (size_t i = 0; i < map.count; i++)
        assert_int_equal(*(uint64_t *)hashmap_value_at(&map, i),
                         model[*(const uint32_t *)hashmap_key_at(&map, i)]);
    hashmap_free(&map);
}

static void an_arena_hands_out_separate_zeroed_memory(void **state)
{
    struct prng prng = prng_seeded(2);
    struct arena arena = {0};
    uint8_t *pieces[200];
    size_t sizes[COUNT_OF(pieces)];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        sizes[i] = prng_below(&prng, i % 10 ? 100 : 20000);
        pieces[i] = arena_array(&arena, sizes[i], 1);
        assert_int_equal((uintptr_t)pieces[i] % _Alignof(uint64_t), 0);
        for (size_t k = 0; k < sizes[i]; k++)
            assert_int_equal(pieces[i][k], 0);
        memset(pieces[i], (int)i, sizes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        for (size_t k = 0; k < sizes[i]; k++)
            assert_int_equal(pieces[i][k], i);
    assert_null(arena_array(&arena, SIZE_MAX / 2, 4));
    assert_true(arena.failed);
    arena_free(&arena);
}

static void a_buffer_grows_and_remembers_a_failure(void **state)
{
    struct buffer buffer = {0};

    (void)state;
    buffer_put_u64(&buffer, UINT64_MAX);
    buffer_printf(&buffer, "%300s", "x");
    assert_int_equal(buffer.length, 320);
    buffer_set_length(&buffer, 21);
    buffer_consume(&buffer, 17);
    assert_string_equal(buffer_text(&buffer), "615 ");

    alloc_fail_after(0);
    buffer_fill(&buffer, 'y', 10000);
    buffer_puts(&buffer, "z");
    assert_true(buffer.failed);
    assert_string_equal(buffer_text(&buffer), "615 ");
    buffer_free(&buffer);
}

static void a_pool_keeps_one_copy_of_each_text(void **state)
{
    struct string_pool pool = {0};
    const char *first = string_pool_intern_bytes(&pool, "cycles:u", 6);

    (void)state;
    assert_ptr_equal(string_pool_intern(&pool, "cycles"), first);
    assert_ptr_equal(string_pool_find(&pool, "cycles"), first);
    assert_null(string_pool_find(&pool, "cycle"));
    string_pool_free(&pool);
}

static void a_vector_that_cannot_grow_keeps_its_items(void **state)
{
    VECTOR(size_t) numbers = {0};
    size_t sum = 0;

    (void)state;
    alloc_fail_after(2);
    while (VECTOR_PUSH(&numbers, numbers.count))
        continue;
    VECTOR_FOR_EACH (number, &numbers)
        sum += *number;
    assert_true(numbers.count > 1);
    assert_int_equal(sum, numbers.count * (numbers.count - 1) / 2);
    VECTOR_FREE(&numbers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hashmap_agrees_with_an_array),
        cmocka_unit_test(an_arena_hands_out_separate_zeroed_memory),
        cmocka_unit_test(a_buffer_grows_and_remembers_a_failure),
        cmocka_unit_test(a_pool_keeps_one_copy_of_each_text),
        cmocka_unit_test(a_vector_that_cannot_grow_keeps_its_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
