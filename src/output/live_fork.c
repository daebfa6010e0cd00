/* A fork in live mode. The child cannot stay in its parent's slot, where increments would race.
 *
 * Nor can it start from zero. Coverage tools get most counts by subtraction: a branch that the
 * child takes in a function that the parent entered would have no entry to match, and the other
 * branch would show as 0 or nearly 2^64. So the child inherits, as under stock, the counts of each
 * function that has several counters. PGO and functions with one counter need none, and stay exact.
 */
#include "output/output.h"

static bool has_derived_counts(const struct prf_module *module)
{
    return !(module->variant & LIBPROFILE_VARIANT_IR) &&
           module->array[PRF_COUNTER_ARRAY].rule == PRF_ADD_WORDS;
}

static void drop_single_counters(const struct prf_module *module, const struct prf_snapshot *counts)
{
    struct prf_subset ran = {0};
    const bool listed = prf_subset_that_ran(&ran, module, counts->array);
    for (size_t i = 0; listed && i < ran.count; i++) {
        const struct prf_record record = prf_record_at(&module->records, ran.indices[i]);
        uint8_t *const counter =
            record.counter_count == 1
                ? prf_array_find(&counts->array[PRF_COUNTER_ARRAY], record.counters_at)
                : NULL;
        if (counter)
            prf_store_u64(counter, 0);
    }
    prf_subset_free(&ran);
}

static void release(struct prf_snapshot *snapshot)
{
    if (snapshot)
        prf_snapshot_free(snapshot);
    prf_release(&(struct prf_span){(uint8_t *)snapshot, sizeof *snapshot});
}

/* Another thread may fork at any moment, and its child must find a whole copy. */
static void replace_inherited(struct prf_live *live, struct prf_snapshot *counts)
{
    struct prf_snapshot *const old = live->inherited;
    PRF_STORE(&live->inherited, counts);
    release(old);
}

void prf_forget_inherited(struct prf_live *live)
{
    replace_inherited(live, NULL);
}

/* The child could not take this copy itself: by the time it runs, the parent has counted on. */
void prf_live_forking(const struct prf_call *call, struct prf_output *output)
{
    if (output->live.state != PRF_ATTACHED || !has_derived_counts(output->module))
        return;
    struct prf_snapshot *const counts = (void *)prf_allocate(sizeof *counts).data;
    prf_gather_counts(output);
    if (counts)
        prf_snapshot_scan(counts, output->module->array, NULL, NULL, call->scratch);
    const bool copied = counts && prf_snapshot_freeze(counts, false);
    if (copied)
        drop_single_counters(output->module, counts);
    else
        release(counts);
    replace_inherited(&output->live, copied ? counts : NULL);
}

/* False if the file cannot be used. A sandbox may kill the process for trying. */
static bool try_to_claim(const struct prf_call *call, struct prf_output *output,
                         struct prf_snapshot *own)
{
    return !call->sandboxed && prf_same_file(prf_root_directory(), output->live.root) &&
           !prf_claim_slot(call, output, own)->outcome.error;
}

/* The inherited counts belong to the time before the fork. */
static void restart_interval(struct prf_output *output)
{
    struct prf_interval *const interval = &output->interval;
    const bool is_in_use = interval->start.copy.data != NULL;
    prf_interval_free(interval);
    if (is_in_use &&
        prf_baseline_subtract(&interval->gains, output->module->array, &interval->start, false))
        prf_baseline_advance(&interval->start, &interval->gains);
}

void prf_live_forked(const struct prf_call *call, struct prf_output *output)
{
    struct prf_live *const live = &output->live;
    if (live->state != PRF_ATTACHED || live->owner == call->process_id)
        return;
    prf_forget_baselines(output);
    prf_values_clear(output->module->values);
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        prf_array_clear(&live->section[kind]);

    struct prf_call rest = *call;
    struct prf_snapshot *const own =
        live->inherited ? live->inherited : prf_scratch_take(&rest.scratch, sizeof *own);
    const bool can_use_file = try_to_claim(&rest, output, own);
    const bool shares = live->state == PRF_ATTACHED && live->owner != call->process_id;
    /* Under %c, stock's child shares the slot, and so keeps counts that it could never write. */
    if (shares && !can_use_file && output->name->traits.live) {
        prf_warn_of_sharing(output);
        prf_value_list_free(&output->interval.start.value_list);
    } else {
        if (shares)
            prf_unmap_live_pages(output, own, rest.scratch);
        if (live->state != PRF_ATTACHED)
            prf_release_kept(call, &live->kept);
        live->complained |= live->state != PRF_ATTACHED;
        restart_interval(output);
    }
    prf_forget_inherited(live);
}
