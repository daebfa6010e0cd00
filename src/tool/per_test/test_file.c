#include "tool/per_test/test_file.h"

#include "tool/binary/cursor.h"

#include <stdlib.h>
#include <string.h>

static void put_number(struct buffer *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *buffer_extend(bytes, 1) = (uint8_t)(number | 0x80);
    *buffer_extend(bytes, 1) = (uint8_t)number;
}

static void put_hash(struct buffer *bytes, uint64_t hash)
{
    uint8_t *const digits = buffer_extend(bytes, sizeof hash);
    for (size_t i = 0; i < sizeof hash; i++)
        digits[i] = (uint8_t)(hash >> 8 * i);
}

static void put_sized(struct buffer *bytes, struct prf_span part)
{
    put_number(bytes, part.size);
    buffer_add(bytes, part);
}

static bool has_counts(const uint8_t *counters, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        if (size == 1 ? !counters[i] : prf_load_u64(counters + i * size) != 0)
            return true;
    return false;
}

bool add_test_module(struct buffer *modules, const struct prf_profile *profile)
{
    const size_t size = prf_counter_size(prf_layout_variant(&profile->layout));
    const uint8_t *const all = prf_profile_part(profile, PRF_COUNTERS).data;
    struct buffer functions = {0};
    size_t count = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct prf_record record = prf_record_at(&profile->records, i);
        const uint8_t *const counters = all + record.counters_at;
        if (!has_counts(counters, record.counter_count, size))
            continue;
        count++;
        put_hash(&functions, record.name_hash);
        put_hash(&functions, record.code_hash);
        put_number(&functions, record.counter_count);
        for (size_t n = 0; n < record.counter_count; n++)
            put_number(&functions, size == 1 ? counters[n] : prf_load_u64(counters + n * size));
    }
    if (count) {
        put_sized(modules, profile->build_id);
        put_number(modules, size);
        put_number(modules, count);
        buffer_add(modules, buffer_span(&functions));
    }
    free(functions.data);
    return count != 0;
}

struct buffer encode_test(const struct list *commands, bool incomplete, struct prf_span modules)
{
    struct buffer bytes = {0};
    prf_copy(buffer_extend(&bytes, strlen(TEST_MAGIC)), TEST_MAGIC, strlen(TEST_MAGIC));
    put_number(&bytes, incomplete);
    put_number(&bytes, commands->count);
    for (size_t i = 0; i < commands->count; i++)
        put_sized(&bytes,
                  (struct prf_span){(uint8_t *)commands->items[i], strlen(commands->items[i])});
    put_sized(&bytes, modules);
    return bytes;
}

static struct test_module take_module(struct cursor *cursor)
{
    struct test_module module = {.build_id = take_sized(cursor)};
    module.counter_size = take_below(cursor, sizeof(uint64_t) + 1);
    refuse_unless(cursor, module.counter_size == 1 || module.counter_size == sizeof(uint64_t));
    module.function_count = take_count(cursor);
    module.functions = cursor->rest;
    for (size_t i = 0; i < module.function_count && !cursor->failed; i++) {
        take_bytes(cursor, 2 * sizeof(uint64_t));
        for (uint32_t left = take_count(cursor); left; left--)
            take_leb128(cursor);
    }
    return module;
}

bool parse_test(struct prf_span bytes, struct test_file *file)
{
    struct cursor cursor = {.rest = bytes};
    const struct prf_span magic = take_bytes(&cursor, strlen(TEST_MAGIC));
    refuse_unless(&cursor, magic.size && memcmp(magic.data, TEST_MAGIC, magic.size) == 0);
    *file = (struct test_file){.incomplete = take_below(&cursor, 2)};
    for (uint32_t left = take_count(&cursor); left && !cursor.failed; left--) {
        const struct prf_span command = take_sized(&cursor);
        list_add(&file->commands, "%.*s", (int)prf_min(command.size, INT32_MAX),
                 command.size ? (const char *)command.data : "");
    }
    struct cursor modules = {.rest = take_sized(&cursor)};
    while (modules.rest.size)
        *APPEND(file->modules, file->module_count) = take_module(&modules);
    return !cursor.failed && !cursor.rest.size && !modules.failed && file->commands.count;
}

void free_test(struct test_file *file)
{
    list_free(&file->commands);
    free(file->modules);
    *file = (struct test_file){0};
}

bool take_function(struct test_module *module, struct test_function *function)
{
    if (!module->function_count)
        return false;
    struct cursor cursor = {.rest = module->functions};
    function->name_hash = take_integer(&cursor, sizeof(uint64_t));
    function->code_hash = take_integer(&cursor, sizeof(uint64_t));
    function->counters.size = 0;
    for (uint32_t left = take_count(&cursor); left; left--) {
        const uint64_t count = take_leb128(&cursor);
        uint8_t *const counter = buffer_extend(&function->counters, module->counter_size);
        if (module->counter_size == 1)
            *counter = (uint8_t)count;
        else
            prf_store_u64(counter, count);
    }
    module->functions = cursor.rest;
    module->function_count--;
    return true;
}
