// The results of one input: the checked way to them, and their files. Whatever can be refused is, before any pixel is
// decoded.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "io/convert/destination.hpp"
#include "io/convert/input_pages.hpp"
#include "io/convert/route.hpp"

namespace pixlane::converting {

class Outputs {
 public:
  /// `pages` are those of the outputs. The batch and the input must outlive it.
  Outputs(const Batch& batch, InputPages& input, PageRange pages)
      : batch_(batch), input_(input), pages_(std::move(pages)) {}

  /// One of these two comes first. Each page of the outputs comes from one of `input_pages`.
  std::vector<Route> routes_from(std::span<const int> input_pages);
  Route route_from_video();

  /// Whether `skip_existing` leaves anything to do for the page.
  [[nodiscard]] bool wants(int page) const;
  void add(int page, const Route& route, std::vector<Image> results, const Metadata& metadata);
  /// In place of `add`, for a route that is streamed: it also runs that.
  void stream(int page, const Route& route, Timings& timings);
  void finish();

 private:
  [[nodiscard]] ImageSpec result_of(const Pipeline& pipeline, const ImageSpec& input) const {
    return pipeline.output_spec(input, batch_.specs);
  }
  Route route_from(const ImageSpec& input, int bands);
  Branch branch_to(std::size_t index, const Pipeline& pipeline, const Route& route, bool decodes);
  void check_pixels(const ImageSpec& result, const ImageSpec& input) const;
  [[nodiscard]] streaming::Need writers_need(const Route& route) const;
  /// What of an input's metadata goes to one result. The rest gets a notice.
  Metadata carried(const Metadata& metadata, const Route& route, std::size_t result);

  const Batch& batch_;
  InputPages& input_;
  PageRange pages_;
  std::deque<Destination> destinations_;  // For each result.
};

}  // namespace pixlane::converting
