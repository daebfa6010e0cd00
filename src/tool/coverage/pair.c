/* Finding the program that wrote each profile. */
#include "tool/coverage/owners.h"

#include "profile/profile.h"
#include "tool/common/names.h"

#include <stdlib.h>

/* Numbers by key, several to a key. */
struct chains {
    struct index first;
    struct chain_link {
        size_t number, next;
    } *links;
    size_t count;
};

static void chain_add(struct chains *chains, uint64_t key, size_t number)
{
    struct chain_link link = {number, NOWHERE};
    if (!index_add_new(&chains->first, key, chains->count)) {
        struct chain_link *const first = &chains->links[index_find(&chains->first, key)];
        link.next = first->next;
        first->next = chains->count;
    }
    *APPEND(chains->links, chains->count) = link;
}

static void free_chains(struct chains *chains)
{
    index_free(&chains->first);
    free(chains->links);
}

struct pairing {
    struct build *build;
    struct sum *sum;
    struct chains by_id, by_names; /* programs */
    size_t *writers, writer_count; /* the programs that may have written the module at hand */
    size_t best_fit;
    struct list unmatched, unmapped, disputed;
};

/* Zero if the program cannot have written the profile; otherwise higher for more functions. */
static size_t fit(const struct build *build, const struct program *program,
                  const struct sum_module *module)
{
    size_t matches = 1;
    for (size_t i = 0; i < program->member_count; i++) {
        const struct member *const member = &program->members[i];
        if (build->functions[member->function].unused ||
            index_find(&module->function_named, member->name_hash) == NOWHERE)
            continue;
        if (find_record(module, member) == NOWHERE)
            return 0;
        matches++;
    }
    return matches;
}

static void consider(struct pairing *pairing, size_t number, const struct sum_module *module,
                     size_t least_fit)
{
    const struct program *const program = &pairing->build->programs[number];
    if (!program->linked || (program->id_digest && module->identity.build_id.size))
        return;
    const size_t own = fit(pairing->build, program, module);
    if (own < least_fit || own < pairing->best_fit)
        return;
    if (own > pairing->best_fit)
        pairing->writer_count = 0;
    pairing->best_fit = own;
    pairing->writers[pairing->writer_count++] = number;
}

/* A profile that leaves out the functions that did not run has its names in one plain piece. */
static bool may_be_trimmed(struct prf_span names)
{
    struct prf_name_piece piece;
    return prf_take_names(&names, &piece) && !piece.compressed && !names.size;
}

static void find_writers(struct pairing *pairing, const struct sum_module *module)
{
    const struct identity *const identity = &module->identity;
    const struct chains *chains = &pairing->by_id;
    pairing->writer_count = pairing->best_fit = 0;
    for (size_t i = index_find(&chains->first, hash_bytes(0, identity->build_id));
         i < chains->count; i = chains->links[i].next)
        pairing->writers[pairing->writer_count++] = chains->links[i].number;
    if (pairing->writer_count)
        return;
    chains = &pairing->by_names;
    for (size_t i = index_find(&chains->first, names_digest(identity->names)); i < chains->count;
         i = chains->links[i].next)
        consider(pairing, chains->links[i].number, module, 1);
    if (pairing->writer_count || identity->build_id.size || !may_be_trimmed(identity->names))
        return;
    for (size_t i = 0; i < pairing->build->program_count; i++)
        consider(pairing, i, module, 2);
}

