# Windows x86-64 with the MSVC ABI. Name a clang-cl with -DCMAKE_C_COMPILER.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER_TARGET x86_64-pc-windows-msvc)
set(CMAKE_CXX_COMPILER_TARGET x86_64-pc-windows-msvc)

# The library needs no SDK, but CMake's test program would.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
