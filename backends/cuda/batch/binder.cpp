// One thread's part in a batch.
#include "backends/cuda/batch/binder.hpp"

#include <utility>

#include "api/image/views.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

// A copy of its own costs a pinned image about as much as taking this much through the host's threads.
constexpr std::size_t least_direct_bytes = 512 << 10;
constexpr std::size_t most_known = 64;

std::size_t aligned(std::size_t bytes) { return core::round_up(bytes, Areas::alignment); }

}  // namespace

void Binder::start_call(const Call& call) {
  call_ = call;
  last_program_ = nullptr;
  if (known_.size() + bindings_.size() <= most_known) return;
  known_.clear();
  bindings_.clear();
}

KernelClass& Binder::class_of(const core::GpuJob& job) {
  if (job.program == last_program_) return *last_class_;
  const Use use{call_.takes_tables, job.has_variables};
  KernelClasses::describe(*job.program, use, structure_);
  std::shared_ptr<KernelClass>& known = known_[structure_.key()];
  if (!known) known = classes_->find(*job.program, use, structure_);
  last_program_ = job.program;
  return *(last_class_ = known.get());
}

Binding& Binder::bound(const Item& item) {
  Binding& binding = bindings_.try_emplace(item.sequence->get(), *item.sequence).first->second;
  binding.bind(*item.job->program);
  return binding;
}

core::Job Binder::first_image_of(const Item& item) {
  const core::Job& job = item.job->job;
  if (item.first == 0) return job;
  own_.clear();
  own_.reserve(job.patches());
  return job.of_image(item.first, own_);
}

// Gives each host view its place, in the order of the inputs and then the outputs: `visit(index, part, area, offset)`.
template <class Visit>
Areas Binder::stage(const core::Job& job, const core::Regions& regions, const Visit& visit) const {
  Areas used;
  for (std::size_t index = 0; index < job.inputs.size() + job.outputs(); ++index) {
    const bool is_input = index < job.inputs.size();
    const core::Patch& whole = is_input ? job.inputs[index] : job.result(index - job.inputs.size());
    if (core::on_device(whole.view) || (is_input && regions.input(index).empty())) continue;
    const core::Patch part = is_input ? whole.part(regions.input(index)) : whole;
    const std::size_t bytes = part.view.spec().bytes();
    const bool direct = (call_.asynchronous || bytes >= least_direct_bytes) && core::is_direct(part.view);
    std::size_t Areas::* area = direct ? &Areas::working : is_input ? &Areas::upload : &Areas::download;
    visit(index, part, area, used.*area);
    used.*area += aligned(bytes);
  }
  return used;
}

void Binder::measure(Item& item) {
  const core::Job job = first_image_of(item);
  KernelClass& kernels = class_of(*item.job);
  item.sequence = suits_fused_kernels(job) ? &kernels.fused(call_.wait) : nullptr;
  if (item.sequence == nullptr || !*item.sequence) item.sequence = &kernels.prebuilt();
  Binding& binding = bound(item);
  item.each = stage(job, binding.regions(job.output.rect()), [](auto... /*place*/) {});
  item.crossing = item.each.total();
  for (std::size_t block = 0; block < binding.blocks(); ++block)
    item.each.working += aligned(binding.block_bytes(block));
  item.constants = binding.constant_bytes();
}

void Binder::start_round(std::size_t images) {
  recorder.restart(images, call_.takes_tables);
  uploads.clear();
  deliveries.clear();
  transfers.clear();
}

void Binder::record(const Item& item, const RoundMemory& memory) {
  const core::Job job = first_image_of(item);
  const std::size_t inputs = job.inputs.size();
  Binding& binding = bound(item);
  recorder.label_fault = memory.label_fault;
  if (!item.shares_constants) {
    memo_.clear();
    const ConstantBytes& at = item.constants_at;
    recorder.use(
        {memory.host_upload + at.uploaded, memory.upload + at.uploaded, memory.working + at.computed, item.constants});
  }

  // The item as a stack in device memory.
  staged_.assign(job.inputs.begin(), job.inputs.end());
  for (std::size_t i = 0; i < job.outputs(); ++i) staged_.push_back(job.result(i));
  for (core::Patch& patch : staged_)
    patch.step = item.count > 1 ? patch.step * static_cast<std::ptrdiff_t>(item.stride) : 0;
  const auto stand_in = [&](std::size_t index, const core::Patch& part, std::size_t Areas::* area, std::size_t offset) {
    const auto step = static_cast<std::ptrdiff_t>(item.each.*area);
    const auto in = [&](std::byte* start, Memory kind) {
      return Images::stack(ImageView(start + item.at.*area + offset, part.view.spec(), {.location = {kind}}),
                           item.count, step);
    };
    const Images host = Images::stack(part.view, item.count, staged_[index].step);
    const Images device = in(area == &Areas::upload     ? memory.upload
                             : area == &Areas::download ? memory.download
                                                        : memory.working,
                             Memory::device);
    if (area == &Areas::upload) uploads.add(host, in(memory.host_upload, Memory::pinned));
    if (area == &Areas::download) deliveries.add(in(memory.host_download, Memory::pinned), host);
    if (area == &Areas::working) transfers.push_back({host, device, index < inputs});
    staged_[index] = {device[0], part.x, part.y, step};
  };
  const std::size_t taken = stage(job, binding.regions(job.output.rect()), stand_in).working;

  recorder.add_images(item.count, [&](std::size_t image) {
    if (image > 0) moved_ = staged_;
    for (std::size_t i = 0; image > 0 && i < moved_.size(); ++i) {
      if (core::on_device(moved_[i].view)) moved_[i].view = Images::stack(moved_[i].view, 1, moved_[i].step)[image];
    }
    const std::span<const core::Patch> all = image == 0 ? staged_ : moved_;
    std::byte* next = memory.working + item.at.working + taken + image * item.each.working;
    const auto block = [&](std::size_t /*index*/, std::size_t bytes) {
      return std::exchange(next, next + aligned(bytes));
    };
    binding.launch({all.first(inputs), all[inputs], all.subspan(inputs + 1)}, block, recorder, memo_);
  });
}

}  // namespace pixlane::gpu
