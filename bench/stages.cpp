// Point and stencil stages on the CPU, beside a parallel copy. bench/opencv_peer.py times OpenCV beside them.
#include <cstring>
#include <memory>

#include "backends/interface/workers.hpp"
#include "bench/cases.hpp"

namespace pixlane::bench {
namespace {

Trial parallel_copy(std::size_t bytes) {
  const ImageSpec spec{frame_width, static_cast<int>(bytes / frame_width), gray8};
  constexpr int task_rows = 27;
  return on_host([spec, rotation = Rotation(spec, spec, Memory::pageable),
                  workers = std::make_shared<core::Workers>(0)]() mutable {
    const Rotation::Pair& pair = rotation.next();
    workers->run(spec.height / task_rows, [&](std::size_t task, int /*slot*/) {
      const int y = static_cast<int>(task) * task_rows;
      std::memcpy(pair.output.address(0, y), pair.input.address(0, y), std::size_t{task_rows} * frame_width);
    });
  });
}

const Registration registration([] {
  add_stages(
      "cpu", [](const Case& each) { return on_host(each.runner({.backend = Backend::cpu}, Memory::pageable)); },
      parallel_copy, false);
});

}  // namespace
}  // namespace pixlane::bench
