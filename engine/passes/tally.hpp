// Measuring an image whose rows come a band at a time, with the results that the backends give for the whole.
#pragma once

#include <memory>
#include <vector>

#include "api/planner/passes.hpp"
#include "engine/context.hpp"

namespace pixlane::engine {

class Tally {
 public:
  virtual ~Tally() = default;

  /// How often it must be shown the whole image.
  [[nodiscard]] virtual int rounds() const { return 1; }
  /// The bytes that it takes, if the bands have so many rows.
  [[nodiscard]] virtual std::size_t memory_needed(int rows) const = 0;
  /// `top` is the first row's place in the image.
  virtual void add(const ImageView& rows, int top) = 0;

  /// One for each plane. They are set once the last round has ended.
  std::vector<Image> results;
};

/// `image` is planar. The context must outlive the tally.
std::unique_ptr<Tally> make_tally(const core::Measurement& measurement, const ImageSpec& image, Context& context);
std::unique_ptr<Tally> make_rank_tally(const ops::Percentiles& percentiles, const ImageSpec& image,
                                       const core::Workers& workers);

}  // namespace pixlane::engine
