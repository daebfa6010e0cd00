#include "tool/coverage/source_text.h"

#include "tool/common/files.h"

#include <stdlib.h>

static bool is_text(struct prf_span start)
{
    return !start.size || start.data[0];
}

bool read_source_text(const char *path, struct source_text *source)
{
    *source = (struct source_text){0};
    if (!is_regular(path) || read_file_if(path, is_text, &source->bytes) ||
        !is_text(buffer_span(&source->bytes)))
        return false;
    uint8_t *const end = source->bytes.data + source->bytes.size;
    for (uint8_t *start = source->bytes.data, *at = start; start < end; start = ++at) {
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        *APPEND(source->lines, source->line_count) = (struct prf_span){start, (size_t)(at - start)};
        at += at + 1 < end && at[0] == '\r' && at[1] == '\n';
    }
    return true;
}

void free_source_text(struct source_text *source)
{
    free(source->bytes.data);
    free(source->lines);
    *source = (struct source_text){0};
}
