# Runs when a wheel is put together: copies the shared libraries that the module and the command need into it.
# The loader keeps one library of each name in a process, so each copy gets a name with a hash of its contents. Then
# neither we nor another wheel that carries a TBB or an OpenSSL can end up with the other's.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake)

set(package ${CMAKE_INSTALL_PREFIX}/quantiler)

function(patch file)
  execute_process(COMMAND ${patchelf} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(install_license_of library)
  # Not by its folder, which dpkg may know as /lib or as /usr/lib.
  get_filename_component(name ${library} NAME)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^[^:]+")
    quantiler_install_license(${CMAKE_MATCH_0} ${licenses})
  else()
    message(WARNING "No Debian package owns ${library}. Add its license before you pass this wheel on.")
  endif()
endfunction()

# The C and C++ runtimes stay the system's, since a process can have only one of each.
file(GET_RUNTIME_DEPENDENCIES MODULES ${built_module} EXECUTABLES ${built_command}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld(-linux|64)" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")

set(copies "")
set(replacements "")
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  file(REAL_PATH ${library} file)
  file(SHA256 ${file} hash)
  string(SUBSTRING ${hash} 0 8 hash)
  string(REPLACE .so -${hash}.so private_name ${name})
  file(INSTALL ${file} DESTINATION ${package}/lib RENAME ${private_name})
  patch(${package}/lib/${private_name} --set-soname ${private_name})
  list(APPEND copies ${package}/lib/${private_name})
  list(APPEND replacements --replace-needed ${name} ${private_name})
  install_license_of(${library})
endforeach()

function(use_copies file folder)
  patch(${file} ${replacements})
  patch(${file} --set-rpath ${folder})
endfunction()

foreach(copy IN LISTS copies)
  use_copies(${copy} $ORIGIN)
endforeach()
get_filename_component(module ${built_module} NAME)
use_copies(${package}/${module} $ORIGIN/lib)
use_copies(${package}/bin/quantiler $ORIGIN/../lib)
quantiler_install_compiled_in_licenses(${licenses})
