// The two ways to run a program on the GPU, and the choice between them.
#include "backends/cuda/program_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "api/image/views.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {
namespace {

// Fused kernels move whole words, and need adjacent pixels and aligned samples. Host images are staged that way.
bool is_regular(const ImageView& view) {
  const int sample = size_of(view.format().type);
  const auto aligned = [&](const Plane& plane) {
    return plane.row_stride % sample == 0 && reinterpret_cast<std::uintptr_t>(plane.data) % sample == 0;
  };
  return !core::on_device(view) || (core::has_adjacent_pixels(view) && std::ranges::all_of(view.planes(), aligned));
}

}  // namespace

ProgramKernels::ProgramKernels(const core::Program& program, const EngineOptions& options,
                               const Architecture& architecture, Pool& pool, bool wait)
    : program_(program), options_(options), fusion_(options.fusion), variant_(options.variant), pool_(pool) {
  variant_required_ = options.variant != Variant::automatic && std::ranges::any_of(program.nodes, has_variants);
  const auto refuse = [&](std::string_view problem) {
    refuse_variant(options.variant, fmt::format("its kernel is compiled at run time, and {}", problem));
  };
  if (options.compile == Compile::never) {
    if (variant_required_) refuse("the engine is set never to compile");
  } else {
    pending_ = fuse(program, options.fusion, options.variant, architecture);
    const Urgency usual = options.compile == Compile::cached ? Urgency::only_if_cached
                          : wait                             ? Urgency::now
                                                             : Urgency::background;
    for (const std::unique_ptr<Generated>& kernel : pending_->kernels) {
      compilations_.push_back(
          kernel ? compile(kernel->source(), architecture.compute_capability, variant_required_ ? Urgency::now : usual)
                 : nullptr);
      if (variant_required_ && kernel && !compilations_.back()->problem().empty())
        refuse(compilations_.back()->problem());
    }
  }
  if (!fused_is_ready()) prebuilt();
}

Upload ProgramKernels::uploader() {
  return [this](std::span<const std::byte> bytes) {
    std::byte* data = constants_.emplace_back(pool_, stream_).reserve(bytes.size());
    check(cudaMemcpyAsync(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream_.get()),
          "uploading weights");
    stream_.wait();
    return data;
  };
}

bool ProgramKernels::fused_is_ready() {
  if (!pending_) return fused_.has_value();
  if (std::ranges::any_of(compilations_, [](const auto& each) { return each && !each->done(); })) return false;
  FusedProgram fused = *std::exchange(pending_, std::nullopt);
  for (const std::shared_ptr<Compilation>& each : compilations_) {
    // A compiler that is missing is a reason to use the prebuilt kernels. Source that it rejects is a fault to report.
    if (each && each->rejected()) throw BackendError(each->problem());
    if (each && !each->problem().empty()) {
      report(*each);
      return false;
    }
  }
  fused_program_ = std::move(fused.program);
  fused_.emplace(std::move(fused.schedule),
                 [&](const core::Group& group, std::size_t index) -> std::unique_ptr<Kernel> {
                   if (!fused.kernels[index]) return make_prebuilt(*fused_program_, group, uploader());
                   fused.kernels[index]->bind(compilations_[index]->load(), uploader());
                   return std::move(fused.kernels[index]);
                 });
  return true;
}

void ProgramKernels::keep_kernels_loaded() {
  for (const std::shared_ptr<Compilation>& each : compilations_) {
    if (each) each->keep_loaded();
  }
}

void ProgramKernels::report(const Compilation& failed) const {
  if (options_.compile != Compile::automatic || Nvrtc::instance().is_off() || !options_.notify) return;
  const std::string& problem = failed.problem();
  options_.notify(fmt::format("{}; the GPU runs its prebuilt kernels instead, which are slower",
                              problem.substr(0, problem.find('\n'))));
}

KernelSequence& ProgramKernels::choose(const core::Job& job) {
  const bool regular = is_regular(job.output.view) && std::ranges::all_of(job.inputs, is_regular, &core::Patch::view);
  if (variant_required_ && !regular) {
    refuse_variant(variant_, "a device image's pixels are not adjacent, or its samples are not aligned");
  }
  return regular && fused_is_ready() ? *fused_ : prebuilt();
}

KernelSequence& ProgramKernels::prebuilt() {
  if (!prebuilt_) {
    prebuilt_.emplace(
        core::make_schedule(program_, fusion_, [](auto nodes, auto /*kept*/) { return is_prebuilt(nodes); }),
        [&](const core::Group& group, std::size_t /*index*/) { return make_prebuilt(program_, group, uploader()); });
  }
  return *prebuilt_;
}

}  // namespace pixlane::gpu
