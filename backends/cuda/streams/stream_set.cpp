// Carries jobs through the GPU.
#include "backends/cuda/streams/stream_set.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "api/planner/bands.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/device/locations.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::gpu {
namespace {

using core::on_device;

template <class Test>
bool every_view(std::span<const core::GpuJob> jobs, const Test& test) {
  return std::ranges::all_of(jobs, [&](const core::GpuJob& each) { return each.job.every_view(test); });
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

// A generous measure of what `StreamSlot::staging` takes, whose rows are padded; nothing for a device image.
std::size_t staged_bytes(const ImageView& view, const Rect& part) {
  if (on_device(view) || part.empty()) return 0;
  return ImageSpec{part.width, part.height, view.format()}.bytes() +
         view.planes().size() * part.height * core::Regions::buffer_alignment;
}

core::BandMemory memory_of(const core::Job& job, const Rect& band, Binding& binding) {
  const core::Regions& regions = binding.regions(band);
  core::BandMemory bytes{.download = staged_bytes(job.output.view, band), .working = binding.working_bytes()};
  for (const core::Patch& further : job.further_outputs) bytes.download += staged_bytes(further.view, further.rect());
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    bytes.upload += staged_bytes(job.inputs[i].view, regions.input(i));
  return bytes;
}

// Whether the kernels for a job touch memory that the library owns.
bool uses_own_memory(ProgramKernels& kernels, const core::Job& job) {
  Binding& binding = kernels.choose(job);
  binding.regions(job.output.rect());
  const ConstantBytes constants = binding.constant_bytes();
  return binding.working_bytes() + constants.uploaded + constants.computed > 0;
}

template <class T, class Item>
void add_once(std::vector<T>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) list.emplace_back(item);
}

}  // namespace

StreamSet::StreamSet(Resources& resources, const core::Workers& workers)
    : resources_(resources),
      device_(resources.options.device),
      workers_(workers),
      batch_(resources, workers),
      decoder_(resources.pool, device_, workers) {}

template <class Use>
void StreamSet::each_image(const core::GpuJob& job, const Use& use) {
  std::optional<ProgramKernels> own;
  ProgramKernels& kernels = job.kept != nullptr ? static_cast<CudaProgram*>(job.kept)->kernels(job.has_variables)
                                                : own.emplace(*job.program, job.has_variables, resources_);
  if (job.has_variables && waits_for_kernels_) kernels.fused_is_ready(true);
  if (job.job.images == 1) return use(kernels, job.job);
  one_of_stack_.reserve(job.job.patches());
  for (std::size_t i = 0; i < job.job.images; ++i) {
    one_of_stack_.clear();
    use(kernels, job.job.of_image(i, one_of_stack_));
  }
}

void StreamSet::run(std::span<const core::GpuJob> jobs, const core::RunContext& context) {
  guarded(workers_, context.timings, [&] {
    check_locations(jobs, device_);
    // A plan waits for its first kernels. One that stalled for each new class would be of no use for video.
    bool& has_run = has_run_[jobs.size() > 1 || jobs[0].job.images > 1 ? 1 : 0];
    waits_for_kernels_ = context.for_plan && !has_run;
    const std::optional<cudaStream_t> stream = context.stream;
    const bool capturing = stream && is_capturing(*stream);
    if (std::ranges::any_of(jobs, [](const core::GpuJob& each) { return each.program->checks_labels; })) {
      if (capturing && label_fault_.word() == nullptr)
        throw Error("a CUDA graph can capture only a plan that has run once, if it reads labels that may be negative");
      label_fault_.watch(device_);
    }
    // The host's threads take part in copying pageable memory, and only waiting puts them in a stream's order.
    const bool asynchronous =
        stream && every_view(jobs, [](const ImageView& view) { return on_device(view) || is_direct(view); });
    // A graph would outlast the tables of a one-off run.
    capturing && !context.for_plan ? batch_.leave_all_alone(jobs) : batch_.plan(jobs, waits_for_kernels_, asynchronous);

    const bool in_stream =
        stream && every_view(jobs, on_device) &&
        std::ranges::all_of(batch_.lone_jobs(), [&](const core::GpuJob* job) { return needs_no_bands(*job); });
    if (capturing) {
      if (!in_stream || context.timings != nullptr)
        throw Error("a CUDA graph can capture only a run on device images that needs no bands and takes no timings");
      capture(*stream, context.for_plan);
      label_fault_.forget();
    } else if (in_stream) {
      run_in_stream(*stream);
    } else {
      run_in_slots(stream, asynchronous);
    }
    if (stream && (context.timings != nullptr || label_fault_.is_watched())) memory().wait(*stream, device_);
    has_run = true;
    has_decoded_ = false;
  });
}

void StreamSet::decode(std::span<core::JpegJob> jobs, std::optional<cudaStream_t> stream) {
  guarded(workers_, nullptr, [&] {
    if (stream && is_capturing(*stream)) throw Error("a CUDA graph cannot capture the decoding of files");
    decoder_.decode(jobs, in_callers_stream_ ? &last_use_ : nullptr);
    has_decoded_ = true;
  });
}

