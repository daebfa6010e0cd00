# WebAssembly with wasi-libc. Name a clang with -DCMAKE_C_COMPILER.
set(CMAKE_SYSTEM_NAME WASI)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})

# Debian's wasi-libc is found only by the target's old name, which clang calls deprecated.
foreach(language C CXX)
    if(NOT CMAKE_${language}_COMPILER_TARGET)
        set(CMAKE_${language}_COMPILER_TARGET wasm32-wasi)
        set(CMAKE_${language}_FLAGS_INIT -Wno-deprecated)
    endif()
endforeach()
