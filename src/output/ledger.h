/* What a destination has been given since the last reset, and where that lies. */
#ifndef PRF_OUTPUT_LEDGER_H
#define PRF_OUTPUT_LEDGER_H

#include "os/os.h"
#include "output/baseline.h"

/* Of the last store. Its process is zero if there is none that we could answer for. */
struct prf_receipt {
    struct prf_file_id file;
    uint64_t birth, fingerprint;
    size_t at;
    uint32_t process;
};

struct prf_ledger {
    struct prf_receipt receipt;
    /* The baseline, and what it was before the receipt's file got anything from this process. Those
     * earlier counts are in another file of the destination, or are another process's to restore.
     */
    struct prf_snapshot given, elsewhere;
    bool incomplete; /* there was no memory for all of that */
};

static inline const struct prf_snapshot *prf_baseline(const struct prf_ledger *ledger)
{
    return prf_snapshot_is_empty(&ledger->given) ? &ledger->elsewhere : &ledger->given;
}

/* The receipt's file has lost what we gave it, which is therefore to be given again. */
static inline void prf_ledger_take_back(struct prf_ledger *ledger)
{
    ledger->receipt.process = 0;
    prf_snapshot_free(&ledger->given);
}

/* What was given stays given, but the next store is to another file or by another process. */
static inline void prf_ledger_turn_page(struct prf_ledger *ledger)
{
    if (!prf_snapshot_is_empty(&ledger->given)) {
        const struct prf_snapshot older = ledger->elsewhere;
        ledger->elsewhere = ledger->given;
        ledger->given = older;
    }
    prf_ledger_take_back(ledger);
}

static inline void prf_ledger_forget_areas(struct prf_ledger *ledger)
{
    prf_snapshot_forget_areas(&ledger->given);
    prf_snapshot_forget_areas(&ledger->elsewhere);
}

static inline void prf_ledger_forget(struct prf_ledger *ledger)
{
    prf_snapshot_free(&ledger->given);
    prf_snapshot_free(&ledger->elsewhere);
    ledger->incomplete = false;
}

/* For two paths to one file. */
static inline void prf_ledger_move(struct prf_ledger *to, struct prf_ledger *from)
{
    prf_ledger_forget(to);
    prf_copy(to, from, sizeof *to);
    prf_fill(from, 0, sizeof *from);
}

#endif
