add_library(weir-runtime STATIC merger.cpp outlet.cpp parcel.cpp producer.cpp router.cpp runtime.cpp worker.cpp)
target_link_libraries(weir-runtime PUBLIC weir-operators)
