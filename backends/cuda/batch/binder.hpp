// One thread's part in a batch: it finds each image's kernels, measures what the image needs, and records its launches.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/cuda/batch/parcels.hpp"
#include "backends/cuda/batch/recorder.hpp"
#include "backends/cuda/launch/kernel_classes.hpp"
#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// Bytes, or places, in the three parts of a round's memory. The first two cross the bus as one block each.
struct Areas {
  static constexpr std::size_t alignment = 128;

  [[nodiscard]] std::size_t total() const { return upload + download + working; }

  std::size_t upload = 0;
  std::size_t download = 0;
  std::size_t working = 0;
};

/// One image, or every `stride`th of a stack from `first` on.
struct Item {
  const core::GpuJob* job = nullptr;
  std::size_t first = 0;
  std::size_t stride = 1;
  std::size_t count = 1;

  // What `Binder::measure` finds.
  const SharedSequence* sequence = nullptr;
  Areas each{};
  std::size_t crossing = 0;  ///< The bytes of each image that cross the bus, in any way.
  ConstantBytes constants{};

  // Its place in its round.
  Areas at{};
  bool shares_constants = false;  ///< With the item before it, which the same thread records.
  ConstantBytes constants_at{};
};

/// Where a round's areas are.
struct RoundMemory {
  std::byte* host_upload = nullptr;
  std::byte* host_download = nullptr;
  std::byte* upload = nullptr;
  std::byte* download = nullptr;
  std::byte* working = nullptr;
  ops::u64* label_fault = nullptr;
};

class alignas(64) Binder {
 public:
  struct Call {
    bool takes_tables = false;
    bool wait = false;          ///< For kernels to compile.
    bool asynchronous = false;  ///< Whether the host's threads must leave pinned images alone.
  };

  /// A pinned image that the GPU copies by itself.
  struct Transfer {
    Images host;
    Images device;
    bool is_upload;
  };

  explicit Binder(KernelClasses& classes) : classes_(&classes) {}

  /// The sequences of the last call's items may end here.
  void start_call(const Call& call);
  void measure(Item& item);

  void start_round(std::size_t images);
  void record(const Item& item, const RoundMemory& memory);

  Recorder recorder;
  HostCopies uploads;
  HostCopies deliveries;
  std::vector<Transfer> transfers;

 private:
  KernelClass& class_of(const core::GpuJob& job);
  Binding& bound(const Item& item);
  core::Job first_image_of(const Item& item);
  template <class Visit>
  Areas stage(const core::Job& job, const core::Regions& regions, const Visit& visit) const;

  KernelClasses* classes_;
  Call call_;
  core::Structure structure_;
  std::unordered_map<std::u32string, std::shared_ptr<KernelClass>> known_;
  std::unordered_map<const KernelSequence*, Binding> bindings_;
  const core::Program* last_program_ = nullptr;
  KernelClass* last_class_ = nullptr;
  Memo memo_;
  std::vector<core::Patch> own_;
  std::vector<core::Patch> staged_;
  std::vector<core::Patch> moved_;
};

}  // namespace pixlane::gpu
