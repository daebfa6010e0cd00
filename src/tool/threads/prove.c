/* The linked code is examined, rather than the link's inputs: so archives, LTO, linker scripts and
 * rustc's own links are all alike, and no object has to be taken at its word. */
#include "tool/threads/prove.h"

#include "tool/threads/decode.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct survey {
    struct prf_code code;
    uint64_t address; /* of the code */
    bool *starts;     /* for each byte, whether a locked instruction is known to start there */
    const char *obstacle;
};

static const char *obstacle_in(const struct survey *survey, const struct instruction *instruction,
                               size_t end)
{
    const uint64_t target = (uint64_t)(survey->code.at + (int64_t)end + instruction->displacement);
    if (instruction->uses_gs)
        return "the program uses GS";
    if (!instruction->is_relative || target >= survey->code.counters_size || instruction->locked)
        return NULL;
    if (!instruction->is_lea)
        return "an object was built without atomic counters";
    return target ? NULL : "its code reaches the counters through a register";
}

/* Believes what it finds only if the last instruction ends where the function does. Assembly with
 * data in it, or instructions newer than the decoder, then prove nothing. */
static void survey_function(struct survey *survey, uint64_t address, uint64_t size)
{
    const uint64_t start = address - survey->address;
    if (start >= survey->code.bytes.size || size > survey->code.bytes.size - start)
        return;
    const struct prf_span code = {survey->code.bytes.data, (size_t)(start + size)};
    const char *obstacle = NULL;
    for (size_t at = (size_t)start; at < code.size;) {
        const struct instruction instruction = decode_instruction(prf_span_from(code, at));
        if (!instruction.size) {
            prf_fill(survey->starts + start, false, (size_t)size);
            return;
        }
        survey->starts[at] = instruction.locked;
        at += instruction.size;
        obstacle = obstacle ? obstacle : obstacle_in(survey, &instruction, at);
    }
    survey->obstacle = survey->obstacle ? survey->obstacle : obstacle;
}

static uint64_t offset_at(const uint8_t *bytes)
{
    return (uint64_t)(int64_t)(int32_t)prf_load_u32(bytes);
}

/* Stripping leaves these tables. The index has a function's start and its entry's, and the entry
 * has the start again and the size. That the two agree shows the usual 4-byte encoding. */
static void survey_unwind_tables(struct survey *survey, const struct elf *elf)
{
    enum { INDEX_HEADER = 12, ROW = 8, START_AT = 8, SIZE_AT = 12, ENTRY_HEADER = 16 };
    const struct elf_section index = elf_section(elf, ".eh_frame_hdr");
    const struct elf_section entries = elf_section(elf, ".eh_frame");
    for (size_t at = INDEX_HEADER; at + ROW <= index.bytes.size; at += ROW) {
        const uint64_t start = index.address + offset_at(index.bytes.data + at);
        const uint64_t entry = index.address + offset_at(index.bytes.data + at + ROW / 2);
        const uint64_t place = entry - entries.address;
        if (place < entries.bytes.size && entries.bytes.size - place >= ENTRY_HEADER &&
            entry + START_AT + offset_at(entries.bytes.data + place + START_AT) == start)
            survey_function(survey, start, prf_load_u32(entries.bytes.data + place + SIZE_AT));
    }
}

static void survey_symbols(struct survey *survey, const struct elf *elf)
{
    const struct prf_span symbols = elf_section(elf, ".symtab").bytes;
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= symbols.size; at += sizeof symbol) {
        prf_copy(&symbol, symbols.data + at, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
            survey_function(survey, symbol.st_value, symbol.st_size);
    }
}

/* The runtime leaves the pages that it has changed readable and executable, and no more. */
static bool has_ordinary_segment(const struct elf *elf, uint64_t address)
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < elf->segments.count; i++) {
        prf_copy(&segment, elf->segments.first + i * elf->segments.step, sizeof segment);
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return segment.p_flags == (PF_R | PF_X);
    }
    return false;
}

/* Makes the runtime's scan. False if it would find a place that no decoded instruction starts at.
 */
static bool scan_agrees(const struct survey *survey, struct prf_proof *proof)
{
    proof->increments = proof->digest = 0;
    for (size_t at = 0; (at = prf_next_increment(&survey->code, at)) < survey->code.bytes.size;
         at++) {
        if (!survey->starts[at])
            return false;
        proof->increments++;
        proof->digest = prf_digest_with(proof->digest, at);
    }
    return true;
}

static const char *examine(const struct elf *elf, struct prf_proof *proof)
{
    const struct elf_section code = elf_section(elf, ".text");
    const struct elf_section counters = elf_section(elf, "__llvm_prf_cnts");
    if (!elf->wide || elf->machine != EM_X86_64 || code.size > INT32_MAX ||
        !has_ordinary_segment(elf, code.address))
        return "its code is not laid out as usual";
    proof->code_at = (int64_t)(code.address - counters.address);
    proof->code_size = code.bytes.size;
    struct survey survey = {{code.bytes, proof->code_at, counters.size},
                            code.address,
                            .starts = allocate(code.bytes.size + 1, sizeof(bool))};
    survey_unwind_tables(&survey, elf);
    if (!scan_agrees(&survey, proof))
        survey_symbols(&survey, elf);
    const bool agrees = scan_agrees(&survey, proof);
    free(survey.starts);
    if (survey.obstacle)
        return survey.obstacle;
    if (!agrees)
        return "a function has no unwind table and no symbol, or cannot be decoded";
    return proof->increments ? NULL : "it has no increment of a form that can be changed";
}

struct prf_proof make_proof(const struct elf *elf)
{
    struct prf_proof proof = {.mark = PRF_PROOF_MARK};
    const char *const obstacle = examine(elf, &proof);
    snprintf(proof.obstacle, sizeof proof.obstacle, "%s", obstacle ? obstacle : "");
    return proof;
}

const uint8_t *find_proof(const struct elf *elf)
{
    const struct prf_span data = elf_section(elf, ".data").bytes;
    const size_t rest = sizeof(struct prf_proof) - sizeof PRF_PROOF_MARK;
    return data.size > rest
               ? memmem(data.data, data.size - rest, PRF_PROOF_MARK, sizeof PRF_PROOF_MARK)
               : NULL;
}