void StreamSet::serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* timings) {
  guarded(one_thread_, timings, [&] {
    waits_for_kernels_ = false;
    while (served_.size() < core::most_slots) served_.emplace_back(Event::Kind::sleeping);
    for (std::size_t count = 0;; ++count) {
      Event& end = served_[count % served_.size()];
      end.wait();
      const std::optional<core::GpuJob> job = next();
      if (!job) break;
      if (job->program->checks_labels) label_fault_.watch(device_);
      each_image(*job, [&](ProgramKernels& kernels, const core::Job& own) {
        end.record(queue(kernels, own, *job->program, false).stream().get());
      });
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
    if (slots_.empty()) slots_.emplace_back(resources_.pool);
    work();
    label_fault_.report();
    if (timings != nullptr) timeline_.add_to(*timings);
  } catch (...) {
    drain();  // Nothing may touch the caller's memory after the error reaches them.
    transfers_.abandon();
    batch_.abandon();
    label_fault_.forget();
    throw;
  }
}

void StreamSet::settle() noexcept {
  if (std::exchange(in_callers_stream_, false)) cudaEventSynchronize(last_use_.get());
}

void StreamSet::drain() noexcept {
  settle();
  decoder_.drain();
  for (const StreamSlot& slot : slots_) cudaStreamSynchronize(slot.stream().get());
}

void StreamSet::release() noexcept {
  settle();
  in_flight_.clear();
  if (is_captured()) shed();
  captured_.clear();
  has_run_ = {};
}

// A program may go as soon as its call returns, while its kernels still read its constants.
void StreamSet::hold(const std::shared_ptr<Constants>& constants, cudaStream_t stream) {
  constexpr std::size_t most_in_flight = 64;
  if (constants->empty()) return;
  add_once(in_flight_, constants);
  if (in_flight_.size() <= most_in_flight) return;
  check(cudaStreamSynchronize(stream), "waiting for the GPU");
  drain();
  in_flight_.clear();
}

bool StreamSet::needs_no_bands(const core::GpuJob& job) {
  std::size_t bytes = 0;
  each_image(job, [&](ProgramKernels& kernels, const core::Job& own) {
    bytes = std::max(bytes, memory_of(own, own.output.rect(), kernels.choose(own)).total());
  });
  return bytes <= resources_.pool.limit(bytes);
}

// The kernels go straight into the caller's stream. If they use the library's memory, an event guards its next use.
void StreamSet::run_in_stream(cudaStream_t stream) {
  StreamSlot& slot = slots_[0];
  if (in_callers_stream_) last_use_.hold_back(stream);
  if (in_callers_stream_ && slot.has_memory()) last_use_.hold_back(slot.stream().get());
  // Growing the slot's memory frees it in the slot's order, which must then follow the kernels that use it.
  bool is_first = true;
  const auto allow_growth = [&] {
    if (std::exchange(is_first, false) || !slot.has_memory()) return;
    release_after(stream);
    last_use_.hold_back(slot.stream().get());
  };
  bool needs_guard = has_decoded_ || batch_.uses_own_memory();
  try {
    for (std::size_t round = 0; round < batch_.rounds(); ++round) {
      allow_growth();
      batch_.queue(round, {slot, stream, timeline_, transfers_, label_fault_.word()});
    }
    for (const core::GpuJob* job : batch_.lone_jobs()) {
      each_image(*job, [&](ProgramKernels& kernels, const core::Job& own) {
        allow_growth();
        const Binding& binding = kernels.choose(own);
        timeline_.time(Timeline::Part::compute, stream,
                       [&] { kernels.launch(own, slot, textures_, label_fault_.word(), stream); });
        needs_guard = needs_guard || binding.working_bytes() > 0 || !kernels.constants()->empty();
        hold(kernels.constants(), stream);
      });
    }
    if (needs_guard) release_after(stream);
  } catch (...) {
    cudaStreamSynchronize(stream);
    throw;
  }
}

// Nothing runs now, so no event can guard the library's memory: whoever launches the graph orders its uses.
void StreamSet::capture(cudaStream_t stream, bool for_plan) {
  for (const core::GpuJob* job : for_plan ? std::span<const core::GpuJob* const>() : batch_.lone_jobs()) {
    each_image(*job, [](ProgramKernels& kernels, const core::Job& own) {
      if (uses_own_memory(kernels, own))
        throw Error("a CUDA graph would outlast the working memory of a one-off run; capture a plan's run instead");
    });
  }
  StreamSlot& slot = slots_[0];
  if (for_plan) slot.keep_outgrown_memory();
  if (batch_.rounds() > 0) {
    const auto constants = std::make_shared<Constants>(resources_.pool, resources_.constants_stream);
    batch_.each_sequence([&](const SharedSequence& sequence) { add_once(captured_, sequence); });
    captured_.push_back(constants);
    for (std::size_t round = 0; round < batch_.rounds(); ++round)
      batch_.queue(round, {slot, stream, timeline_, transfers_, label_fault_.word(), constants.get()});
    if (constants->empty()) captured_.pop_back();
  }
  for (const core::GpuJob* job : batch_.lone_jobs()) {
    each_image(*job, [&](ProgramKernels& kernels, const core::Job& own) {
      const SharedSequence& sequence = kernels.choose(own).sequence();
      for (const std::shared_ptr<Compilation>& each : sequence->compilations) {
        if (each && !for_plan) each->keep_loaded();
      }
      if (for_plan) add_once(captured_, sequence), add_once(captured_, kernels.constants());
      kernels.launch(own, slot, textures_, label_fault_.word(), stream);
    });
  }
}

void StreamSet::release_after(cudaStream_t stream) {
  last_use_.record(stream);
  in_callers_stream_ = true;
}

void StreamSet::run_in_slots(std::optional<cudaStream_t> stream, bool asynchronous) {
  if (asynchronous) handover_.record(*stream);
  if (stream && !asynchronous) memory().wait(*stream, device_);
  for (std::size_t round = 0; round < batch_.rounds(); ++round) {
    throw_if_stopped();
    StreamSlot& slot = next_slot(core::most_slots, asynchronous);
    batch_.queue(round, {slot, slot.stream().get(), timeline_, transfers_, label_fault_.word()});
  }
  for (const core::GpuJob* job : batch_.lone_jobs())
    each_image(
        *job, [&](ProgramKernels& kernels, const core::Job& own) { queue(kernels, own, *job->program, asynchronous); });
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
  batch_.finish();
  transfers_.finish();
  for (std::size_t i = 0; i < slots_used_; ++i) slots_[i].stream().wait();
}

StreamSlot& StreamSet::next_slot(std::size_t count, bool after_handover) {
  const std::size_t index = count == 1 ? 0 : turn_++ % count;
  if (index == slots_.size()) slots_.emplace_back(resources_.pool);
  if (index == slots_used_) {
    ++slots_used_;
    if (after_handover) handover_.hold_back(slots_[index].stream().get());
    if (in_callers_stream_) last_use_.hold_back(slots_[index].stream().get());
  }
  return slots_[index];
}

StreamSlot& StreamSet::queue(ProgramKernels& kernels, const core::Job& job, const core::Program& program,
                             bool after_handover) {
  Binding& binding = kernels.choose(job);
  const auto cut = [&](std::size_t limit) {
    // Each buffer loses a little to its alignment, and weights take some.
    return core::cut_into_bands(job.output.rect(), program, limit - limit / 8,
                                [&](const Rect& band) { return memory_of(job, band, binding); });
  };
  core::Bands bands = cut(std::numeric_limits<std::size_t>::max());
  const std::size_t wanted = bands.slots * bands.slot_bytes / 7 * 8;
  if (const std::size_t limit = resources_.pool.limit(wanted); limit < wanted) bands = cut(limit);
  StreamSlot* slot = &slots_[0];
  for (std::size_t index = 0; index < bands.grid.blocks(); ++index) {
    throw_if_stopped();
    slot = &next_slot(bands.slots, after_handover);
    const Rect band = bands.grid.block(index);
    queue_band(kernels, job, binding.regions(band), band, *slot);
    hold(kernels.constants(), slot->stream().get());
  }
  return *slot;
}

void StreamSet::queue_band(ProgramKernels& kernels, const core::Job& job, const core::Regions& regions,
                           const Rect& band, StreamSlot& slot) {
  cudaStream_t stream = slot.stream().get();
  const std::size_t inputs = job.inputs.size();
  const auto output = [&](std::size_t i) { return i == 0 ? job.output.part(band) : job.result(i); };
  const auto stage = [&](std::size_t index, const core::Patch& host) -> core::Patch {
    return {slot.staging(index, host.view.spec(), device_), host.x, host.y};
  };
  staged_.assign(job.inputs.begin(), job.inputs.end());
  for (std::size_t i = 0; i < inputs; ++i) {
    if (on_device(staged_[i].view) || regions.input(i).empty()) continue;
    const core::Patch host = job.inputs[i].part(regions.input(i));
    staged_[i] = stage(job.outputs() + i, host);
    timeline_.time(Timeline::Part::upload, stream, [&] { transfers_.upload(host.view, staged_[i].view, stream); });
  }
  for (std::size_t i = 0; i < job.outputs(); ++i)
    staged_.push_back(on_device(job.result(i).view) ? output(i) : stage(i, output(i)));

  const std::span<const core::Patch> all = staged_;
  const core::Job staged{all.first(inputs), all[inputs], all.subspan(inputs + 1)};
  timeline_.time(Timeline::Part::compute, stream,
                 [&] { kernels.launch(staged, slot, textures_, label_fault_.word(), stream); });
  for (std::size_t i = 0; i < job.outputs(); ++i) {
    if (on_device(job.result(i).view)) continue;
    timeline_.time(Timeline::Part::download, stream,
                   [&] { transfers_.download(staged.result(i).view, output(i).view, stream); });
  }
}

}  // namespace pixlane::gpu
