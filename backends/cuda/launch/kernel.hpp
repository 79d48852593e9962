// What runs one group on the GPU, whether it is prebuilt or compiled at run time.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "api/planner/regions.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "backends/cuda/kernels/patches.hpp"

namespace pixlane::gpu {

class Textures;

/// One launch, but for its argument.
struct Start {
  const void* kernel = nullptr;
  std::size_t columns = 1;  ///< Of blocks.
  std::size_t rows = 1;
  int threads = 0;
  std::size_t shared_bytes = 0;
  bool generated = false;  ///< Whether `kernel` is the handle of a `LoadedKernel`, not a function of this library.
};

/// Launches `images` layers of such a grid.
void launch_kernel(const Start& start, std::size_t images, const void* argument, cudaStream_t stream);

/// Along rows, and down columns.
using ResampleWeights = std::array<kernels::AxisWeights, 2>;

/// Where a kernel's launches go: into a stream at once, or into a record that joins them with other images'.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// How many images share the GPU. With more than one, kernels take a table of arguments: see kernels/batch.hpp.
  [[nodiscard]] virtual std::size_t images() const = 0;
  [[nodiscard]] virtual bool takes_tables() const = 0;
  virtual void start(const Start& start, std::span<const std::byte> argument) = 0;

  /// These two give device memory that lasts as long as the launch's `Memo`.
  virtual const std::byte* upload(std::span<const std::byte> bytes) = 0;
  virtual ResampleWeights weights(const core::Resample& resample) = 0;

  /// These two are there only where launches go out at once.
  [[nodiscard]] virtual std::optional<cudaStream_t> stream() const { return std::nullopt; }
  virtual Textures* textures() { return nullptr; }

  /// Room to put an argument together, until the next call.
  std::span<std::byte> room(std::size_t bytes) {
    room_.resize(bytes);
    return room_;
  }

  ops::u64* label_fault = nullptr;  ///< See streams/label_fault.hpp.

 private:
  std::vector<std::byte> room_;
};

/// What kernels have worked out or uploaded for one program. It finds each thing again by the order of asking, so a
/// kernel must ask for the same things at every launch, and never for one while it makes another.
class Memo {
 public:
  void rewind() { next_ = 0; }
  void clear() { bytes_.clear(); }

  /// The first time, `fill` fills `place`.
  template <class Fill>
  void recall(std::span<std::byte> place, const Fill& fill) {
    if (next_ < bytes_.size()) {
      std::memcpy(place.data(), &bytes_[next_], place.size());
    } else {
      fill();
      bytes_.insert(bytes_.end(), place.begin(), place.end());
    }
    next_ += place.size();
  }

  template <class Make>
  auto once(const Make& make) {
    decltype(make()) value{};
    recall(std::as_writable_bytes(std::span(&value, 1)), [&] { value = make(); });
    return value;
  }

 private:
  std::vector<std::byte> bytes_;
  std::size_t next_ = 0;
};

/// One group of one image's program, and the rectangle that it stores.
struct Piece {
  const core::Program& program;
  const core::Group& group;
  Rect rect;
};

struct Launch : Piece {
  std::span<const core::Surface> loads;
  std::span<const core::Surface> stores;
  std::byte* scratch;
  Launcher& launcher;
  Memo& memo;

  /// Uploads it at the program's first launch.
  template <class T>
  [[nodiscard]] const T* constant(std::span<const T> values) const {
    return reinterpret_cast<const T*>(memo.once([&] { return launcher.upload(std::as_bytes(values)); }));
  }
};

/// The most that a program asks a launcher for, in bytes. Each thing starts at a multiple of `alignment`.
struct ConstantBytes {
  static constexpr std::size_t alignment = 16;

  /// What a node asks for in any kernel: its table, or its resampling weights.
  void add(const core::Node& node);
  void add_upload(std::size_t bytes) { uploaded += (bytes + alignment - 1) / alignment * alignment; }

  std::size_t uploaded = 0;
  std::size_t computed = 0;  ///< Weights that the GPU can work out.
};

/// It is made for one program, and serves all of the same class: see kernel_classes.hpp. So it takes every size and
/// value from the launch, and many threads may use it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  [[nodiscard]] virtual std::size_t scratch_bytes(const Piece& /*piece*/) const { return 0; }
  /// By default, what a prebuilt kernel could ask for beside a stencil's weights.
  virtual void count_constants(const core::Program& program, const core::Group& group, ConstantBytes& bytes) const;
  virtual void launch(const Launch& launch) const = 0;
};

}  // namespace pixlane::gpu
