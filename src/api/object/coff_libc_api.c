/* The two calls that need the C library, which is then the one that this module was linked with. */
#include "api/api.h"
#include "os/windows/windows.h"
#include "output/client.h"

void *malloc(size_t size);
size_t fwrite(const void *data, size_t size, size_t count, FILE *file);
int fflush(FILE *file);
int fgetpos(FILE *file, int64_t *position);
int _fileno(FILE *file);
intptr_t _get_osfhandle(int descriptor);

static intptr_t handle_of(void *file)
{
    /* The library would end the program for a descriptor that a stream does not have. */
    const int descriptor = _fileno(file);
    return descriptor < 0 ? -1 : _get_osfhandle(descriptor);
}

static int64_t position_of(void *file)
{
    int64_t position;
    return fgetpos(file, &position) ? -1 : position;
}

static bool write_or_flush(void *file, const void *data, size_t size)
{
    return data ? fwrite(data, 1, size, file) == size : fflush(file) == 0;
}

int __llvm_profile_set_file_object(FILE *file, int merge)
{
    static const struct prf_stdio calls = {handle_of, position_of, write_or_flush};
    prf_stdio = &calls;
    return prf_set_stream(&prf_this_module_info, file, merge != 0);
}

const char *__llvm_profile_get_filename(void)
{
    return prf_get_file_name(&prf_this_module_info, malloc(PRF_MAX_PATH + 1));
}
