// Writes down the launches that images would make by themselves, so that like ones can be joined.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

/// One thread's.
class Recorder final : public Launcher {
 public:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
  /// The images of a stack can share a script if every address moves by less than this from one to the next, and by a
  /// multiple of the second, beyond which no kernel cares how an address is aligned.
  static constexpr std::ptrdiff_t longest_step = std::numeric_limits<std::int32_t>::max();
  static constexpr std::ptrdiff_t step_unit = 32;

  /// `entry` and `steps` are places in `words`: of an entry for a table, and of what each further image adds to it.
  struct Recorded {
    Start start;
    std::size_t size = 0;  ///< In words.
    std::size_t entry = 0;
    std::size_t steps = none;
  };

  /// The launches of one image, or of several of a stack, in their order.
  struct Script {
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t images = 1;
  };

  /// Where the next program's constants go.
  struct Places {
    std::byte* on_host = nullptr;  ///< What is put here is uploaded to the second.
    std::byte* uploaded = nullptr;
    std::byte* computed = nullptr;
    ConstantBytes room;
  };

  void restart(std::size_t images, bool takes_tables);
  void use(const Places& places) { places_ = places; }

  /// `launch(i)` makes the launches of image i, but may be asked for one far beyond the last.
  template <class Launch>
  void add_images(std::size_t count, const Launch& launch) {
    const std::size_t first = launches.size();
    launch(0);
    scripts.push_back({first, launches.size(), count});
    if (count == 1) return;
    launch(far_image);
    find_steps(scripts.back());
  }

  [[nodiscard]] std::size_t images() const override { return images_; }
  [[nodiscard]] bool takes_tables() const override { return takes_tables_; }
  void start(const Start& start, std::span<const std::byte> argument) override;
  const std::byte* upload(std::span<const std::byte> bytes) override;
  ResampleWeights weights(const core::Resample& resample) override;

  std::vector<ops::u64> words;
  std::vector<Recorded> launches;
  std::vector<Recorded> preparations;  ///< They come before all scripts, any of which may read their weights.
  std::vector<Script> scripts;

 private:
  // An address moves by its step times this, which shows the step in both halves of the word. No other member changes,
  // and whatever lies in the padding between them cannot imitate that to any effect: padding ends with its word or with
  // the word's lower half.
  static constexpr std::size_t far_image = (std::size_t{1} << 32) + 1;

  void find_steps(const Script& script);

  std::size_t images_ = 1;
  bool takes_tables_ = false;
  bool is_preparing_ = false;
  Places places_;
};

}  // namespace pixlane::gpu
