# For install scripts: the notices of other people's code that a binary package holds.
include(${CMAKE_CURRENT_LIST_DIR}/Packages.cmake)

function(quantiler_install_license package folder)
  set(notice /usr/share/doc/${package}/copyright)
  if(EXISTS ${notice})
    file(REAL_PATH ${notice} notice)
    file(INSTALL ${notice} DESTINATION ${folder} RENAME ${package}.txt)
  else()
    message(WARNING "There is no ${notice}. Add that library's license before you pass this build on.")
  endif()
endfunction()

# Each of these libraries is compiled in, whole or in its inline parts.
function(quantiler_install_compiled_in_licenses folder)
  quantiler_packages(packages linked header)
  foreach(package IN LISTS packages)
    quantiler_install_license(${package} ${folder})
  endforeach()
endfunction()
