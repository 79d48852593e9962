// Runs jobs on the GPU. Host images go through it in bands, on several streams, so that transfers overlap compute.
#include "backends/cuda/backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "api/src/grid.hpp"
#include "api/src/views.hpp"
#include "backends/cuda/tiers.hpp"
#include "backends/cuda/timeline.hpp"
#include "backends/cuda/transfers.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {
namespace {

// One band each can be uploading, computing and downloading.
constexpr std::size_t most_lanes = 3;
// Larger bands gain nothing, and take more of the GPU's memory.
constexpr double largest_band_bytes = 64 << 20;
// A band's copies and launch keep the bus idle for as long as this many bytes take to cross it.
constexpr double band_overhead_bytes = 750e3;
// Kernels near memory speed are about this many times as fast as the bus.
constexpr double kernels_to_bus = 40;

using core::on_device;

template <class Test>
bool every_view(std::span<const core::Job> jobs, const Test& test) {
  return std::ranges::all_of(jobs, [&](const core::Job& job) {
    return test(job.output.view) && std::ranges::all_of(job.inputs, test, &core::Patch::view);
  });
}

// What all plans of one engine share.
struct Shared {
  Shared(const EngineOptions& engine_options, std::shared_ptr<core::Workers> engine_workers)
      : options(engine_options),
        architecture(require_device(options.device)),
        pool(options.device),
        workers(std::move(engine_workers)) {}

  EngineOptions options;
  Architecture architecture;
  Pool pool;
  std::shared_ptr<core::Workers> workers;
};

class Executable final : public core::Executable {
 public:
  Executable(std::shared_ptr<const core::Program> program, std::shared_ptr<Shared> shared, bool wait)
      : program_(std::move(program)),
        shared_(std::move(shared)),
        tiers_(*program_, shared_->options, shared_->architecture, shared_->pool, wait),
        transfers_(shared_->workers),
        staged_(program_->inputs.size()) {
    lanes_.emplace_back(shared_->pool);
  }

  ~Executable() override { drain(); }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  void run(std::span<const core::Job> jobs, const core::RunContext& context) override {
    const CurrentDevice current(shared_->options.device);
    every_view(jobs, [&](const ImageView& view) { return check_location(view); });
    timeline_.restart(context.timings != nullptr);
    try {
      if (context.stream && every_view(jobs, on_device)) {
        run_in_stream(jobs, *context.stream);
      } else {
        run_in_lanes(jobs, context.stream);
      }
      if (context.timings == nullptr) return;
      if (context.stream) memory().wait(*context.stream);
      timeline_.add_to(*context.timings);
    } catch (...) {
      drain();  // Nothing may touch the caller's memory after the error reaches them.
      transfers_.abandon();
      throw;
    }
  }

 private:
  // A kernel that touched a wrong pointer would ruin the process's whole CUDA context.
  [[nodiscard]] bool check_location(const ImageView& view) const {
    if (!on_device(view)) return true;
    for (const Plane& plane : view.planes()) {
      cudaPointerAttributes where{};
      check(cudaPointerGetAttributes(&where, plane.data), "looking at a device pointer");
      if (where.devicePointer == nullptr)
        throw ImageError("a view says that it is in device memory, but the GPU cannot reach its pointer");
      if (where.type == cudaMemoryTypeDevice && where.device != shared_->options.device) {
        throw ImageError(
            fmt::format("an image is on GPU {}, but the engine uses GPU {}", where.device, shared_->options.device));
      }
    }
    return true;
  }

  void drain() noexcept {
    if (in_callers_stream_) cudaEventSynchronize(last_use_.get());
    for (const Lane& lane : lanes_) cudaStreamSynchronize(lane.stream().get());
  }

  // The kernels go straight into the caller's stream. If they use the plan's memory, an event guards its next use.
  void run_in_stream(std::span<const core::Job> jobs, cudaStream_t stream) {
    if (in_callers_stream_) last_use_.hold_back(stream);
    if (in_callers_stream_ && lanes_[0].has_memory()) last_use_.hold_back(lanes_[0].stream().get());
    for (const core::Job& job : jobs) {
      timeline_.time(Timeline::Part::compute, stream, [&] { tiers_.choose(job).launch(job, lanes_[0], stream); });
    }
    if (lanes_[0].has_memory() || tiers_.has_constants()) release_after(stream);
  }

  void release_after(cudaStream_t stream) {
    last_use_.record(stream);
    in_callers_stream_ = true;
  }

