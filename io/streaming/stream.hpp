// Taking a page through a pipeline without holding it whole: the plan, and its run.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/streaming/cuts.hpp"

namespace pixlane::streaming {

/// Some bytes of memory, and why they are needed; the reason is empty where there is nothing to tell.
struct Need {
  std::uint64_t bytes = 0;
  std::string reason{};
};

struct StreamJob {
  const Engine& engine;
  Pipeline pipeline;
  RunOptions options;
  std::vector<NamedSpec> specs;  ///< Of the further inputs.
};

struct StreamPlan {
  Pipeline streamed;
  /// If a stage needs the whole image: what runs on the result of `streamed`, which is then held in memory.
  std::optional<Pipeline> rest{};
  bool spools = false;
  std::vector<Cuts> cuts{};  ///< For each pass.
  Need need{};               ///< All of it, with the reason for the largest part.
};

/// `beside` is what the caller holds meanwhile. The plan may need more than the limits allow, if nothing less will do.
StreamPlan plan_stream(const StreamJob& job, PageParts& parts, const Need& beside, MemoryLimits limits);

struct StreamListener {
  /// Whether a result is wanted. Results count in the pipeline's order.
  std::function<bool(std::size_t result)> wants;
  /// The next rows of a result, from another thread. For a page of many bands, all of one come before the next.
  std::function<void(std::size_t result, int band, const ImageView& rows)> take;
  std::function<void(double share)> progress;
};

void run_stream(const StreamJob& job, const StreamPlan& plan, PageParts& parts, const StreamListener& listener);

/// The options that the passes over this page are made with.
RunOptions options_for(const StreamJob& job, const PageParts& parts);

}  // namespace pixlane::streaming
