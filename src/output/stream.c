#include "output/stream.h"

#include "core/writer.h"

enum { READER_NAP_US = 10000, READER_NAPS = 200 };

struct stream_sink {
    struct prf_sink sink;
    void *handle; /* if NULL, the file */
    struct prf_file file;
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
                : prf_os_send(&stream->file, stream->buffer.data, stream->buffered);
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

static void write_profile(const struct prf_output *output, const struct prf_format *format,
                          const struct prf_counts *counts, struct stream_sink *stream)
{
    struct prf_draft draft = prf_draft(output->module, format);
    struct prf_subset ran = {0};
    draft.area = counts->area;
    draft.tally = &counts->tally;
    if (output->options.sparse && prf_subset_that_ran(&ran, output->module, counts->area))
        draft.subset = &ran;
    prf_plan(&draft);
    prf_write(&draft, &stream->sink);
    flush(stream);
    prf_subset_free(&ran);
}

/* A pipe's reader is often started just before us, and may not have opened it yet. */
static int open_device(const char *path, struct prf_file *file)
{
    int error = prf_os_open(path, PRF_OPEN_TO_STREAM, file);
    for (int naps = 0; error == ENXIO && naps < READER_NAPS; naps++) {
        prf_os_sleep(READER_NAP_US);
        error = prf_os_open(path, PRF_OPEN_TO_STREAM, file);
    }
    return error;
}

int prf_deliver_to_stream(struct prf_output *output, struct prf_delivery *delivery)
{
    struct prf_destination *const destination = delivery->destination;
    struct stream_sink stream = {
        .sink = {put}, .handle = output->stream.handle, .buffer = prf_scratch()};
    if (stream.handle) {
        /* A program that has rewound its file is writing over what it was given before. */
        const bool rewound = prf_os_stream_position(stream.handle) < destination->stream_position;
        write_profile(output, delivery->format, rewound ? delivery->all : delivery->news, &stream);
        if (!stream.error)
            stream.error = prf_os_stream_flush(stream.handle);
        destination->stream_position = prf_os_stream_position(stream.handle);
    } else if (!(stream.error = open_device(prf_workspace.path.text, &stream.file))) {
        write_profile(output, delivery->format, delivery->news, &stream);
        prf_os_close(&stream.file);
    }
    delivery->stored = !stream.error;
    return stream.error;
}
