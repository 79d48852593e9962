// The CUDA backend as the engine sees it: what one engine's plans share, and the stream sets that they borrow.
#include "backends/cuda/backend.hpp"

#include <mutex>

#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/outline.hpp"
#include "backends/cuda/streams/stream_set.hpp"

namespace pixlane::gpu {
namespace {

class DeviceState {
 public:
  DeviceState(const EngineOptions& options, const Architecture& architecture, std::shared_ptr<core::Workers> workers)
      : resources(options, architecture), device(options.device), workers_(std::move(workers)) {
    idle_.reserve(most_idle);
  }

  OnDevice<StreamSet> lend() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      OnDevice<StreamSet> streams = std::move(idle_.back());
      idle_.pop_back();
      return streams;
    }
    const CurrentDevice current(device);
    return {new StreamSet(resources, *workers_), {device}};
  }

  void take_back(OnDevice<StreamSet> streams) noexcept {
    const CurrentDevice current(device, std::nothrow);
    if (!current) return;
    streams->release();
    Pool& pool = resources.pool;
    // Memory that is scarce should not lie idle, and a buffer that has spilled would stay slow.
    if (pool.has_spilled() || pool.used() > std::min(pool.limit() / 2, most_idle_bytes)) streams->shed();
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < most_idle) idle_.push_back(std::move(streams));
  }

  Resources resources;
  int device;

 private:
  // Making one pins memory, which takes up to 50 ms; but each that is kept holds that memory.
  static constexpr std::size_t most_idle = 4;
  static constexpr std::size_t most_idle_bytes = std::size_t{8} << 30;

  std::shared_ptr<core::Workers> workers_;
  std::mutex mutex_;
  std::vector<OnDevice<StreamSet>> idle_;
};

// A run that joins a batch never asks for its kernels.
class Program final : public CudaProgram {
 public:
  Program(std::shared_ptr<const core::Program> program, std::shared_ptr<DeviceState> shared)
      : program_(std::move(program)), shared_(std::move(shared)) {}

  ProgramKernels& kernels(bool has_variables) override {
    if (!kernels_) kernels_ = {new ProgramKernels(*program_, has_variables, shared_->resources), {shared_->device}};
    return *kernels_;
  }

  bool compiled() override { return compiled_ || compile(false); }

  bool compile(bool wait) {
    const CurrentDevice current(shared_->device);
    return compiled_ = kernels(false).fused_is_ready(wait);
  }

 private:
  std::shared_ptr<const core::Program> program_;
  std::shared_ptr<DeviceState> shared_;
  OnDevice<ProgramKernels> kernels_;
  bool compiled_ = false;
};

class BorrowedStreamSet final : public core::StreamSet {
 public:
  explicit BorrowedStreamSet(std::shared_ptr<DeviceState> shared)
      : shared_(std::move(shared)), streams_(shared_->lend()) {}
  ~BorrowedStreamSet() override { shared_->take_back(std::move(streams_)); }
  BorrowedStreamSet(const BorrowedStreamSet&) = delete;
  BorrowedStreamSet& operator=(const BorrowedStreamSet&) = delete;

  void run(std::span<const core::GpuJob> jobs, const core::RunContext& context) override {
    streams_->run(jobs, context);
  }
  void serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* timings) override {
    streams_->serve(next, timings);
  }
  void decode(std::span<core::JpegJob> jobs, std::optional<CUstream_st*> stream) override {
    streams_->decode(jobs, stream);
  }
  [[nodiscard]] bool is_captured() const override { return streams_->is_captured(); }

 private:
  std::shared_ptr<DeviceState> shared_;
  OnDevice<gpu::StreamSet> streams_;
};

class Accelerator final : public core::Accelerator {
 public:
  explicit Accelerator(std::shared_ptr<DeviceState> shared) : shared_(std::move(shared)) {}

  std::unique_ptr<core::GpuProgram> prepare(std::shared_ptr<const core::Program> program, bool wait) override {
    // The kernels of a long formula take many seconds, so they join in when they are ready.
    constexpr std::size_t most_awaited_nodes = 1000;
    const bool compiles_quickly = program->nodes.size() <= most_awaited_nodes;
    auto prepared = std::make_unique<Program>(std::move(program), shared_);
    if (wait) prepared->compile(compiles_quickly);
    return prepared;
  }
  std::unique_ptr<core::StreamSet> open() override { return std::make_unique<BorrowedStreamSet>(shared_); }

 private:
  std::shared_ptr<DeviceState> shared_;
};

class Driver final : public core::GpuDriver {
 public:
  [[nodiscard]] bool started() const override { return has_context(); }
  [[nodiscard]] bool inherited() const override { return is_inherited(); }
  [[nodiscard]] bool can_compile() const override { return compiler_problem().empty(); }
  [[nodiscard]] core::GpuInfo probe(int device) const override { return gpu::probe(device); }

  [[nodiscard]] std::unique_ptr<core::Accelerator> start(const EngineOptions& options,
                                                         std::shared_ptr<core::Workers> workers) const override {
    const Architecture architecture = require_device(options.device);
    const CurrentDevice current(options.device);
    return std::make_unique<Accelerator>(
        OnDevice<DeviceState>(new DeviceState(options, architecture, std::move(workers)), {options.device}));
  }

  [[nodiscard]] std::optional<core::Outline> outline(std::shared_ptr<const core::Program> program,
                                                     const EngineOptions& options, bool compiled) const override {
    return compiled ? fused_outline(*program, options) : prebuilt_outline(std::move(program), options.fusion);
  }
};

}  // namespace

const core::GpuDriver& driver() {
  static const auto* const instance = new Driver;  // Never destroyed: engines may outlive static objects.
  return *instance;
}

}  // namespace pixlane::gpu
