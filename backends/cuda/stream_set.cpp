// Carries jobs through the GPU.
#include "backends/cuda/stream_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/current_device.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::gpu {
namespace {

using core::on_device;

template <class Test>
bool every_view(std::span<const core::GpuJob> jobs, const Test& test) {
  return std::ranges::all_of(jobs, [&](const core::GpuJob& each) {
    return test(each.job.output.view) && std::ranges::all_of(each.job.inputs, test, &core::Patch::view);
  });
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

ProgramKernels& kernels_of(const core::GpuJob& job) { return static_cast<CudaProgram*>(job.program)->kernels(); }

// A generous measure of what `StreamSlot::staging` takes, whose rows are padded; nothing for a device image.
std::size_t staged_bytes(const ImageView& view, const Rect& part) {
  if (on_device(view) || part.empty()) return 0;
  return ImageSpec{part.width, part.height, view.format()}.bytes() +
         view.planes().size() * part.height * core::Regions::buffer_alignment;
}

core::BandMemory memory_of(const core::Job& job, const Rect& band, KernelSequence& sequence) {
  const core::Regions& regions = sequence.regions(band);
  core::BandMemory bytes{.download = staged_bytes(job.output.view, band), .working = sequence.working_bytes()};
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    bytes.upload += staged_bytes(job.inputs[i].view, regions.input(i));
  return bytes;
}

// Whether the kernels of a job that `sequence` has just measured or launched touch memory that the library owns.
bool uses_own_memory(const core::GpuJob& job, const KernelSequence& sequence) {
  return sequence.working_bytes() > 0 || kernels_of(job).has_constants();
}

}  // namespace

StreamSet::StreamSet(int device, Pool& pool, const core::Workers& workers)
    : device_(device), pool_(pool), workers_(workers) {}

void StreamSet::run(std::span<const core::GpuJob> jobs, const core::RunContext& context) {
  guarded(workers_, context.timings, [&] {
    every_view(jobs, [&](const ImageView& view) { return check_location(view), true; });
    const bool in_stream = context.stream && every_view(jobs, on_device) &&
                           std::ranges::all_of(jobs, [&](const core::GpuJob& job) { return needs_no_bands(job); });
    if (context.stream && is_capturing(*context.stream)) {
      if (!in_stream || context.timings != nullptr)
        throw Error("a CUDA graph can capture only a run on device images that needs no bands and takes no timings");
      capture(jobs, *context.stream, context.for_plan);
    } else if (in_stream) {
      run_in_stream(jobs, *context.stream);
    } else {
      run_in_slots(jobs, context.stream);
    }
    if (context.stream && context.timings != nullptr) memory().wait(*context.stream, device_);
  });
}

void StreamSet::serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* timings) {
  guarded(one_thread_, timings, [&] {
    while (served_.size() < core::most_slots) served_.emplace_back(Event::Kind::sleeping);
    for (std::size_t count = 0;; ++count) {
      Event& end = served_[count % served_.size()];
      end.wait();
      const std::optional<core::GpuJob> job = next();
      if (!job) break;
      end.record(queue(*job, false).stream().get());
    }
    wait_for_slots();
  });
}

template <class Work>
void StreamSet::guarded(const core::Workers& copiers, Timings* timings, const Work& work) {
  const CurrentDevice current(device_);
  transfers_.use(copiers);
  timeline_.restart(timings != nullptr);
  turn_ = slots_used_ = 0;
  try {
    if (slots_.empty()) slots_.emplace_back(pool_);
    work();
    if (timings != nullptr) timeline_.add_to(*timings);
  } catch (...) {
    drain();  // Nothing may touch the caller's memory after the error reaches them.
    transfers_.abandon();
    throw;
  }
}

void StreamSet::settle() noexcept {
  if (std::exchange(in_callers_stream_, false)) cudaEventSynchronize(last_use_.get());
}

void StreamSet::drain() noexcept {
  settle();
  for (const StreamSlot& slot : slots_) cudaStreamSynchronize(slot.stream().get());
}

// A kernel that touched a wrong pointer would ruin the process's whole CUDA context.
void StreamSet::check_location(const ImageView& view) const {
  if (!on_device(view)) return;
  for (const Plane& plane : view.planes()) {
    cudaPointerAttributes where{};
    check(cudaPointerGetAttributes(&where, plane.data), "looking at a device pointer");
    if (where.devicePointer == nullptr)
      throw ImageError("a view says that it is in device memory, but the GPU cannot reach its pointer");
    if (where.type == cudaMemoryTypeDevice && where.device != device_)
      throw ImageError(fmt::format("an image is on GPU {}, but the engine uses GPU {}", where.device, device_));
  }
}

bool StreamSet::needs_no_bands(const core::GpuJob& job) {
  const std::size_t bytes = memory_of(job.job, job.job.output.rect(), kernels_of(job).choose(job.job)).total();
  return bytes <= pool_.limit(bytes);
}

