#include "output/output.h"

enum { READER_NAP_US = 10000, READER_NAPS = 200 };

struct stream_sink {
    struct prf_sink sink;
    void *handle; /* if NULL, the file */
    const struct prf_file *file;
    struct prf_draft draft;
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
    const struct prf_call *const call = attempt->call;
    struct prf_reply reply;
    int naps = 0;
    while ((reply = prf_open(call, call->path, PRF_OPEN_TO_WRITE, 0, &attempt->opened)).answer ==
               PRF_ABSENT &&
           naps++ < READER_NAPS && !prf_os_is_told_to_end() && prf_os_sleep(READER_NAP_US)) {
    }
    return reply.error;
}

static void write_profile(struct stream_sink *stream, struct prf_output *output,
                          const struct prf_module *module, const struct prf_area *areas,
                          const struct prf_tally *tally)
{
    struct prf_draft *const draft = &stream->draft;
    struct prf_subset ran = {0};
    prf_draft_in(draft, module, prf_file_format(output));
    draft->area = areas;
    draft->tally = tally;
    if (module == output->module && output->options.sparse &&
        prf_subset_that_ran(&ran, module, areas))
        draft->subset = &ran;
    if (draft->subset && output->options.trim)
        draft->names = prf_trim_names(&output->name_index, module, &ran, &output->trimmed);
    prf_plan(draft);
    prf_write(draft, &stream->sink);
    prf_subset_free(&ran);
}

void prf_send_to_stream(struct prf_attempt *attempt, const struct prf_annex *annex)
{
    struct prf_output *const output = attempt->output;
    const struct prf_counts *const counts = &attempt->request.counts;
    struct stream_sink *const stream = prf_carve(&attempt->scratch, sizeof *stream);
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
    write_profile(stream, output, output->module, counts->area, counts->tally);
    if (annex)
        write_profile(stream, output, &annex->module, annex->module.area, &annex->tally);
    flush(stream);
    if (stream->handle) {
        stream->error =
            stream->error ? stream->error : prf_os_stream_write(stream->handle, NULL, 0);
        if (may_block)
            prf_os_admit_signals(false);
        output->destinations->stream_position = prf_os_stream_position(stream->handle);
    } else {
        /* The reader would take our close for the end, and miss what the destructors count. */
        if (attempt->exiting && !stream->error)
            prf_hold_take(attempt->call, &attempt->opened, &output->destinations->hold);
        prf_close(&attempt->opened);
    }
    attempt->outcome = prf_stored_unless(stream->error);
}
