# Where files are installed. Each of bin_dir, lib_dir, include_dir, data_dir, man_dir and doc_dir is
# relative to the prefix, so that the prefix can be moved, unless the folder lies outside it.

function(libprofile_choose_install_dirs)
    # The docs promise PREFIX/lib and PREFIX/bin. GNUInstallDirs would choose lib64 or a multiarch
    # folder on some systems, and usr/bin under the prefix "/".
    if(NOT DEFINED CMAKE_INSTALL_LIBDIR)
        set(CMAKE_INSTALL_LIBDIR lib)
    endif()
    set(prefix "${CMAKE_INSTALL_PREFIX}")
    if(prefix STREQUAL "/")
        set(CMAKE_INSTALL_PREFIX "")
    endif()
    include(GNUInstallDirs)
    if(NOT PROJECT_IS_TOP_LEVEL)
        set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/libprofile) # not the parent's
    endif()

    foreach(kind bin lib include data man doc)
        string(TOUPPER CMAKE_INSTALL_${kind}DIR variable)
        cmake_path(SET dir NORMALIZE "${${variable}}")
        cmake_path(IS_PREFIX prefix "${dir}" NORMALIZE is_inside)
        if(IS_ABSOLUTE "${dir}" AND is_inside)
            file(RELATIVE_PATH dir "${prefix}" "${dir}")
        endif()
        string(REGEX REPLACE "(.)/$" "\\1" dir "${dir}")
        if(dir STREQUAL "")
            set(dir .)
        endif()
        set(${kind}_dir "${dir}" PARENT_SCOPE)
    endforeach()
endfunction()

# How a file in the installed folder `from` reaches `to`: by a relative path if both are in the
# prefix, and then that path starts with `here`.
function(libprofile_installed_path result from to here)
    if(IS_ABSOLUTE "${from}" OR IS_ABSOLUTE "${to}")
        cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
        set(path "${to}")
    else()
        file(RELATIVE_PATH path "/prefix/${from}" "/prefix/${to}")
        if(path STREQUAL "")
            set(path .)
        endif()
        string(PREPEND path "${here}")
    endif()
    string(REGEX REPLACE "(.)/$" "\\1" path "${path}")
    set(${result} "${path}" PARENT_SCOPE)
endfunction()

if(LIBPROFILE_INSTALL)
    libprofile_choose_install_dirs()
else()
    # GNUInstallDirs would add its variables to a parent project's cache.
    set(bin_dir bin)
    set(lib_dir lib)
    set(include_dir include)
endif()
