find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

pybind11_add_module(weir-python MODULE NO_EXTRAS
  adapters.cpp feed.cpp hashes.cpp module.cpp objects.cpp sources.cpp table.cpp)
set_target_properties(weir-python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(weir-python PRIVATE weir-operators)
# Exports only the entry point, so that another copy of weir in the process cannot clash with this.
target_link_options(weir-python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# It has no loop over rows, and builds much faster this way.
weir_optimise_less(module.cpp)

install(TARGETS weir-python DESTINATION weir COMPONENT python EXCLUDE_FROM_ALL)
