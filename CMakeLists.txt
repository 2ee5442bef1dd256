cmake_minimum_required(VERSION 3.21)
project(phasefast LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Parsing the headers is most of the work, so the sources are compiled in groups.
option(CMAKE_UNITY_BUILD "Compile the sources in groups" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "phasefast needs GCC or Clang")
endif()

# pip names an interpreter, and gets the Python modules. Anyone else gets phasefast::core.
if(PROJECT_IS_TOP_LEVEL AND DEFINED Python_EXECUTABLE)
  set(for_python ON)
  find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
elseif(NOT POCKETFFT_HEADER OR NOT XSIMD_INCLUDE_DIR)
  message(FATAL_ERROR "Set POCKETFFT_HEADER and XSIMD_INCLUDE_DIR, as docs/cpp.md shows")
elseif(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(Threads REQUIRED)

# pocketfft and xsimd are header-only, and the pythran wheel carries both.
set(POCKETFFT_HEADER "" CACHE FILEPATH "pocketfft's C++ header, instead of pythran's copy")
set(XSIMD_INCLUDE_DIR "" CACHE PATH "The folder that holds xsimd/, instead of pythran's copy")
if(NOT POCKETFFT_HEADER OR NOT XSIMD_INCLUDE_DIR)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE pythran_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT POCKETFFT_HEADER)
    set(POCKETFFT_HEADER "${pythran_dir}/pythonic/numpy/fft/pocketfft.hpp")
  endif()
  if(NOT XSIMD_INCLUDE_DIR)
    set(XSIMD_INCLUDE_DIR "${pythran_dir}")
  endif()
endif()
cmake_path(GET POCKETFFT_HEADER PARENT_PATH pocketfft_dir)
cmake_path(GET POCKETFFT_HEADER FILENAME pocketfft_name)

# runtime/cpu.hpp checks for the same features before a module is loaded.
set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi -mbmi2 -mtune=skylake)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl
                 -mtune=icelake-server -mprefer-vector-width=512)

# GCC before 13 warns of its own AVX-512 intrinsics, which leave lanes undefined on purpose.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND flags_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  set(all_instruction_sets baseline avx2 avx512)
else()
  set(all_instruction_sets baseline)
endif()

add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno)
# In a unity build GCC takes each source for a header, where anonymous namespaces would be a hazard.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# On AArch64 it notes each pair of vectors that is passed otherwise than before GCC 10.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)

# Each file in methods/ is a method of its name, which frames/method.cpp finds in this list.
file(GLOB method_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src/cpp/methods"
     src/cpp/methods/*.cpp)
list(TRANSFORM method_sources REPLACE "(.+)\\.cpp" "PF_LISTED(\\1)\n")
list(JOIN method_sources "" methods)
file(CONFIGURE OUTPUT generated/methods.inc CONTENT "${methods}")
include_directories(src/cpp "${PROJECT_BINARY_DIR}/generated")

file(GLOB binding_sources CONFIGURE_DEPENDS src/cpp/bindings/*.cpp)
file(GLOB runtime_sources CONFIGURE_DEPENDS src/cpp/runtime/*.cpp)
file(GLOB api_sources CONFIGURE_DEPENDS src/cpp/api/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/cpp/*/*.cpp)
list(REMOVE_ITEM kernel_sources ${binding_sources} ${runtime_sources} ${api_sources})

# pocketfft stays in a group of its own, so that no other file sees it.
set_source_files_properties(src/cpp/fft/pocket.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Adds the object library kernels_ISA.
function(add_kernels isa)
  if(NOT isa IN_LIST all_instruction_sets)
    message(FATAL_ERROR "There is no instruction set ${isa}; use one of ${all_instruction_sets}")
  endif()
  set(target kernels_${isa})
  add_library(${target} OBJECT ${kernel_sources})
  target_compile_options(${target} PRIVATE ${flags_${isa}})
  target_compile_definitions(${target} PRIVATE "POCKETFFT_HEADER=<${pocketfft_name}>")
  target_include_directories(${target} SYSTEM PRIVATE "${XSIMD_INCLUDE_DIR}" "${pocketfft_dir}")
endfunction()

if(for_python)
  include(cmake/python.cmake)
else()
  include(cmake/core.cmake)
endif()
