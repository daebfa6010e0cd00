/* The calls that write other files beside the profile. */
#include "api/api.h"
#include "output/client.h"

const char prf_name_api = 0; /* start-up refers to this, so that the linker takes the file */

PRF_DECLARE_SECTION(order, "__llvm_orderfile");

uint32_t *__llvm_profile_begin_orderfile(void);

/* WebAssembly traps unless a call has exactly the parameters of the definition. */
#if defined(__wasm__) && __clang_major__ < 23
#define LAST_PARAMETERS
static uint8_t *const fourth_end;
static const uint64_t *const last;
#else
#define LAST_PARAMETERS , uint8_t *fourth_end, const uint64_t *last
#endif
#define CUSTOM_PARAMETERS                                                                          \
    const char *target, uint8_t *records, uint8_t *records_end, uint8_t *counters,                 \
        uint8_t *counters_end, uint8_t *third, uint8_t *third_end, uint8_t *fourth LAST_PARAMETERS
int __llvm_write_custom_profile(CUSTOM_PARAMETERS);

/* These three are weak, since stock has dropped them, and a program may supply its own. */
__attribute__((weak)) uint32_t *__llvm_profile_begin_orderfile(void)
{
    return (uint32_t *)(void *)order_begin;
}

__attribute__((weak)) int __llvm_orderfile_write_file(void)
{
    return prf_write_order_file(&prf_this_module_info, (struct prf_bounds){order_begin, order_end});
}

__attribute__((weak)) int __llvm_orderfile_dump(void)
{
    return __llvm_orderfile_write_file();
}

/* OpenMP offloading looks this up, to save what ran on a GPU. After the counters come the names and
 * a version word, and from raw version 11 on the uniform counters before those. */
PRF_EXPORTED int __llvm_write_custom_profile(CUSTOM_PARAMETERS)
{
    enum { FIRST_WITH_UNIFORM = 11 };
    struct prf_chosen_sections sections = {.records = {records, records_end},
                                           .counters = {counters, counters_end},
                                           .names = {third, third_end}};
    const uint64_t *version_word = (const void *)fourth;
    if ((uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD) >= FIRST_WITH_UNIFORM) {
        sections.uniform_counters = sections.names;
        sections.names = (struct prf_bounds){fourth, fourth_end};
        version_word = last;
    }
    return prf_write_custom_profile(&prf_this_module_info, target, &sections, version_word);
}
