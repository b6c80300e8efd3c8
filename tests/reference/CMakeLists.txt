find_package(nlohmann_json REQUIRED)

weir_test(reference
  SOURCES
    conformance_test.cpp json.cpp library.cpp property_test.cpp trace.cpp verdict.cpp
    generator/bytecode_recipes.cpp generator/composite_recipes.cpp generator/one_clock_recipes.cpp
    generator/scenario.cpp generator/sketch.cpp generator/stream_recipes.cpp
    generator/timing_recipes.cpp
    interpreter/arithmetic.cpp interpreter/bytecode.cpp interpreter/clocks.cpp
    interpreter/composites.cpp interpreter/formulas.cpp interpreter/graph.cpp
    interpreter/instance.cpp interpreter/interpreter.cpp interpreter/keyed.cpp
    interpreter/queued.cpp interpreter/stateful.cpp interpreter/stateless.cpp
    interpreter/timed.cpp
  LIBRARIES weir-runtime weir-test-scratch nlohmann_json::nlohmann_json)
