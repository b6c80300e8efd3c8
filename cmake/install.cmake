include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

# For find_package().
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
foreach(library weir-shared weir-static)
  install(TARGETS ${library} EXPORT ${library} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${library} NAMESPACE weir:: FILE ${library}-targets.cmake DESTINATION ${config_dir})
endforeach()
configure_package_config_file(cmake/weir-config.cmake.in weir-config.cmake
  INSTALL_DESTINATION ${config_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weir-config.cmake ${PROJECT_BINARY_DIR}/weir-config-version.cmake
  DESTINATION ${config_dir})

# For pkg-config. Paths start from the file itself, so an installation can be moved.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(JOIN " -l" pc_private ${WEIR_DEPENDENCIES} ${WEIR_SYSTEM_DEPENDENCIES})
configure_file(cmake/weir.pc.in weir.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(WEIR_BUILD_TOOLS)
  install(TARGETS weir-cli)
  set(data ${CMAKE_INSTALL_DATADIR})
  install(FILES tools/completion/weir.bash DESTINATION ${data}/bash-completion/completions RENAME weir)
  install(FILES tools/completion/weir.fish DESTINATION ${data}/fish/vendor_completions.d)
  install(FILES tools/completion/weir.zsh DESTINATION ${data}/zsh/site-functions RENAME _weir)
endif()
