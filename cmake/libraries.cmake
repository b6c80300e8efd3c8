# libweir.so and libweir.a, from the objects that the internal libraries already have.

set(parts weir-c weir-runtime weir-operators weir-scheduler weir-compilers weir-catalog weir-support)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)

add_library(weir-shared SHARED ${objects})
# Nothing is taken from the archives; they bring the libraries that they need.
target_link_libraries(weir-shared PRIVATE ${parts})
target_link_options(weir-shared PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
set_target_properties(weir-shared PROPERTIES
  EXPORT_NAME weir
  LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION}
  # It goes up with any release that programs built for the last one cannot use.
  SOVERSION 0)

set(prelinked ${PROJECT_BINARY_DIR}/weir.o)
add_custom_command(
  OUTPUT ${prelinked}
  COMMAND ${CMAKE_COMMAND} -E env LD=${CMAKE_LINKER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY}
    ${CMAKE_CURRENT_LIST_DIR}/prelink.sh ${prelinked} $<TARGET_FILE:weir-shared> ${objects}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/prelink.sh weir-shared ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(weir-static STATIC ${prelinked})
set_target_properties(weir-static PROPERTIES EXPORT_NAME static)

foreach(library weir-shared weir-static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME weir LINKER_LANGUAGE CXX)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()

# What a program that links the archive must link too.
set(WEIR_DEPENDENCIES absl_time absl_time_zone fmt hwy md pcre2-8 sleef sqlite3 tbb)
set(WEIR_SYSTEM_DEPENDENCIES ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES} pthread)
list(FILTER WEIR_SYSTEM_DEPENDENCIES EXCLUDE REGEX "^(c|gcc|gcc_s)$")
target_link_libraries(weir-static INTERFACE ${WEIR_SYSTEM_DEPENDENCIES})
