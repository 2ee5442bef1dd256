// Which builds of the kernels this processor, and its operating system, can run.
#pragma once

#include <string_view>

namespace phasefast {

/// The features listed here are those that CMakeLists.txt turns on for each build.
inline bool cpu_supports(std::string_view instruction_set) noexcept {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  if (instruction_set == "avx2") return avx2;
  if (instruction_set == "avx512") {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }
#endif
  return instruction_set == "baseline";
}

}  // namespace phasefast
