// What programs have in common when they differ only in sizes and values.
#pragma once

#include <string>

#include "api/program/program.hpp"

namespace pixlane::core {

/// All that the planner looks at, as a key. Programs with equal keys have the same nodes and planes under the same
/// numbers, so that one schedule serves both. A backend adds what its own rules and kernels look at.
class Structure {
 public:
  /// It keeps its memory.
  void describe(const Program& program);

  template <class... Numbers>
  void add(Numbers... numbers) {
    (key_.push_back(static_cast<char32_t>(numbers)), ...);
  }
  [[nodiscard]] const std::u32string& key() const { return key_; }

 private:
  void add_planes(const Program& program);
  void add_image(const Planes& image);
  void add_list(std::span<const PlaneId> planes);

  std::u32string key_;
  std::vector<Size> sizes_;
  std::vector<View> views_;
};

}  // namespace pixlane::core
