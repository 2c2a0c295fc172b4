# Installs the command line, the libraries, the public headers, the manual, and the package for find_package(quantiler).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/quantiler)

set_target_properties(quantiler_tools PROPERTIES EXPORT_NAME quantiler)
set_target_properties(quantiler PROPERTIES EXPORT_NAME cli)
install(TARGETS quantiler quantiler_ir quantiler_analysis quantiler_rewrite quantiler_backends quantiler_tools
  quantiler_tgd EXPORT quantiler_targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT quantiler_targets NAMESPACE quantiler:: FILE quantiler-targets.cmake DESTINATION ${package_folder})

# Every later release must keep these working, so each is named here on purpose.
function(install_headers folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${folder}/\\1.h" OUTPUT_VARIABLE headers)
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/quantiler/${folder})
endfunction()
install_headers(ir affine_type attributes digest dim dtype error evaluate fields footprint graph interval location op
  op_registry shape tensor type value)
install_headers(ir/formats text)
install_headers(ir/ops contraction_types elementwise integer_support quantization structure)
install_headers(ir/structural equal hash subgraph)
install_headers(analysis range_method)
install_headers(rewrite apply_rules passes rule)
install_headers(backends board_use exported self_test_report tile_steps)
install_headers(tools/driver calibrate conformance metric edits generate self_test tile_program)
install_headers(tools/tgd tgd)
install_headers(tools/driver accuracy bench compile data export histogram html inspect model optimize program progress
  random run runner verify)

write_basic_package_version_file(quantiler-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/quantiler-config.cmake ${PROJECT_BINARY_DIR}/quantiler-config-version.cmake
  DESTINATION ${package_folder})

file(GLOB pages CONFIGURE_DEPENDS *.md)
install(FILES LICENSE ${pages} TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS REGEX "/(build|__pycache__)$" EXCLUDE)
