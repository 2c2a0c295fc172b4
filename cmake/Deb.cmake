# `cpack --preset release` makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Quantiler maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "quantization-aware graph compiler for NPUs and microcontrollers")
set(CPACK_PACKAGE_DESCRIPTION [[
Quantiler compiles an ONNX or TFLite model into an integer-only, tiled program,
and measures its error against the source. This package has the command, the
C++ libraries with their headers and CMake package, and the manual.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps adds what the command needs. These are what find_package(quantiler) looks for.
quantiler_packages(packages linked)
list(JOIN packages ", " packages)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${packages}, pkg-config")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake, make")

# Runs after the files are staged.
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_copyright.cmake)
include(CPack)
