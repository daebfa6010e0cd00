/* Changes the prefix of each counter increment in the program's code. */
#include "threads/threads.h"

#include "threads/proof.h"

#include <sys/mman.h>

/* Volatile, since it is filled in after the link. */
static volatile struct prf_proof proof = {.mark = PRF_PROOF_MARK,
                                          .obstacle = "its code was not examined after the link"};

struct places {
    struct prf_span code;
    const uint32_t *at;
    size_t count;
};

static struct places increments;

/* Returns its own second byte. */
uint8_t prf_probe(void);
__asm__(".pushsection .text\n"
        ".globl prf_probe\n"
        ".hidden prf_probe\n"
        "prf_probe: movb $0xF0, %al\n"
        "ret\n"
        ".popsection");

static bool protect(struct prf_span code, int protection)
{
    const size_t before = (uintptr_t)code.data % prf_os_page_size();
    return !PRF_UNLESS_SANDBOXED(
        PRF_CALL(mprotect, code.data - before, before + code.size, protection));
}

/* Interrupts each running thread, so that it finishes its instruction and fetches the next anew. */
static bool synchronise_threads(void)
{
    enum { SYNC_CORE = 1 << 5, REGISTER_SYNC_CORE = 1 << 6 };
    return !PRF_CALL(membarrier, REGISTER_SYNC_CORE) && !PRF_CALL(membarrier, SYNC_CORE);
}

/* Other threads may run on: one byte changes, and the instruction is whole with either. */
static bool rewrite(const struct places *places, uint8_t prefix)
{
    if (!protect(places->code, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    for (size_t i = 0; i < places->count; i++) {
        volatile uint8_t *const byte = places->code.data + places->at[i];
        /* Anything else is a debugger's breakpoint. */
        if (*byte == (PRF_LOCK_PREFIX ^ PRF_GS_PREFIX ^ prefix))
            *byte = prefix;
    }
    protect(places->code, PROT_READ | PROT_EXEC);
    return synchronise_threads();
}

/* An emulator such as valgrind goes on running what it has once translated. */
static const char *try_a_change(void)
{
    const struct places probe = {{(uint8_t *)(uintptr_t)prf_probe, 2}, &(uint32_t){1}, 1};
    /* A direct call would be translated anew as a part of each caller. */
    uint8_t (*const volatile call)(void) = prf_probe;
    const uint8_t before = call();
    if (!rewrite(&probe, PRF_GS_PREFIX))
        return "the system refuses mprotect or membarrier";
    return call() == before ? "changes to its code have no effect here" : NULL;
}

const char *prf_find_increments(struct prf_span counters)
{
    const char *const obstacle =
        *proof.obstacle ? (const char *)(uintptr_t)proof.obstacle : try_a_change();
    if (obstacle)
        return obstacle;
    const struct prf_code code = {
        {(uint8_t *)((uintptr_t)counters.data + (uintptr_t)proof.code_at), proof.code_size},
        proof.code_at,
        counters.size};
    const size_t expected = proof.increments;
    uint32_t *const places = (void *)prf_allocate(expected * sizeof *places).data;
    if (!places)
        return "there is no memory";
    uint64_t digest = 0;
    size_t count = 0;
    for (size_t at = 0; count < expected && (at = prf_next_increment(&code, at)) < code.bytes.size;
         at++) {
        places[count++] = (uint32_t)at;
        digest = prf_digest_with(digest, at);
    }
    if (digest != proof.digest)
        return "its code has changed since the link, as by a breakpoint";
    increments = (struct places){code.bytes, places, count};
    return NULL;
}

bool prf_covers_code(uintptr_t address, size_t size)
{
    const uintptr_t start = (uintptr_t)increments.code.data;
    return address < start + increments.code.size &&
           address + size > start - start % prf_os_page_size();
}

bool prf_set_prefixes(uint8_t prefix)
{
    return rewrite(&increments, prefix);
}
