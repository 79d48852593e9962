// The checked way from one kind of input to its results, whole or streamed.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/convert/batch.hpp"
#include "io/streaming/stream.hpp"

namespace pixlane::converting {

/// One result of a route.
struct Branch {
  Pipeline pipeline;
  ImageSpec output;
  bool is_packed_as_yuyv = false;  ///< On its way to the file.
};

struct Route {
  [[nodiscard]] std::uint64_t output_bytes() const;
  /// What it takes from the budget. For a whole page, turning, decoding and encoding can each take a second copy.
  [[nodiscard]] std::uint64_t memory() const {
    return stream ? stream->need.bytes : 2 * (input.bytes() + output_bytes()) + working_bytes;
  }
  /// Its results, in order. `run` is as `Engine::run_into`.
  [[nodiscard]] std::vector<Image> results(
      const std::function<Tables(const std::vector<NamedImages>& outputs)>& run) const;
  [[nodiscard]] streaming::StreamJob stream_job(const Batch& batch, Timings& timings) const {
    return {batch.engine, pipeline, batch.run_options(timings), batch.specs};
  }

  ImageSpec input;
  int bands = 0;  ///< As in `PageInfo`.
  Pipeline pipeline{};
  std::vector<Branch> branches{};
  std::uint64_t working_bytes = 0;                        ///< Of a page that is held whole.
  std::shared_ptr<const streaming::StreamPlan> stream{};  ///< Null for a page that is held whole.
};

/// Decides whether a page is streamed. `writers` is what they would then take. Throws `Error`, with the cause, if it
/// does not fit in the batch's memory either way.
void settle_memory(Route& route, const Batch& batch, codecs::Reader& reader, int page, const streaming::Need& writers);
/// The same for what is always held whole.
void require_memory(Route& route, const Batch& batch);

}  // namespace pixlane::converting
