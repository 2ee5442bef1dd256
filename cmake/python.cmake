# The Python modules, one for each instruction set.
set(PHASEFAST_ISAS "${all_instruction_sets}" CACHE STRING "The instruction sets to build")
if(NOT "baseline" IN_LIST PHASEFAST_ISAS)
  message(FATAL_ERROR "PHASEFAST_ISAS must include baseline, which asks the processor for the rest")
endif()

# The bindings see no vectors, so one build of them serves every module.
add_library(bindings OBJECT ${binding_sources} ${runtime_sources})
target_link_libraries(bindings PUBLIC pybind11::module Threads::Threads)
target_compile_options(bindings PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_definitions(bindings PRIVATE
  "PF_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

# They are separate so that the linker cannot hand one of them another's copy of an inline function.
foreach(isa IN LISTS PHASEFAST_ISAS)
  add_kernels(${isa})
  Python_add_library(_${isa} MODULE WITH_SOABI $<TARGET_OBJECTS:kernels_${isa}>)
  target_link_libraries(_${isa} PRIVATE bindings)
  install(TARGETS _${isa} LIBRARY DESTINATION phasefast/_core)
endforeach()
