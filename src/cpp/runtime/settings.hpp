// A kernel's settings, which it reads by name.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/index.hpp"

namespace phasefast {

/// Guards memory. It is the caller's layer that explains mistakes.
inline void require(bool condition, std::string_view what) {
  if (!condition) throw std::invalid_argument("the kernel needs " + std::string(what));
}

/// Channels, sources or frames: few enough that sums and products of them cannot overflow.
inline constexpr Index max_count = Index{1} << 24;

/// The fields of a Python `NamedTuple`. A getter throws if its field is absent or out of range.
class Settings {
 public:
  Settings() = default;
  Settings(std::initializer_list<std::pair<const char*, double>> numbers) {
    for (const auto& [name, value] : numbers) add(name, {value});
  }

  void add(std::string name, std::vector<double> values) {
    fields_.emplace_back(std::move(name), std::move(values));
  }

  /// An array, flattened. `None` has no values.
  std::span<const double> values(std::string_view name) const {
    const auto field = std::ranges::find(fields_, name, &Field::first);
    require(field != fields_.end(), name);
    return field->second;
  }

  double number(std::string_view name, double least = -largest, double most = largest) const {
    const auto all = values(name);
    require(all.size() == 1 && all[0] >= least && all[0] <= most, name);
    return all[0];
  }

  Index integer(std::string_view name, Index least = 0, Index most = Index{1} << 62) const {
    return static_cast<Index>(number(name, double(least), double(most)));
  }

  Index count(std::string_view name, Index least = 0) const {
    return integer(name, least, max_count);
  }

  bool flag(std::string_view name) const { return number(name) != 0; }

 private:
  using Field = std::pair<std::string, std::vector<double>>;
  static constexpr double largest = std::numeric_limits<double>::max();

  std::vector<Field> fields_;
};

}  // namespace phasefast
