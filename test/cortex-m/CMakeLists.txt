# Firmware for qemu's MPS2 board that sends its coverage profile down the serial line.
# docs/platforms.md has the commands.
cmake_minimum_required(VERSION 3.21)
project(firmware C)

add_subdirectory(../.. libprofile)

add_executable(firmware board.c memory.c main.c)
target_compile_options(firmware PRIVATE -ffreestanding)
target_link_options(firmware PRIVATE -nostdlib -fuse-ld=lld LINKER:--gc-sections
                    -T ${PROJECT_SOURCE_DIR}/firmware.ld)

# Start-up code runs before the counters are in place, so it stays out of this target.
add_library(thermostat OBJECT thermostat.c)
target_compile_options(thermostat PRIVATE -ffreestanding)
libprofile_instrument(thermostat COVERAGE)
target_link_libraries(firmware PRIVATE thermostat libprofile::static)