// The kernels go straight into the caller's stream. If they use the library's memory, an event guards its next use.
void StreamSet::run_in_stream(std::span<const core::GpuJob> jobs, cudaStream_t stream) {
  if (in_callers_stream_) last_use_.hold_back(stream);
  if (in_callers_stream_ && slots_[0].has_memory()) last_use_.hold_back(slots_[0].stream().get());
  bool needs_guard = false;
  try {
    for (const core::GpuJob& each : jobs) {
      KernelSequence& sequence = kernels_of(each).choose(each.job);
      // Growing the slot's memory frees it in the slot's order, which must then follow the kernels that use it.
      if (&each != jobs.data() && each.program != (&each - 1)->program && slots_[0].has_memory()) {
        release_after(stream);
        last_use_.hold_back(slots_[0].stream().get());
      }
      timeline_.time(Timeline::Part::compute, stream, [&] { sequence.launch(each.job, slots_[0], stream); });
      needs_guard = needs_guard || uses_own_memory(each, sequence);
    }
    if (needs_guard) release_after(stream);
  } catch (...) {
    cudaStreamSynchronize(stream);
    throw;
  }
}

// Nothing runs now, so no event can guard the library's memory: whoever launches the graph orders its uses.
void StreamSet::capture(std::span<const core::GpuJob> jobs, cudaStream_t stream, bool for_plan) {
  for (const core::GpuJob& each : jobs) {
    KernelSequence& sequence = kernels_of(each).choose(each.job);
    sequence.regions(each.job.output.rect());
    if (!for_plan && uses_own_memory(each, sequence))
      throw Error("a CUDA graph would outlast the working memory of a one-off run; capture a plan's run instead");
  }
  for (const core::GpuJob& each : jobs) {
    if (!for_plan) kernels_of(each).keep_kernels_loaded();
    kernels_of(each).choose(each.job).launch(each.job, slots_[0], stream);
  }
}

void StreamSet::release_after(cudaStream_t stream) {
  last_use_.record(stream);
  in_callers_stream_ = true;
}

void StreamSet::run_in_slots(std::span<const core::GpuJob> jobs, std::optional<cudaStream_t> stream) {
  // The host's threads take part in copying pageable memory, and only waiting puts them in a stream's order.
  const bool asynchronous =
      stream && every_view(jobs, [](const ImageView& view) { return on_device(view) || is_direct(view); });
  if (asynchronous) handover_.record(*stream);
  if (stream && !asynchronous) memory().wait(*stream, device_);
  for (const core::GpuJob& job : jobs) queue(job, asynchronous);
  if (!asynchronous) {
    wait_for_slots();
    return;
  }
  for (std::size_t i = 0; i < slots_used_; ++i) {
    handover_.record(slots_[i].stream().get());
    handover_.hold_back(*stream);
  }
  release_after(*stream);
}

void StreamSet::wait_for_slots() {
  transfers_.finish();
  for (std::size_t i = 0; i < slots_used_; ++i) slots_[i].stream().wait();
}

StreamSlot& StreamSet::queue(const core::GpuJob& job, bool after_handover) {
  KernelSequence& sequence = kernels_of(job).choose(job.job);
  const auto cut = [&](std::size_t limit) {
    // Each buffer loses a little to its alignment, and weights take some.
    return core::cut_into_bands(job.job.output.rect(), job.job.output.view.format(), limit - limit / 8,
                                [&](const Rect& band) { return memory_of(job.job, band, sequence); });
  };
  core::Bands bands = cut(std::numeric_limits<std::size_t>::max());
  const std::size_t wanted = bands.slots * bands.slot_bytes / 7 * 8;
  if (const std::size_t limit = pool_.limit(wanted); limit < wanted) bands = cut(limit);
  std::size_t index = 0;
  for (std::size_t band = 0; band < bands.grid.blocks(); ++band) {
    throw_if_stopped();
    index = bands.slots == 1 ? 0 : turn_++ % bands.slots;
    if (index == slots_.size()) slots_.emplace_back(pool_);
    if (index == slots_used_) {
      ++slots_used_;
      if (after_handover) handover_.hold_back(slots_[index].stream().get());
      if (in_callers_stream_) last_use_.hold_back(slots_[index].stream().get());
    }
    queue_band(job.job, bands.grid.block(band), sequence, slots_[index]);
  }
  return slots_[index];
}

void StreamSet::queue_band(const core::Job& job, const Rect& band, KernelSequence& sequence, StreamSlot& slot) {
  cudaStream_t stream = slot.stream().get();
  const auto stage = [&](std::size_t index, const core::Patch& host) -> core::Patch {
    return {slot.staging(index, host.view.spec(), device_), host.x, host.y};
  };
  const core::Regions& regions = sequence.regions(band);
  staged_.assign(job.inputs.begin(), job.inputs.end());
  for (std::size_t i = 0; i < staged_.size(); ++i) {
    if (on_device(staged_[i].view) || regions.input(i).empty()) continue;
    const core::Patch host = job.inputs[i].part(regions.input(i));
    staged_[i] = stage(i + 1, host);
    timeline_.time(Timeline::Part::upload, stream, [&] { transfers_.upload(host.view, staged_[i].view, stream); });
  }
  const core::Patch output = job.output.part(band);
  const core::Job staged{staged_, on_device(output.view) ? output : stage(0, output)};
  timeline_.time(Timeline::Part::compute, stream, [&] { sequence.launch(staged, slot, stream); });
  if (on_device(output.view)) return;
  timeline_.time(Timeline::Part::download, stream,
                 [&] { transfers_.download(staged.output.view, output.view, stream); });
}

}  // namespace pixlane::gpu
