/* The environment in UTF-8. As with getenv, a value keeps its address until it changes. */
#include "os/windows.h"

enum { LONGEST_NAME = 40 };

/* There is room for all the variables that the runtime reads. */
static struct variable {
    uint16_t name[LONGEST_NAME];
    struct prf_span value;
} variables[16];

static void forget_values(void)
{
    for (size_t i = 0; i < PRF_LENGTH(variables); i++)
        prf_release(&variables[i].value);
}

/* The first to ask is the last to be called, after the module's last write. */
__attribute__((constructor(0))) static void expect_unloading(void)
{
    atexit(forget_values);
}

static struct prf_span value_of(const uint16_t *name)
{
    const uint32_t capacity = GetEnvironmentVariableW(name, NULL, 0);
    struct prf_span wide = prf_allocate(capacity * sizeof(uint16_t)), value = {0};
    if (wide.data && GetEnvironmentVariableW(name, prf_wide(wide), capacity) < capacity) {
        value = prf_allocate(prf_narrow(prf_wide(wide), NULL, 0));
        prf_narrow(prf_wide(wide), (char *)value.data, value.size);
    }
    prf_release(&wide);
    return value;
}

const char *prf_os_variable(const char *name)
{
    struct variable fresh = {0}, *known = variables;
    prf_widen(name, fresh.name, LONGEST_NAME - 1);
    if (!(fresh.value = value_of(fresh.name)).data)
        return NULL;
    while (known < variables + PRF_LENGTH(variables) - 1 && known->value.data &&
           __builtin_memcmp(known->name, fresh.name, sizeof fresh.name) != 0)
        known++;
    if (known->value.data && prf_span_equal(known->value, fresh.value)) {
        prf_release(&fresh.value);
    } else {
        prf_release(&known->value);
        *known = fresh;
    }
    return (const char *)known->value.data;
}

bool prf_os_add_variable(const char *name)
{
    uint16_t wide[LONGEST_NAME];
    return prf_widen(name, wide, LONGEST_NAME) && SetEnvironmentVariableW(wide, wide);
}

bool prf_os_has_variables(void)
{
    return true;
}
