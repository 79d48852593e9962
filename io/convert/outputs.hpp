// The results of one input: the checked way to them, and their files. Whatever can be refused is, before any pixel is
// decoded.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "io/convert/destination.hpp"
#include "io/convert/input_pages.hpp"

namespace pixlane::converting {

/// One result of a route.
struct Branch {
  Pipeline pipeline;
  ImageSpec output;
};

/// The checked way from one size and format of input to the destinations.
struct Route {
  [[nodiscard]] std::uint64_t output_bytes() const;
  /// Turning, decoding and encoding can each take a second copy.
  [[nodiscard]] std::uint64_t memory() const { return 2 * (input.bytes() + output_bytes()) + working_bytes; }
  /// Its results, in order. `run` is as `Engine::run_into`.
  [[nodiscard]] std::vector<Image> results(
      const std::function<Tables(const std::vector<NamedImages>& outputs)>& run) const;

  ImageSpec input;
  Pipeline pipeline{};
  std::vector<Branch> branches{};
  std::uint64_t working_bytes = 0;
};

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
  void finish();

 private:
  [[nodiscard]] ImageSpec result_of(const Pipeline& pipeline, const ImageSpec& input) const {
    return pipeline.output_spec(input, batch_.specs);
  }
  Route route_from(const ImageSpec& input);
  Branch branch_to(std::size_t index, const Pipeline& pipeline, const ImageSpec& input, bool decodes);
  void check_pixels(const ImageSpec& result) const;
  void check_memory(const Route& route) const;

  const Batch& batch_;
  InputPages& input_;
  PageRange pages_;
  std::deque<Destination> destinations_;  // For each result.
};

}  // namespace pixlane::converting
