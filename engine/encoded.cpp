// Reading the headers of a call's inputs.
#include "engine/encoded.hpp"

#include "backends/interface/each_index.hpp"
#include "engine/first_failure.hpp"

namespace pixlane::engine {

EncodedInputs::EncodedInputs(const Sources& sources, const core::Workers& workers)
    : all(sources.size()), stand_ins(sources.size()) {
  // Fewer are read sooner than another thread wakes.
  constexpr std::size_t headers_a_task = 4;
  static constexpr std::byte nowhere{};
  FirstFailure failure;
  core::for_each_index(workers, all.size(), headers_a_task, [&](std::size_t index) {
    Encoded& encoded = all[index] = {&sources[index], index, all.size() == 1};
    failure.attempt(index, [&] {
      encoded.naming([&] { encoded.info = encoded.source->info(); });
      stand_ins[index] = {&nowhere, encoded.info.spec};
    });
  });
  failure.rethrow();
}

}  // namespace pixlane::engine
