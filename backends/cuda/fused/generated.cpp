// A kernel whose source is generated.
#include "backends/cuda/fused/generated.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/arithmetic.hpp"

namespace pixlane::gpu {

ArgumentBlock::Field ArgumentBlock::add(std::string_view type, std::size_t bytes, std::size_t alignment,
                                        Binder binder) {
  const std::size_t offset = core::round_up(size_, alignment);
  size_ = offset + bytes;
  members_ += fmt::format("  {} a{};\n", type, count_);
  if (binder) binders_.emplace_back(offset, std::move(binder));
  return {fmt::format("arguments.a{}", count_++), offset};
}

std::size_t ArgumentBlock::padded_size() const { return core::round_up(size_, alignof(void*)); }

ArgumentBlock::Bytes ArgumentBlock::bound_to(const Launch& launch) const {
  const std::span<std::byte> bytes = launch.launcher.room(padded_size());
  launch.memo.recall(bytes, [&] {
    std::ranges::fill(bytes, std::byte{0});
    for (const auto& [offset, binder] : binders_) binder(launch, &bytes[offset]);
  });
  return {bytes};
}

std::string ArgumentBlock::declaration() const {
  return fmt::format("struct alignas(8) Arguments {{\n{}}};\nstatic_assert(sizeof(Arguments) == {});\n", members_,
                     padded_size());
}

std::string_view Generated::kind_name() const {
  switch (kind_) {
    case Kind::point: return "point";
    case Kind::march: return "march";
    case Kind::block: return "block";
    case Kind::gather: return "gather";
    case Kind::resample: return "resample";
    case Kind::statistics: break;
  }
  return "statistics";
}

void Generated::write_source(Kind kind, int threads, std::string_view body) {
  kind_ = kind;
  threads_ = threads;
  body_ = body;
}

std::string Generated::source(bool takes_table) const {
  std::string types = takes_table ? "#include \"backends/cuda/kernels/batch.hpp\"\n" : "";
  for (const std::string& definition : definitions_) types += definition;
  const char* opening = takes_table ? "const Entry<Arguments>* __restrict__ table) {\n"
                                      "  if (!table[blockIdx.z].has_this_block()) return;\n"
                                      "  const Arguments& arguments = table[blockIdx.z].argument;\n"
                                    : "const __grid_constant__ Arguments arguments) {\n";
  const std::string bounds = fewest_blocks_ > 0
                                 ? fmt::format("{0}, (resident_blocks<{0}, {1}>)", threads_, fewest_blocks_)
                                 : std::to_string(threads_);
  return fmt::format(
      "#include \"backends/cuda/kernels/{}.cuh\"\nusing namespace pixlane::kernels;\n{}"
      "extern \"C\" __global__ void __launch_bounds__({}) pixlane_fused({}{}}}\n",
      kind_name(), types + arguments_.declaration(), bounds, opening, body_);
}

// Its stencils' weights and its constant planes are in its argument.
void Generated::count_constants(const core::Program& /*program*/, const core::Group& group,
                                ConstantBytes& bytes) const {
  for (const core::Node& node : group.nodes) bytes.add(node);
}

void Generated::bind(const LoadedKernel& kernel) {
  kernel_ = kernel.handle();
  if (most_shared_bytes_ > 0) kernel.allow_shared_bytes(most_shared_bytes_);
}

void Generated::start(const Launch& launch, ArgumentBlock::Bytes arguments, std::size_t blocks,
                      std::size_t shared_bytes, std::size_t planes, int fewer_threads) const {
  launch.launcher.start({.kernel = kernel_,
                         .columns = blocks,
                         .rows = planes,
                         .threads = fewer_threads > 0 ? fewer_threads : threads_,
                         .shared_bytes = shared_bytes,
                         .generated = true},
                        arguments.all);
}

}  // namespace pixlane::gpu
