/* The calls that tell or use a module's file name without writing its profile. */
#include "output/destination.h"
#include "output/locking.h"
#include "output/message.h"
#include "output/publish.h"

static struct prf_text copy_file_name(struct prf_output *output, char *space)
{
    struct prf_text text = prf_text_in(space, PRF_MAX_PATH + 1);
    void *const handle = output->stream.handle;
    output->stream.handle = NULL;
    const uint64_t alternative = prf_current_destination(output, false)->alternative;
    output->stream.handle = handle;
    prf_text_add(&text, prf_path_expansion(prf_destination_path(alternative)));
    return text;
}

void prf_get_file_name(const struct prf_client *client, char name[PRF_MAX_PATH + 1])
{
    name[0] = '\0';
    PRF_WITH_OUTPUT (client)
        copy_file_name(output, name);
}

const char *prf_get_path_prefix(const struct prf_client *client)
{
    const char *prefix = "";
    PRF_WITH_OUTPUT (client) {
        if (!output->prefix.data && !(output->prefix = prf_allocate(PRF_MAX_PATH + 1)).data)
            continue;
        struct prf_text text = copy_file_name(output, (char *)output->prefix.data);
        while (text.size && text.data[text.size - 1] != '/')
            text.data[--text.size] = '\0';
        prefix = text.data;
    }
    return prefix;
}

unsigned prf_get_directory_mode(const struct prf_client *client)
{
    unsigned mode = PRF_DEFAULT_DIRECTORY_MODE;
    PRF_WITH_OUTPUT (client)
        mode = output->directory_mode;
    return mode;
}

void prf_set_directory_mode(const struct prf_client *client, unsigned mode)
{
    PRF_WITH_OUTPUT (client)
        output->directory_mode = mode;
}

void prf_make_directories(const struct prf_client *client, char *path)
{
    PRF_WITH_OUTPUT (client)
        prf_make_parents(path, output->directory_mode);
}

int prf_write_order_file(const struct prf_client *client, struct prf_bounds buffer)
{
    const struct prf_span contents = prf_span_of(buffer);
    int error = -1;
    PRF_WITH_OUTPUT (client) {
        prf_current_destination(output, false);
        struct prf_text name =
            prf_text_in(prf_workspace.sibling.text, sizeof prf_workspace.sibling.text);
        prf_text_add(&name, prf_workspace.path.text);
        prf_text_add(&name, ".order");
        prf_workspace.sibling.too_long = name.overflowed;
        error = !contents.size ? ENODATA
                               : prf_publish(&prf_workspace.sibling, contents, true,
                                             output->directory_mode, &prf_workspace.spare_path);
        if (error)
            prf_say_write_failed(name.data, error);
    }
    return error ? -1 : 0;
}
