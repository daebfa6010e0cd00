#ifndef THERMOSTAT_H
#define THERMOSTAT_H

enum action { HEAT, IDLE, COOL };

enum action decide(int degrees);

#endif
