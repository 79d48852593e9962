// Running a pipeline on an image that is nowhere whole, such as a file larger than memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pixlane/engine.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A pipeline as passes over its main input. The first ones measure what stages such as `otsu` and `stretch` need to
/// know of the whole, and the last ones give the results, with the bytes of a run on the whole image.
///
/// Take the passes in order. Of each, compute region after region; if it measures, hand all its rows to `measure`.
/// One thread uses it at a time.
class Passes {
 public:
  struct Pass {
    ImageSpec spec;         ///< Of the image that it computes.
    bool measures = false;  ///< If not, that image is the next of the pipeline's results.
  };

  /// Of `options` it takes `with`, whose images must outlive it, and `shrink_on_load`, which says that the input can be
  /// had at a half, a quarter and an eighth of its size.
  Passes(const Engine& engine, const Pipeline& pipeline, const ImageSpec& input, const RunOptions& options = {});
  Passes(Passes&& other) noexcept;
  Passes& operator=(Passes&& other) noexcept;
  ~Passes();

  [[nodiscard]] const std::vector<Pass>& all() const;
  /// The first stage that needs all of its input at once, such as `label`; empty if there is none.
  [[nodiscard]] std::string whole_image_stage() const;
  /// The fraction of its sides at which the input is wanted. Its regions are those of that image.
  [[nodiscard]] int shrink() const;

  /// The rectangle of the input that a region depends on; empty if there is none.
  [[nodiscard]] Rect input_region(std::size_t pass, const Rect& region);
  /// The bytes of host memory that computing and measuring a region take, beside the two images.
  [[nodiscard]] std::size_t working_memory(std::size_t pass, const Rect& region);
  /// The stage that adds most to a region's `input_region`; empty if none adds any.
  [[nodiscard]] std::string widest_stage(std::size_t pass, const Rect& region);

  /// `part` holds the region's `input_region`, and is not looked at if that is empty. The time is added to `timings`.
  void compute(std::size_t pass, const ImageView& part, const Rect& region, const ImageView& output,
               Timings* timings = nullptr);
  /// Takes the next rows of a pass's image, in host memory.
  void measure(std::size_t pass, const ImageView& rows);

 private:
  class PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC pixlane
