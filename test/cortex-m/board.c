/* Start-up and the serial port of the MPS2 board. */
#include "board.h"

#include <stdint.h>

typedef void handler(void);

struct uart {
    uint32_t data, state, control, interrupts, divider;
};

enum { UART_FULL = 1, UART_TRANSMIT = 1, UART_LEAST_DIVIDER = 16, RESET_REQUEST = 0x05FA0004 };

/* The linker script places all of these. */
extern volatile struct uart uart;
extern volatile uint32_t reset_control;
extern uint8_t data_image[], data_begin[], bss_begin[], bss_end[];
extern handler *const constructors_begin[], *const constructors_end[];

int main(void);
void board_reset(void);

int board_send(void *context, const void *data, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++) {
        while (uart.state & UART_FULL) {
        }
        uart.data = ((const uint8_t *)data)[i];
    }
    return 0;
}

/* With -no-reboot, this ends qemu. */
static void stop(void)
{
    for (;;)
        reset_control = RESET_REQUEST;
}

void board_reset(void)
{
    __builtin_memcpy(data_begin, data_image, (uintptr_t)bss_begin - (uintptr_t)data_begin);
    __builtin_memset(bss_begin, 0, (uintptr_t)bss_end - (uintptr_t)bss_begin);
    uart.divider = UART_LEAST_DIVIDER;
    uart.control = UART_TRANSMIT;
    for (handler *const *next = constructors_begin; next < constructors_end; next++)
        (*next)();
    main();
    stop();
}

__attribute__((used, section(".vectors"))) static handler *const vectors[] = {board_reset, stop,
                                                                              stop};
