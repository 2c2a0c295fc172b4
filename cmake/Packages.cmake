# The Debian packages that the build needs. setup.sh has the lists, and installs them.

# Sets `result` to the packages in the named lists: `linked` is setup.sh's array linked_packages.
function(quantiler_packages result)
  file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/setup.sh script)
  set(packages "")
  foreach(name IN LISTS ARGN)
    if(NOT script MATCHES "\n${name}_packages=\\(([^)]*)\\)")
      message(FATAL_ERROR "cmake/setup.sh has no list ${name}_packages")
    endif()
    separate_arguments(listed UNIX_COMMAND "${CMAKE_MATCH_1}")
    list(APPEND packages ${listed})
  endforeach()
  set(${result} ${packages} PARENT_SCOPE)
endfunction()

# Stops with one message that names what is missing, and the command that installs all that this build needs.
function(quantiler_fail_for_lack_of)
  set(lists tool linked header)
  if(QUANTILER_BUILD_TESTS OR NOT DEFINED QUANTILER_BUILD_TESTS)
    list(APPEND lists test)
  endif()
  if(QUANTILER_BUILD_PYTHON)
    list(APPEND lists python)
  endif()
  quantiler_packages(packages ${lists})
  list(JOIN packages " " packages)
  list(JOIN ARGN ", " missing)
  # CMake does not wrap an indented line.
  message(FATAL_ERROR "Quantiler cannot be built without ${missing}. On Debian, run this as root and try again:\n"
    "  apt-get install ${packages}\n")
endfunction()

# Call it before project(), whose own message would name no package.
function(quantiler_require_compiler)
  if(CMAKE_CXX_COMPILER OR CMAKE_TOOLCHAIN_FILE OR DEFINED ENV{CMAKE_TOOLCHAIN_FILE})
    return()
  endif()
  set(names c++ g++ clang++ icpx)
  # pip's build sets this to the compiler that built Python, whether or not it is installed.
  if("$ENV{CXX}" MATCHES "^[^ /]+( |$)")
    string(STRIP ${CMAKE_MATCH_0} names)
  elseif(NOT "$ENV{CXX}" STREQUAL "")
    return()
  endif()
  find_program(quantiler_compiler NAMES ${names} NO_CACHE)
  if(NOT quantiler_compiler)
    quantiler_fail_for_lack_of("a C++ compiler")
  endif()
endfunction()
