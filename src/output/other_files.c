/* The entry points that tell a module's file name, or write other files beside its profile. */
#include "output/output.h"

static struct prf_text copy_file_name(const struct prf_call *call, struct prf_output *output,
                                      char *space)
{
    struct prf_text text = prf_text_in(space, PRF_MAX_PATH + 1);
    prf_text_add(&text, prf_path_shown(prf_current_path(call, output, call->path)));
    prf_unpoison(space, text.size + 1);
    return text;
}

char *prf_get_file_name(const struct prf_module_info *info, char *name)
{
    if (!name)
        return NULL;
    name[0] = '\0';
    PRF_WITH_OUTPUT (info, PRF_RUNNING)
        copy_file_name(call, output, name);
    return name;
}

const char *prf_get_path_prefix(const struct prf_module_info *info)
{
    char *prefix = NULL;
    PRF_WITH_OUTPUT (info, PRF_RUNNING) {
        if (!output->prefix.data && !(output->prefix = prf_allocate(PRF_MAX_PATH + 1)).data)
            continue;
        prefix = copy_file_name(call, output, (char *)output->prefix.data).data;
        prefix[prf_base_name_at(prefix)] = '\0';
    }
    return prefix ? prefix : "";
}

unsigned prf_get_directory_mode(const struct prf_module_info *info)
{
    const struct prf_output *const output = prf_output_of(info->binary);
    return output->phase == PRF_UNOPENED ? PRF_DEFAULT_DIRECTORY_MODE : output->directory_mode;
}

void prf_set_directory_mode(const struct prf_module_info *info, unsigned mode)
{
    PRF_WITH_OUTPUT (info, PRF_RUNNING)
        output->directory_mode = mode;
}

void prf_make_directories(const struct prf_module_info *info, char *path)
{
    const int error = errno;
    prf_make_parents(path, prf_get_directory_mode(info));
    errno = error;
}

/* Opens the file whose name is the profile's between `before` and `after`. */
static int open_beside(const struct prf_call *call, struct prf_output *output, const char *before,
                       const char *after, struct prf_opened *opened)
{
    prf_current_path(call, output, call->path);
    const size_t base = prf_base_name_at(call->path->text);
    struct prf_text text = prf_text_in(call->spare->text, sizeof call->spare->text);
    prf_text_add_part(&text, call->path->text, base);
    prf_text_add(&text, before);
    prf_text_add(&text, *after ? "" : ".");
    prf_text_add(&text, call->path->text + base);
    prf_text_add(&text, after);
    call->spare->too_long = call->path->too_long || text.overflowed;
    call->spare->shown_at = call->path->shown_at;
    int error;
    do
        error = prf_open_plain(call, call->spare, output->directory_mode, opened).error;
    while (error && prf_path_drop_directory(call->spare));
    return error;
}

static int report(const struct prf_call *call, int error)
{
    if (error)
        prf_say_write_failed(prf_path_shown(call->spare), error);
    return error ? -1 : 0;
}

int prf_write_order_file(const struct prf_module_info *info, struct prf_bounds buffer)
{
    const struct prf_span contents = prf_span_of(buffer);
    int result = -1;
    PRF_WITH_OUTPUT (info, PRF_RUNNING) {
        struct prf_opened opened;
        if (!contents.size) {
            prf_say(PRF_ERROR, "Failed to write file : the module was not built for an order file");
            continue;
        }
        int error = open_beside(call, output, "", ".order", &opened);
        const bool is_open = !error;
        if (is_open && !(error = prf_os_write(&opened.file, 0, contents.data, contents.size)) &&
            !(error = prf_examine(&opened)) && opened.info.size > contents.size)
            error = prf_os_resize(&opened.file, contents.size);
        result = report(call, is_open ? prf_close(&opened, error) : error);
    }
    return result;
}

static int write_custom(const struct prf_call *call, struct prf_output *output, const char *target,
                        const struct prf_module *module)
{
    struct prf_opened opened;
    struct prf_write_plan plan = prf_write_plan(module, module->records.format);
    /* The records' pointers to values mean nothing in this process. */
    plan.value_list = &(struct prf_value_list){0};
    int error = open_beside(call, output, target, "", &opened);
    if (error)
        return report(call, error);
    prf_lock(&opened, PRF_EXCLUSIVE);
    if (!(error = prf_os_resize(&opened.file, 0)))
        error = prf_append(&opened.file, (struct prf_file_end){0}, &plan, call->scratch);
    return report(call, prf_close(&opened, error));
}

int prf_write_custom_profile(const struct prf_module_info *info, const char *target,
                             const struct prf_chosen_sections *sections,
                             const uint64_t *version_word)
{
    const uint64_t word =
        version_word ? *version_word : prf_fact(info->binary, PRF_FACT_VERSION_WORD);
    struct prf_module module = prf_recognise(info->binary)->module;
    int result = -1;
    PRF_WITH_OUTPUT (info, PRF_RUNNING) {
        if (prf_is_dumped(info->binary) || output->live.state != PRF_OFF) {
            prf_say(PRF_NOTE, "Profile data not written to file: already written.");
            result = 0;
        } else if (!prf_module_choose(&module, sections, word)) {
            prf_say(PRF_ERROR, "Runtime and instrumentation version mismatch : %s",
                    prf_status_text(LIBPROFILE_UNKNOWN_VERSION));
        } else {
            result = write_custom(call, output, target ? target : "", &module);
        }
    }
    return result;
}
