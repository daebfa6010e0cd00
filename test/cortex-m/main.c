#include "board.h"
#include "thermostat.h"

#include <libprofile/libprofile.h>

int main(void)
{
    for (int degrees = 15; degrees < 25; degrees++)
        decide(degrees);
    return (int)libprofile_stream(0, board_send, NULL);
}