  void run_in_lanes(std::span<const core::Job> jobs, std::optional<cudaStream_t> stream) {
    // The host's threads take part in copying pageable memory, and only waiting puts them in a stream's order.
    const bool asynchronous =
        stream && every_view(jobs, [](const ImageView& view) { return on_device(view) || is_direct(view); });
    if (asynchronous) handover_.record(*stream);
    if (stream && !asynchronous) memory().wait(*stream);
    std::size_t turn = 0;
    for (const core::Job& job : jobs) {
      Tier& tier = tiers_.choose(job);
      const core::Grid bands = cut_into_bands(job, tier);
      for (std::size_t band = 0; band < bands.blocks(); ++band, ++turn) {
        if (turn == lanes_.size() && turn < most_lanes) lanes_.emplace_back(shared_->pool);
        Lane& lane = lanes_[turn % most_lanes];
        if (turn < most_lanes && asynchronous) handover_.hold_back(lane.stream().get());
        if (turn < most_lanes && in_callers_stream_) last_use_.hold_back(lane.stream().get());
        run_band(job, bands.block(band), tier, lane);
      }
    }
    transfers_.finish();
    for (std::size_t i = 0; i < std::min(turn, most_lanes); ++i) {
      if (asynchronous) {
        handover_.record(lanes_[i].stream().get());
        handover_.hold_back(*stream);
      } else {
        lanes_[i].stream().wait();
      }
    }
    if (asynchronous) release_after(*stream);
  }

  static std::size_t host_bytes(const ImageView& view, const Rect& part) {
    return on_device(view) ? 0 : ImageSpec{part.width, part.height, view.format()}.bytes();
  }

  static std::size_t upload_bytes(const core::Job& job, const Rect& band, Tier& tier) {
    const core::Regions& regions = tier.regions(band);
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < job.inputs.size(); ++i) bytes += host_bytes(job.inputs[i].view, regions.input(i));
    return bytes;
  }

  // Bands upload their halos twice, and a wrapping border needs the whole image; there are as many as keep that cheap.
  static core::Grid cut_into_bands(const core::Job& job, Tier& tier) {
    const Rect whole = job.output.rect();
    const std::size_t once = upload_bytes(job, whole, tier);
    const auto [less, more] =
        std::minmax({static_cast<double>(once), static_cast<double>(host_bytes(job.output.view, whole))});
    // Of all that the larger transfer could hide, one band's share stays in the open; but each band has its overhead.
    const double best =
        std::max(std::sqrt((less + more / kernels_to_bus) / band_overhead_bytes), std::ceil(more / largest_band_bytes));
    for (auto count = static_cast<int>(std::min<double>(best, whole.height)); count > 1; count /= 2) {
      const core::Grid bands{
          whole, whole.width,
          core::round_up(core::divide_up(whole.height, count), core::row_unit(job.output.view.format()))};
      std::size_t total = 0;
      for (std::size_t band = 0; band < bands.blocks(); ++band) total += upload_bytes(job, bands.block(band), tier);
      if (total <= once + once / 8) return bands;
    }
    return {whole, whole.width, whole.height};
  }

  void run_band(const core::Job& job, const Rect& band, Tier& tier, Lane& lane) {
    cudaStream_t stream = lane.stream().get();
    const auto stage = [&](std::size_t index, const core::Patch& host) -> core::Patch {
      return {lane.staging(index, host.view.spec(), shared_->options.device), host.x, host.y};
    };
    const core::Regions& regions = tier.regions(band);
    for (std::size_t i = 0; i < staged_.size(); ++i) {
      staged_[i] = job.inputs[i];
      if (on_device(staged_[i].view) || regions.input(i).empty()) continue;
      const core::Patch host = job.inputs[i].part(regions.input(i));
      staged_[i] = stage(i, host);
      timeline_.time(Timeline::Part::upload, stream, [&] { transfers_.upload(host.view, staged_[i].view, stream); });
    }
    const core::Patch output = job.output.part(band);
    const core::Job staged{staged_, on_device(output.view) ? output : stage(staged_.size(), output)};
    timeline_.time(Timeline::Part::compute, stream, [&] { tier.launch(staged, lane, stream); });
    if (on_device(output.view)) return;
    timeline_.time(Timeline::Part::download, stream,
                   [&] { transfers_.download(staged.output.view, output.view, stream); });
  }

  std::shared_ptr<const core::Program> program_;
  std::shared_ptr<Shared> shared_;
  Tiers tiers_;
  Transfers transfers_;
  Timeline timeline_;
  std::deque<Lane> lanes_;  // Their buffers point at their streams, so they must not move.
  std::vector<core::Patch> staged_;
  Event handover_;
  Event last_use_;
  bool in_callers_stream_ = false;  // Whether `last_use_` has been recorded.
};

class Executor final : public core::Executor {
 public:
  explicit Executor(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::unique_ptr<core::Executable> prepare(std::shared_ptr<const core::Program> program, bool wait) override {
    const CurrentDevice current(shared_->options.device);
    return std::make_unique<Executable>(std::move(program), shared_, wait);
  }

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace

std::unique_ptr<core::Executor> make_executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers) {
  require_device(options.device);
  const CurrentDevice current(options.device);
  return std::make_unique<Executor>(std::make_shared<Shared>(options, std::move(workers)));
}

}  // namespace pixlane::gpu
