// A kernel whose source is generated.
#include "backends/cuda/fused/generated.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

ArgumentBlock::Field ArgumentBlock::add(std::string_view type, std::span<const std::byte> bytes,
                                        std::size_t alignment) {
  const std::size_t offset = core::round_up(size_, alignment);
  size_ = offset + bytes.size();
  bytes_.resize(core::round_up(size_, alignof(void*)));
  std::ranges::copy(bytes, &bytes_[offset]);
  members_ += fmt::format("  {} a{};\n", type, count_);
  return {fmt::format("arguments.a{}", count_++), offset};
}

ArgumentBlock::Field ArgumentBlock::add_uploaded(std::string_view type, std::span<const std::byte> bytes) {
  for (const auto& [field, table] : tables_) {
    if (table.data() == bytes.data()) return field;
  }
  return tables_.emplace_back(add(type, static_cast<const void*>(nullptr)), bytes).first;
}

void ArgumentBlock::upload_tables(const Upload& upload) {
  for (const auto& [field, table] : tables_) set(field, upload(table));
}

std::string ArgumentBlock::declaration() const {
  return fmt::format("struct alignas(8) Arguments {{\n{}}};\nstatic_assert(sizeof(Arguments) == {});\n", members_,
                     bytes_.size());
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
  std::string types;
  for (const std::string& definition : definitions_) types += definition;
  source_ = fmt::format(
      "#include \"backends/cuda/kernels/{}.cuh\"\nusing namespace pixlane::kernels;\n{}"
      "extern \"C\" __global__ void __launch_bounds__({}) pixlane_fused(const __grid_constant__ Arguments arguments) "
      "{{\n{}}}\n",
      kind_name(), types + arguments_.declaration(),
      fewest_blocks_ > 0 ? fmt::format("{}, {}", threads, fewest_blocks_) : std::to_string(threads), body);
}

void Generated::bind(cudaKernel_t kernel, const Upload& upload) {
  kernel_ = kernel;
  arguments_.upload_tables(upload);
  if (shared_bytes_ == 0) return;
  // Plans share a kernel, so one that needs less must not take away what another asked for.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "asking about a kernel");
  if (static_cast<int>(shared_bytes_) > attributes.maxDynamicSharedSizeBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes_)),
          "asking for shared memory");
  }
}

void Generated::start(std::size_t blocks, int planes, cudaStream_t stream) {
  if (blocks > std::numeric_limits<int>::max()) throw BackendError("the image needs more blocks than a CUDA grid has");
  void* argument = arguments_.data();
  check(cudaLaunchKernel(kernel_, dim3(blocks, planes), dim3(threads_), &argument, shared_bytes_, stream),
        "launching a fused kernel");
}

}  // namespace pixlane::gpu
