// Follows ridges by union-find, in three launches whatever their length, so that the host never has to wait and look.
//
// A ridge pixel's label is that of another in its set, or its own. Labels only ever fall, and strong pixels start at 0.
#include <cuda/atomic>
#include <limits>

#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 256;
// Most pixels are no ridge, so a thread looks at several.
constexpr int rows_a_thread = 8;

template <class Label>
struct Forest {
  Channel marks;
  core::Size size;
  Label* labels;

  __device__ int mark(int x, int y) const {
    return x >= 0 && x < size.width && y >= 0 ? read<u8>(address(marks, x, y)) : 0;
  }
  __device__ Label own(int x, int y) const { return static_cast<Label>(y) * size.width + x + 1; }
  __device__ auto parent(Label label) const {
    return cuda::atomic_ref<Label, cuda::thread_scope_device>(labels[label - 1]);
  }

  // Halves the path on the way.
  __device__ Label root(Label label) const {
    for (Label before = 0; label != 0;) {
      const Label next = parent(label).load(cuda::memory_order_relaxed);
      if (next == label) break;
      if (before != 0) parent(before).store(next, cuda::memory_order_relaxed);
      before = label;
      label = next;
    }
    return label;
  }

  __device__ void join(Label a, Label b) const {
    while ((a = root(a)) != (b = root(b))) {
      const Label higher = max(a, b);
      b = min(a, b);
      // If another thread has given it a parent meanwhile, that one has to be joined too.
      a = parent(higher).fetch_min(b, cuda::memory_order_relaxed);
      if (a == higher) return;
    }
  }

  template <class Body>
  __device__ void each_mark(const Rect& rect, const Body& body) const {
    each_pixel_of({rect.x, 0, rect.width, (rect.height - 1) / rows_a_thread + 1}, [&](int x, int group) {
      const int top = rect.y + group * rows_a_thread;
      u64 found = 0;
#pragma unroll
      for (int k = 0; k < rows_a_thread; ++k)
        found |= u64{read<u8>(address(marks, x, min(top + k, rect.bottom() - 1)))} << 8 * k;
      for (int y = top; y < min(top + rows_a_thread, rect.bottom()); ++y, found >>= 8)
        body(x, y, static_cast<int>(found & 0xFF));
    });
  }
};

template <class Label>
PIXLANE_KERNEL plant(Forest<Label> forest) {
  forest.each_mark({0, 0, forest.size.width, forest.size.height}, [&](int x, int y, int mark) {
    if (mark != 0) forest.labels[forest.own(x, y) - 1] = mark == ops::Ridges::strong ? 0 : forest.own(x, y);
  });
}

// Each pixel joins the one to its left and the three above.
template <class Label>
PIXLANE_KERNEL join_neighbours(Forest<Label> forest) {
  forest.each_mark({0, 0, forest.size.width, forest.size.height}, [&](int x, int y, int mark) {
    for (int i = 0; i < 4 && mark != 0; ++i) {
      const int other = forest.mark(x + i % 3 - 1, y + i / 3 - 1);
      if (other != 0 && min(mark, other) == ops::Ridges::weak)
        forest.join(forest.own(x, y), forest.own(x + i % 3 - 1, y + i / 3 - 1));
    }
  });
}

template <class Label>
PIXLANE_KERNEL keep_strong(Forest<Label> forest, Channel output, Rect rect) {
  forest.each_mark(rect, [&](int x, int y, int mark) {
    const bool kept = mark == ops::Ridges::strong || (mark != 0 && forest.root(forest.own(x, y)) == 0);
    write<u8>(address(output, x, y), kept ? ops::Ridges::strong : 0);
  });
}

class HysteresisKernel final : public Kernel {
 public:
  HysteresisKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return pixels_of(piece) * (is_large(piece) ? sizeof(u64) : sizeof(u32));
  }

  void launch(const Launch& launch) const override {
    is_large(launch) ? run<u64>(launch) : run<u32>(launch);
    places_.copy_repeats(launch);
  }

 private:
  static u64 pixels_of(const Piece& piece) {
    return static_cast<u64>(piece.group.size.width) * piece.group.size.height;
  }
  static bool is_large(const Piece& piece) { return pixels_of(piece) >= std::numeric_limits<u32>::max(); }

  template <class Label>
  void run(const Launch& launch) const {
    const Forest<Label> forest{places_.source[0].loaded(launch), launch.group.size,
                               reinterpret_cast<Label*>(launch.scratch)};
    const auto grid = [](const Rect& rect) {
      return grid_for(rect.width, core::divide_up(rect.height, rows_a_thread), threads);
    };
    launch_on<threads, plant<Label>>(launch.launcher, grid(core::whole(launch.group.size)), forest);
    launch_on<threads, join_neighbours<Label>>(launch.launcher, grid(core::whole(launch.group.size)), forest);
    launch_on<threads, keep_strong<Label>>(launch.launcher, grid(launch.rect), forest,
                                           places_.outputs[0].stored(launch), launch.rect);
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_hysteresis_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<HysteresisKernel>(program, group);
}

}  // namespace pixlane::gpu
