/* Writes to what cannot be read back: pipes, devices, and a FILE that does not merge. */
#include "output/output.h"

enum { READER_DELAY_US = 10000, READER_TRIES = 200 };

struct stream_sink {
    struct prf_sink sink;
    void *handle; /* if NULL, the file */
    const struct prf_file *file;
    struct prf_write_plan plan;
    struct prf_span buffer;
    size_t buffered;
    int error;
};

static void flush(struct stream_sink *stream)
{
    if (!stream->error)
        stream->error =
            stream->handle
                ? prf_os_stream_write(stream->handle, stream->buffer.data, stream->buffered)
                : prf_os_send(stream->file, stream->buffer.data, stream->buffered);
    stream->buffered = 0;
}

static bool put(struct prf_sink *sink, const void *data, size_t size)
{
    struct stream_sink *const stream = (struct stream_sink *)sink;
    for (size_t done = 0; done < size && !stream->error;) {
        const size_t piece = prf_min(size - done, stream->buffer.size - stream->buffered);
        prf_copy_or_zero(stream->buffer.data + stream->buffered,
                         data ? (const uint8_t *)data + done : NULL, piece);
        done += piece;
        stream->buffered += piece;
        if (stream->buffered == stream->buffer.size)
            flush(stream);
    }
    return !stream->error;
}

/* A pipe's reader is often started just before us, and may not have opened it yet. */
static int open_device(struct prf_attempt *attempt)
{
    for (int tries = 0;; tries++) {
        const struct prf_reply reply =
            prf_open(attempt->call, attempt->first, PRF_OPEN_TO_WRITE, 0, &attempt->opened);
        if (reply.answer != PRF_ABSENT || tries == READER_TRIES || prf_os_is_told_to_end() ||
            !prf_os_sleep(READER_DELAY_US))
            return reply.error;
    }
}

static void write_profile(struct stream_sink *stream, struct prf_output *output,
                          const struct prf_module *module, const struct prf_array *arrays,
                          const struct prf_value_list *values)
{
    struct prf_write_plan *const plan = &stream->plan;
    struct prf_subset ran = {0};
    prf_write_plan_init(plan, module, prf_file_format(output));
    plan->array = arrays;
    plan->value_list = values;
    if (module == output->module && output->options.sparse &&
        prf_subset_that_ran(&ran, module, arrays))
        plan->subset = &ran;
    if (plan->subset && output->options.trim)
        plan->names = prf_trim_names(&output->name_index, module, &ran, &output->trimmed);
    prf_lay_out(plan);
    prf_write(plan, &stream->sink);
    prf_subset_free(&ran);
}

void prf_send_to_stream(struct prf_attempt *attempt, const struct prf_counts *counts,
                        const struct prf_external_calls *external)
{
    struct prf_output *const output = attempt->output;
    struct stream_sink *const stream = prf_scratch_take(&attempt->scratch, sizeof *stream);
    stream->sink.put = put;
    stream->handle = output->stream.handle;
    stream->file = &attempt->opened.file;
    stream->buffer = attempt->scratch;
    attempt->outcome = prf_stored_unless(stream->handle ? 0 : open_device(attempt));
    if (attempt->outcome.error)
        return;
    /* stdio blocks on a full pipe, and the program must still be able to end then. */
    const bool may_block = stream->handle && !output->stream.is_regular;
    if (may_block)
        prf_os_admit_signals(true);
    write_profile(stream, output, output->module, counts->array, counts->value_list);
    if (external)
        write_profile(stream, output, &external->module, external->module.array,
                      &external->value_list);
    flush(stream);
    if (stream->handle) {
        stream->error =
            stream->error ? stream->error : prf_os_stream_write(stream->handle, NULL, 0);
        if (may_block)
            prf_os_admit_signals(false);
        output->destinations->stream_position = prf_os_stream_position(stream->handle);
    } else {
        /* The reader would take our close for the end, and miss what the destructors count. */
        if (attempt->exiting && !stream->error && !prf_examine(&attempt->opened))
            prf_keep_open(attempt->call, &attempt->opened, &output->destinations->kept);
        prf_close(&attempt->opened, 0);
    }
    attempt->outcome = prf_stored_unless(stream->error);
}
