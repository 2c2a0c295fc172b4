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
function(quantiler_install_headers folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${folder}/\\1.h" OUTPUT_VARIABLE headers)
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/quantiler/${folder})
endfunction()
quantiler_install_headers(ir affine_type attributes digest dim dtype error evaluate fields footprint graph interval
  location op op_registry shape tensor type value)
quantiler_install_headers(ir/formats text)
quantiler_install_headers(ir/ops contraction_types elementwise integer_support quantization structure)
quantiler_install_headers(ir/structural equal hash subgraph)
quantiler_install_headers(analysis range_method)
quantiler_install_headers(rewrite apply_rules passes rule)
quantiler_install_headers(backends board_use exported self_test_report tile_steps)
quantiler_install_headers(tools/driver accuracy bench calibrate compile conformance data edits export generate histogram
  html inspect metric model optimize program progress random run runner self_test tile_program verify)
quantiler_install_headers(tools/tgd tgd)

write_basic_package_version_file(quantiler-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/quantiler-config.cmake ${PROJECT_BINARY_DIR}/quantiler-config-version.cmake
  DESTINATION ${package_folder})

file(GLOB pages CONFIGURE_DEPENDS *.md)
install(FILES LICENSE ${pages} TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS REGEX "/(build|__pycache__)$" EXCLUDE)
