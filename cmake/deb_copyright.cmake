# CPack runs this on the staged package, to add the files that Debian expects and a plain install does not.
include(${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake)

unset(ENV{DESTDIR}) # CPack has set it, and the path below is already whole.
set(docs ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/doc/quantiler)
quantiler_install_compiled_in_licenses(${docs}/third-party)
file(WRITE ${docs}/copyright [[
Quantiler is under the Apache License, version 2.0, which is in
/usr/share/common-licenses/Apache-2.0 and in LICENSE beside this file.

Its binaries hold code from other libraries, whose notices are in third-party/.
The examples credit their data in their README.md files.
]])
