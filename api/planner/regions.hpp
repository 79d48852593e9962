// Which part of each image a rectangle of the output needs, and where that part is in memory.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "api/planner/footprints.hpp"
#include "api/planner/job.hpp"
#include "api/planner/schedule.hpp"

namespace pixlane::core {

/// A port's memory. That of a view has the coordinates that `View::column` and `View::row` give.
struct Surface {
  std::byte* data = nullptr;  ///< The top left pixel of `held`.
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t pixel_stride = 0;
  Rect held;  ///< The part of the image that is there.

  [[nodiscard]] std::byte* at(int x, int y) const {
    return data + (y - held.y) * row_stride + (x - held.x) * pixel_stride;
  }
};

class Regions {
 public:
  explicit Regions(const Schedule& schedule);

  /// Works back from a rectangle of the output. It allocates nothing.
  void update(const Rect& output);

  /// The same for the groups from `first` to `last` alone, from the rectangle that the last stores.
  void update(std::size_t first, std::size_t last, const Rect& stored);

  /// The rectangle that a group stores.
  [[nodiscard]] const Rect& group(std::size_t index) const { return groups_[index]; }
  /// The part of an input that is read; empty if none is.
  [[nodiscard]] const Rect& input(std::size_t index) const { return inputs_[index]; }
  [[nodiscard]] std::size_t buffer_bytes(std::size_t index) const { return buffer_bytes_[index]; }

  /// `buffers` has the start of each buffer, aligned to `buffer_alignment`.
  [[nodiscard]] Surface surface(const Port& port, const Job& job, std::span<std::byte* const> buffers) const;

  /// Appends those of a group's loads, then of its stores.
  void add_surfaces(const Group& group, const Job& job, std::span<std::byte* const> buffers,
                    std::vector<Surface>& surfaces) const;

  /// Rows of buffers start at multiples of this, which suits vector loads and textures.
  static constexpr int buffer_alignment = 32;

 private:
  void work_back(std::size_t index, const Rect& stored);
  [[nodiscard]] Rect stored_by(const Group& group, const Rect& output) const;
  [[nodiscard]] Surface stored_surface(const Port& port, const Job& job, std::span<std::byte* const> buffers) const;
  [[nodiscard]] std::ptrdiff_t buffer_stride(const Port& port) const;

  const Schedule* schedule_;
  std::vector<Rect> groups_;
  std::vector<Rect> inputs_;
  std::vector<Rect> planes_;  // For planes in buffers: the part that is needed, then the part that is held.
  std::vector<std::size_t> buffer_bytes_;
};

}  // namespace pixlane::core
