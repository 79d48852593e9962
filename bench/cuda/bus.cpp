// The limit of any pipeline from host to host: an upload and a download at the same time.
#include <memory>

#include "backends/cuda/device/runtime.hpp"
#include "bench/cases.hpp"

namespace pixlane::bench {
namespace {

Trial both_ways() {
  constexpr ImageSpec spec{frame_width, frame_height, rgb8};
  return on_host([spec, host = Rotation(spec, spec, Memory::pinned), device = Rotation(spec, spec, Memory::device),
                  streams = std::make_shared<std::array<gpu::Stream, 2>>()]() mutable {
    const auto queue = [&](const ImageView& from, const ImageView& to, const gpu::Stream& stream) {
      gpu::check(cudaMemcpyAsync(to.address(0, 0), from.address(0, 0), spec.bytes(), cudaMemcpyDefault, stream.get()),
                 "copying");
    };
    const Rotation::Pair& near = host.next();
    const Rotation::Pair& far = device.next();
    queue(near.input, far.output, (*streams)[0]);
    queue(far.input, near.output, (*streams)[1]);
    for (const gpu::Stream& stream : *streams) stream.wait();
  });
}

const Registration registration([] { add("lesson/overlap/both ways at once", both_ways); });

}  // namespace
}  // namespace pixlane::bench
