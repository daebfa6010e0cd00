#include "core/list.h"

#include "core/host.h"

enum { FIRST_CAPACITY = 64 * 1024 };

bool prf_list_reserve(struct prf_list *list, size_t size)
{
    if (size <= list->memory.size - list->size)
        return true;
    struct prf_span old = list->memory;
    const struct prf_span larger = prf_allocate(prf_max(2 * (list->size + size), FIRST_CAPACITY));
    if (!larger.data)
        return false;
    prf_copy(larger.data, old.data, list->size);
    list->memory = larger;
    prf_release(&old);
    return true;
}

bool prf_list_add(struct prf_list *list, const void *data, size_t size)
{
    if (!prf_list_reserve(list, size))
        return false;
    if (size)
        prf_copy(list->memory.data + list->size, data, size);
    list->size += size;
    return true;
}
