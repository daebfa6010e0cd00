/* Stock's buffer calls for sections of the caller's choice. A caller passes the bitmap only if its
 * raw version has one. The vtable bounds that may follow are not read: the module's own serve. */
#include "abi/this_module.h"
#include "core/buffer.h"

#define SECTION_PARAMETERS                                                                         \
    uint8_t *records, uint8_t *records_end, uint8_t *counters, uint8_t *counters_end,              \
        uint8_t *third, uint8_t *third_end, uint8_t *fourth, uint8_t *fourth_end
#define SECTIONS                                                                                   \
    choose((struct prf_chosen_sections){{records, records_end},                                    \
                                        {counters, counters_end},                                  \
                                        {third, third_end},                                        \
                                        {fourth, fourth_end}})

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS);
int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS);

static struct prf_chosen_sections choose(struct prf_chosen_sections passed)
{
    enum { FIRST_WITH_BITMAP = 9 };
    if ((uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD) < FIRST_WITH_BITMAP) {
        passed.names = passed.bitmap;
        passed.bitmap = (struct prf_bounds){0};
    }
    return passed;
}

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_promise_size(&prf_this_binary, &sections);
}

int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_write_promised(&prf_this_binary, &sections, buffer) ? -1 : 0;
}
