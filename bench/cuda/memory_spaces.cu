// Two small experiments on constant memory, apart from the library's kernels. docs/memory-spaces.md explains them.
#include <memory>

#include "bench/cuda/timing.hpp"

namespace pixlane::bench {
namespace {

constexpr int count = 1 << 26;
constexpr int threads = 256;
constexpr int radius = 4;

// As a `__grid_constant__` argument this is in the constant bank.
struct Table {
  float entries[256];
};

// A thread an output, so every thread needs all nine weights and uses each once.
template <bool Constant>
__global__ void nine_taps(const float* in, float* out, const __grid_constant__ Table table, const float* global) {
  const int x = blockIdx.x * threads + threadIdx.x;
  if (x < radius || x >= count - radius) return;
  float sum = 0;
  for (int tap = 0; tap <= 2 * radius; ++tap)
    sum = fmaf(Constant ? table.entries[tap] : global[tap], in[x + tap - radius], sum);
  out[x] = sum;
}

// Sixteen reads a thread, so that the table and not the output sets the pace. `spread` is 0 for one address a warp.
template <bool Constant>
__global__ void read_table(float* out, const __grid_constant__ Table table, const float* global, int spread) {
  const int x = blockIdx.x * threads + threadIdx.x;
  float sum = 0;
  for (int i = 0; i < 16; ++i) {
    const int index = (threadIdx.x * spread + blockIdx.x + 7 * i) % 256;
    sum += Constant ? table.entries[index] : global[index];
  }
  out[x] = sum;
}

template <class Launch>
Trial experiment(const Launch& launch) {
  Table table{};
  for (int i = 0; i < 256; ++i) table.entries[i] = 1.0F / static_cast<float>(i + 2);
  const auto global = std::make_shared<Image>(ImageSpec{256, 1, gray32f}, Location{Memory::device});
  copy(ImageView(table.entries, global->spec()), *global);
  const ImageSpec spec{count, 1, gray32f};
  return on_gpu([=, rotation = Rotation(spec, spec, Memory::device)]() mutable {
    const auto floats = [](const ImageView& view) { return reinterpret_cast<float*>(view.address(0, 0)); };
    const Rotation::Pair& pair = rotation.next();
    launch(floats(pair.input), floats(pair.output), table, floats(*global));
  });
}

template <bool Constant>
void add_experiments(const std::string& space) {
  add("space/9 taps/" + space, [] {
    return experiment([](const float* in, float* out, const Table& table, const float* global) {
      nine_taps<Constant><<<count / threads, threads>>>(in, out, table, global);
    });
  });
  for (const int spread : {0, 1}) {
    add("space/table/" + space + (spread == 0 ? "/one address a warp" : "/one address a lane"), [spread] {
      return experiment([spread](const float*, float* out, const Table& table, const float* global) {
        read_table<Constant><<<count / threads, threads>>>(out, table, global, spread);
      });
    });
  }
}

const Registration registration([] {
  add_experiments<true>("constant");
  add_experiments<false>("global");
});

}  // namespace
}  // namespace pixlane::bench
