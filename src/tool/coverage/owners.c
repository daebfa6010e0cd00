#include "tool/coverage/owners.h"

#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>

static size_t next_with_hash(const struct sum_module *module, size_t record, uint64_t code_hash)
{
    while (record != NOWHERE && module->functions[record].record.code_hash != code_hash)
        record = module->functions[record].namesake;
    return record;
}

size_t find_record(const struct sum_module *module, const struct member *member)
{
    return next_with_hash(module, index_find(&module->function_named, member->name_hash),
                          member->code_hash);
}

static void claim(size_t *owner, size_t function)
{
    *owner = *owner == NOWHERE || *owner == function ? function : DISPUTED;
}

/* The linker keeps one mapping for a name, and the profile a record for each definition, in link
 * order. The other mappings are in the objects, if those were found. */
static bool claim_by_objects(const struct build *build, const struct program *program,
                             const struct sum_module *module, uint64_t name_hash, size_t *owners)
{
    size_t *definitions = NULL, count = 0, records = 0;
    const size_t first = index_find(&module->function_named, name_hash);
    for (size_t i = 0; i < program->list_count; i++) {
        const size_t function =
            index_find(&build->defined_in, hash_word(name_hash, program->list_hashes[i]));
        if (function != NOWHERE)
            *APPEND(definitions, count) = function;
    }
    for (size_t i = first; i != NOWHERE; i = module->functions[i].namesake)
        records++;
    for (size_t i = first, k = 0; records == count && k < count; i = module->functions[i].namesake)
        claim(&owners[i], definitions[k++]);
    free(definitions);
    return records == count;
}

/* Then a namesake is another function, of another file with the same base name. */
static bool is_static_in_its_own_file(const struct build *build, const struct function *function)
{
    const char *const file = base_name(build->sources[source_of(function)].path);
    return starts_with(function->name, file) && function->name[strlen(file)] == ':';
}

void claim_records(const struct build *build, const struct program *program,
                   const struct sum_module *module, size_t *owners)
{
    for (const struct member *member = program->members;
         member < program->members + program->member_count; member++) {
        const struct function *const function = &build->functions[member->function];
        const size_t first = index_find(&module->function_named, member->name_hash);
        if (function->unused || first == NOWHERE)
            continue;
        const bool shared = module->functions[first].namesake != NOWHERE;
        if (shared && claim_by_objects(build, program, module, member->name_hash, owners))
            continue;
        const bool alone = shared && is_static_in_its_own_file(build, function);
        if (alone && !build->sources[source_of(function)].excluded)
            say("%s has several functions named %s, and only that of %s is reported. Keep the "
                "objects, or build under \"libprofile run --coverage\".",
                program->path, function->name, build->sources[source_of(function)].path);
        for (size_t record = find_record(module, member); record != NOWHERE;
             record = alone ? NOWHERE
                            : next_with_hash(module, module->functions[record].namesake,
                                             member->code_hash))
            claim(&owners[record], member->function);
    }
}

static struct counters counters_of(const struct sum *sum, const struct sum_module *module,
                                   size_t place)
{
    const struct prf_record *const record = &module->functions[place].record;
    const size_t size = prf_counter_size(sum->variant);
    return (struct counters){
        {module->array[PRF_COUNTER_ARRAY].data + record->counters_at, record->counter_count * size},
        size == 1};
}

bool record_ran(const struct sum *sum, const struct sum_module *module, size_t record)
{
    const struct counters counters = counters_of(sum, module, record);
    for (size_t i = 0; i < counters.bytes.size; i++)
        if ((counters.bytes.data[i] == 0) == counters.single_byte)
            return true;
    return false;
}

static void add_bitmap(struct buffer *ours, const uint8_t *theirs, size_t size)
{
    while (ours->size < size)
        *buffer_extend(ours, 1) = 0;
    for (size_t i = 0; i < size; i++)
        ours->data[i] |= theirs[i];
}

void add_record(struct function *function, const struct sum *sum, const struct sum_module *module,
                size_t record)
{
    if (!record_ran(sum, module, record))
        return;
    const struct body *const body = &function->body;
    const struct values values = evaluate(body, counters_of(sum, module, record));
    if (!function->counts)
        function->counts = allocate(body->region_count, sizeof *function->counts);
    for (uint32_t i = 0; i < body->region_count; i++) {
        const term terms[] = {body->regions[i].count, body->regions[i].false_count};
        for (size_t side = 0; side < PRF_LENGTH(terms); side++) {
            const int64_t value = value_of_term(&values, terms[side]);
            function->counts[i][side] += value > 0 ? (uint64_t)value : 0;
            function->went_negative |= value < 0 && body->regions[i].kind != REGION_GAP;
        }
    }
    free(values.operands);
    const struct prf_record *const own = &module->functions[record].record;
    if (own->bitmap_size)
        add_bitmap(&function->bitmap, module->array[PRF_BITMAP_ARRAY].data + own->bitmap_at,
                   own->bitmap_size);
}
