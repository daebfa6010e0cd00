#include "core/list.h"

#include "core/host.h"

static bool reserve(struct prf_list *list, size_t size)
{
    if (size <= list->memory.size - list->size)
        return true;
    struct prf_span old = list->memory;
    const struct prf_span larger = prf_allocate(4 * (list->size + size));
    if (!larger.data)
        return false;
    prf_copy(larger.data, old.data, list->size);
    list->memory = larger;
    prf_release(&old);
    return true;
}

bool prf_list_add(struct prf_list *list, const void *data, size_t size)
{
    if (!reserve(list, size))
        return false;
    if (size)
        prf_copy(list->memory.data + list->size, data, size);
    list->size += size;
    return true;
}
