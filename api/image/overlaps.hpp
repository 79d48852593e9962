// Making sure that no output of a call shares memory with anything else in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pixlane/batch.hpp"

namespace pixlane::core {

/// Whether a row of one view shares a byte with a row of the other. Regions side by side in one image do not.
bool overlap(const ImageView& a, const ImageView& b);

/// It keeps its memory for the next call.
class OverlapCheck {
 public:
  /// Throws `ImageError` if there is an overlap. No view may be null.
  void run(std::span<const Images> inputs, std::span<const Images> outputs);
  [[nodiscard]] std::size_t memory_held() const { return (inputs_.capacity() + outputs_.capacity()) * sizeof(Extent); }

 private:
  // The addresses that some images lie within: one, or a run of them that do not overlap one another.
  struct Extent {
    std::uintptr_t begin;
    std::uintptr_t end;
    const Images* images;
    std::size_t index;
  };

  static Extent extent_of(const Images& images, std::size_t index);
  static void add_runs(const Images& images, bool may_overlap, std::vector<Extent>& extents);
  static void add_singly(std::span<const Images> all, std::vector<Extent>& extents);
  template <class Meet>
  const char* find_overlap(const Meet& meet);

  std::vector<Extent> inputs_;
  std::vector<Extent> outputs_;
};

}  // namespace pixlane::core
