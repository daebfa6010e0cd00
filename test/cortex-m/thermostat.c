/* The code whose coverage is measured. */
#include "thermostat.h"

enum action decide(int degrees)
{
    if (degrees < 18)
        return HEAT;
    if (degrees > 26)
        return COOL;
    return IDLE;
}
