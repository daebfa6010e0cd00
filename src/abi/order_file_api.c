#include "abi/this_module.h"
#include "output/client.h"

PRF_DECLARE_SECTION(order, "__llvm_orderfile");

uint32_t *__llvm_profile_begin_orderfile(void);

uint32_t *__llvm_profile_begin_orderfile(void)
{
    return (uint32_t *)(void *)order_begin;
}

int __llvm_orderfile_write_file(void)
{
    return prf_write_order_file(&prf_this_client, (struct prf_bounds){order_begin, order_end});
}

int __llvm_orderfile_dump(void)
{
    return __llvm_orderfile_write_file();
}
