/* Finds the raw version to write, and reports what it cannot hold. */
#include "output/output.h"

const struct prf_format *prf_format_from_file(const struct prf_binary *binary,
                                              prf_version_set candidates)
{
    enum { PIECE = 1024, OVERLAP = 32 };
    uint8_t space[PIECE];
    struct prf_span piece = {space, sizeof space};
    prf_version_set named = 0;
    for (size_t at = 0; piece.size == PIECE; at += PIECE - OVERLAP) {
        piece.size = prf_os_read_comment(binary->image, at, piece);
        named |= prf_versions_in_comment(piece);
    }
    return prf_newest_format(named & candidates);
}

void prf_report_status(struct prf_binary *binary, enum libprofile_status status)
{
    struct prf_signal_mask mask;
    prf_os_block_signals(&mask);
    if (status == LIBPROFILE_UNKNOWN_VERSION)
        prf_say(PRF_ERROR,
                "Runtime and instrumentation version mismatch : expected %u to %u, but get %u",
                (unsigned)LIBPROFILE_OLDEST_RAW_VERSION, (unsigned)LIBPROFILE_NEWEST_RAW_VERSION,
                (unsigned)*binary->version_word);
    else if (status == LIBPROFILE_MIXED_VERSIONS)
        prf_say(PRF_ERROR,
                "Runtime and instrumentation version mismatch : %s; build it with one LLVM "
                "release, or move the other objects to a shared library",
                prf_status_text(status));
    else if (status == LIBPROFILE_TEMPORAL)
        prf_say(PRF_ERROR, "Temporal profiles do not support profile merging at runtime. "
                           "Instead, merge raw profiles using the llvm-profdata tool.");
    prf_os_restore_signals(&mask);
}

static void say_left_out(const struct prf_format *format, const char *what)
{
    prf_say(PRF_WARNING, "Raw version %u cannot hold %s; leaving that out",
            (unsigned)format->version, what);
}

const struct prf_format *prf_file_format(struct prf_output *output)
{
    const struct prf_module *const module = output->module;
    const struct prf_format *const wanted = output->state->wanted;
    const struct prf_format *const format = prf_output_format(output->state);
    if (output->live.state == PRF_ATTACHED)
        return output->live.format;
    if (!wanted || wanted == output->explained_format || wanted == module->records.format)
        return format;
    output->explained_format = wanted;
    if (format != wanted)
        prf_say(PRF_WARNING,
                "Raw version %u cannot hold single-byte, temporal or correlated counters; "
                "writing version %u",
                (unsigned)wanted->version, (unsigned)format->version);
    if (module->array[PRF_BITMAP_ARRAY].size && !prf_has_field(format, PRF_BITMAP_SIZE))
        say_left_out(format, "MC/DC bitmap data");
    if (module->vtables.size && !prf_has_field(format, PRF_VTABLE_COUNT))
        say_left_out(format, "vtable profile data");
    if (format == wanted && module->variant & ~format->variants & LIBPROFILE_VARIANT_LOOP_ENTRIES)
        say_left_out(format, "the flag for loop entry counters");
    return format;
}

const char *prf_module_name(const struct prf_output *output)
{
    const char *const path = prf_os_module_path(output->info->binary->image);
    return path ? path : "?";
}
