// The C API's messages, version and devices.
#include "c/boundary.hpp"
#include "pixlane/devices.hpp"

namespace c = pixlane::c;

const char* pixlane_message() { return pixlane::core::last_message(); }

// It is a literal, and so has its terminator.
const char* pixlane_version() { return pixlane::version().data(); }

pixlane_status pixlane_describe_machine(pixlane_machine* machine) {
  return c::guarded([&] {
    const pixlane::Devices found = pixlane::devices();
    c::write_struct(machine,
                    {.size = 0,
                     .cpu_name = c::interned(found.cpu_name),
                     .threads = found.threads,
                     .gpus = static_cast<int>(found.gpus.size()),
                     .cuda_problem = c::interned(found.cuda_problem),
                     .nvrtc_problem = c::interned(found.nvrtc_problem)},
                    "machine");
  });
}

pixlane_status pixlane_describe_gpu(int32_t index, pixlane_gpu* gpu) {
  return c::guarded([&] {
    const std::vector<pixlane::Gpu> gpus = pixlane::devices().gpus;
    if (index < 0 || index >= std::ssize(gpus))
      throw pixlane::Error(fmt::format("there is no GPU {}; this machine has {}, counted from 0", index, gpus.size()));
    const pixlane::Gpu& found = gpus[index];
    c::write_struct(gpu,
                    {.size = 0,
                     .name = c::interned(found.name),
                     .compute_capability = found.compute_capability,
                     .multiprocessors = found.multiprocessors,
                     .memory_bytes = found.memory_bytes,
                     .problem = c::interned(found.problem)},
                    "gpu");
  });
}
