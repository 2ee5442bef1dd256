# phasefast::core, a static library for one instruction set.
include(GNUInstallDirs)
set(PHASEFAST_ISA baseline CACHE STRING "The instruction set: baseline, avx2 or avx512")

add_kernels(${PHASEFAST_ISA})
add_library(phasefast_core STATIC ${api_sources} ${runtime_sources}
            $<TARGET_OBJECTS:kernels_${PHASEFAST_ISA}>)
add_library(phasefast::core ALIAS phasefast_core)
set_target_properties(phasefast_core PROPERTIES EXPORT_NAME core)
target_compile_features(phasefast_core PUBLIC cxx_std_20)
target_link_libraries(phasefast_core PRIVATE Threads::Threads)
target_include_directories(phasefast_core PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/cpp/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/phasefast")
install(TARGETS phasefast_core EXPORT phasefast-targets)
install(EXPORT phasefast-targets NAMESPACE phasefast:: DESTINATION "${package_dir}")
install(FILES cmake/phasefast-config.cmake DESTINATION "${package_dir}")
install(DIRECTORY src/cpp/include/ TYPE INCLUDE)
install(FILES LICENSE licenses/pocketfft.txt licenses/xsimd.txt TYPE DOC)