/* False if no program in the report wrote it. */
static bool count_module(struct pairing *pairing, const struct sum_module *module)
{
    struct build *const build = pairing->build;
    size_t *const owners = allocate(module->function_count, sizeof *owners);
    const struct program *first = NULL, *last = NULL;
    for (size_t i = 0; i < module->function_count; i++)
        owners[i] = NOWHERE;
    for (size_t i = 0; i < pairing->writer_count; i++) {
        struct program *const program = &build->programs[pairing->writers[i]];
        if (program->replaced || !program->mapped)
            continue;
        program->ran = true;
        first = first ? first : program;
        last = program;
        claim_records(build, program, module, owners);
    }
    bool disputed = false;
    for (size_t i = 0; i < module->function_count; i++)
        if (owners[i] == DISPUTED)
            disputed |= record_ran(pairing->sum, module, i);
        else if (owners[i] != NOWHERE)
            add_record(&build->functions[owners[i]], pairing->sum, module, i);
    if (disputed && first)
        list_add(&pairing->disputed, "%s fits both %s and %s", module->first_file, first->path,
                 last->path);
    free(owners);
    return first != NULL;
}

/* A name and hash stand for one function in each source file. */
static void list_by_name(const struct build *build, struct chains *functions)
{
    struct index seen = {0};
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++)
        for (size_t i = 0; program->linked && !program->replaced && i < program->member_count;
             i++) {
            const struct member *const member = &program->members[i];
            const struct function *const function = &build->functions[member->function];
            const uint64_t key = hash_word(member->name_hash, member->code_hash);
            if (!function->unused && index_add_new(&seen, hash_word(key, source_of(function)), 0))
                chain_add(functions, key, member->function);
        }
    index_free(&seen);
}

/* False if none of its functions is in the build. */
static bool count_by_name(struct pairing *pairing, const struct chains *functions,
                          const struct sum_module *module)
{
    bool counted = false;
    for (size_t place = 0; place < module->function_count; place++) {
        const struct prf_record *const record = &module->functions[place].record;
        for (size_t i =
                 index_find(&functions->first, hash_word(record->name_hash, record->code_hash));
             i < functions->count; i = functions->links[i].next) {
            add_record(&pairing->build->functions[functions->links[i].number], pairing->sum, module,
                       place);
            counted = true;
        }
    }
    return counted;
}

static void note_left_out(struct pairing *pairing, const struct sum_module *module)
{
    const struct program *const writer =
        pairing->writer_count ? &pairing->build->programs[pairing->writers[0]] : NULL;
    if (!writer || writer->is_excerpt)
        list_add(&pairing->unmatched, "%s", module->first_file);
    else if (!writer->replaced) /* which has been named */
        list_add(&pairing->unmapped, "%s", writer->path);
}

bool add_profiles(struct build *build, struct sum *sum, bool keep_unmatched)
{
    struct pairing pairing = {
        .build = build, .sum = sum, .writers = allocate(build->program_count, sizeof(size_t))};
    struct chains by_name = {0};
    bool counted = false;
    for (size_t i = 0; i < build->program_count; i++) {
        const struct program *const program = &build->programs[i];
        if (program->linked && program->id_digest)
            chain_add(&pairing.by_id, program->id_digest, i);
        if (program->linked)
            chain_add(&pairing.by_names, program->names_digest, i);
    }
    if (keep_unmatched)
        list_by_name(build, &by_name);
    for (size_t i = 0; i < sum->module_count; i++) {
        struct sum_module *const module = &sum->modules[i];
        show_progress("Counting", i, sum->module_count);
        find_writers(&pairing, module);
        const bool used =
            count_module(&pairing, module) || count_by_name(&pairing, &by_name, module);
        module->left_out = !used && !keep_unmatched;
        if (module->left_out)
            note_left_out(&pairing, module);
        counted |= used;
    }
    show_progress("Counting", sum->module_count, sum->module_count);
    say_each(&pairing.unmatched, " has a profile whose binary is gone, was rebuilt or was not "
                                 "named; left out (see --keep-unmatched)");
    say_each(&pairing.unmapped, " has no coverage mapping, and is left out; was it stripped?");
    say_each(&pairing.disputed, ", so the functions in which they differ are not counted. Link "
                                "them with -Wl,--build-id, or report on one at a time.");
    free_chains(&by_name);
    free_chains(&pairing.by_id);
    free_chains(&pairing.by_names);
    free(pairing.writers);
    return counted;
}
