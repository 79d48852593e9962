// The main job on one large image in device memory, beside a copy and beside a gray kernel with a CUB block sort.
#include <cub/block/block_radix_sort.cuh>
#include <memory>

#include "api/ops/color.hpp"
#include "apps/cli/measure/images.hpp"
#include "bench/content.hpp"
#include "bench/cuda/timing.hpp"

namespace pixlane::bench {
namespace {

using ops::u8;

constexpr int side = 16384;
constexpr int tile = 32;

// A thread a pixel. Samples are `pixel_step` apart within a channel, and channels `channel_step` apart.
__global__ void to_gray(const u8* rgb, u8* gray, std::size_t pixel_step, std::size_t channel_step) {
  const std::size_t pixel = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const u8* first = rgb + pixel * pixel_step;
  const u8 color[] = {first[0], first[channel_step], first[2 * channel_step]};
  ops::Luma{}(color, gray + pixel);
}

// A block a tile, a thread a sample.
__global__ void sort_tiles(const u8* gray, u8* medians) {
  using Sort = cub::BlockRadixSort<u8, tile * tile, 1>;
  __shared__ Sort::TempStorage storage;
  const std::size_t row = blockIdx.y * tile + threadIdx.x / tile;
  u8 sample[] = {gray[row * side + blockIdx.x * tile + threadIdx.x % tile]};
  Sort(storage).Sort(sample);
  if (threadIdx.x == tile * tile / 2) medians[blockIdx.y * gridDim.x + blockIdx.x] = sample[0];
}

u8* samples_of(const ImageView& view) { return reinterpret_cast<u8*>(view.address(0, 0)); }

Trial gray_then_sort(Format format) {
  const ImageView input = picture("noise", {side, side, format}, Memory::device);
  const auto luma = std::make_shared<Image>(ImageSpec{side, side, gray8}, Location{Memory::device});
  const auto medians = std::make_shared<Image>(ImageSpec{side / tile, side / tile, gray8}, Location{Memory::device});
  const auto queue = [=] {
    to_gray<<<side / 256 * side, 256>>>(samples_of(input), samples_of(*luma), input.planes()[0].pixel_stride,
                                        input.address(0, 0, 1) - input.address(0, 0));
    sort_tiles<<<dim3(side / tile, side / tile), tile * tile>>>(samples_of(*luma), samples_of(*medians));
  };
  queue();
  if (const auto difference = apps::difference(medians->to({}), Engine().run("gray | tile_median(32)", input).to({}))) {
    throw Error("pixlane and the peer disagree: " + *difference);
  }
  return on_gpu(queue);
}

Trial fused(const std::string& content, Format format, int size) {
  const ImageView input = picture(content, {side, side, format}, Memory::device);
  Plan plan = Engine({.backend = Backend::cuda}).prepare(gray() | tile_median({size}), input.spec());
  const auto medians = std::make_shared<Image>(plan.output_spec(), Location{Memory::device});
  RunOptions in_default_stream;
  in_default_stream.stream = nullptr;
  return on_gpu([=]() mutable { plan.run(input, *medians, in_default_stream); });
}

void add_all() {
  // This copy reads and writes half the input each, and so moves as many bytes.
  add("main/device/copy", [] { return device_copy(ImageSpec{side, side, rgb8}.bytes() / 2); });
  for (const Format format : {rgb8, rgb8p}) {
    const std::string prefix = "main/device/" + format.name() + "/";
    const std::string usual = prefix + "noise/32";
    add(prefix + "gray then sort", [=] { return gray_then_sort(format); });
    add(Target{usual, "main/device/copy", 1 / 0.85});
    add(Target{usual, prefix + "gray then sort", 1.0 / 15});
    for (const std::string content : contents) {
      for (const int size : tile_sizes) {
        const std::string name = prefix + content + "/" + std::to_string(size);
        add(name, [=] { return fused(content, format, size); });
        if (name != usual) add(Target{name, usual, 3});
      }
    }
  }
}

const Registration registration(add_all);

}  // namespace
}  // namespace pixlane::bench
