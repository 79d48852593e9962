// Chooses among the prebuilt tile reductions, and has the fastest of them: ranks of u8 tiles of 32, with wide loads, of
// one channel or of the luma of three. The luma image is never written.
#include "api/planner/footprints.hpp"
#include "backends/cuda/prebuilt/tiles.cuh"

namespace pixlane::gpu {
namespace {

using kernels::warp_size;
using ops::Statistic;

constexpr int threads = 256;
constexpr int warps = threads / warp_size;
constexpr int register_tile = 32;

// How the samples lie in memory: one plane, three planes, or pixels of three or four bytes.
enum class Packing { plane, planes, three, four };

// The luma weights, each in 16 bits, in the order of a pixel's first three bytes. They are doubled, which puts the
// result in the sum's third byte, where a byte permutation can pick it up without a shift.
struct Weights {
  u32 first_two;
  u32 third;

  __device__ u32 sum(u32 pixel) const {
    return __dp2a_hi(third, pixel, __dp2a_lo(first_two, pixel, 2U * ops::Luma::half));
  }
  __device__ u32 luma(u32 a, u32 b, u32 c, u32 d) const {
    return __byte_perm(__byte_perm(sum(a), sum(b), 0x0062), __byte_perm(sum(c), sum(d), 0x0062), 0x5410);
  }
};

// Sixteen samples of a row, four to a word.
template <Packing P>
__device__ void load_sixteen(const TileWork& work, Weights weights, int x, int y, u32* samples) {
  constexpr int vectors = P == Packing::plane ? 1 : (P == Packing::four ? 4 : 3);
  u32 in[4 * vectors];
  for (int i = 0; i < vectors; ++i) {
    const int plane = P == Packing::planes ? i : 0;
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(address(work.inputs[plane], x, y)) + (i - plane));
    in[4 * i] = vector.x, in[4 * i + 1] = vector.y, in[4 * i + 2] = vector.z, in[4 * i + 3] = vector.w;
  }
  for (int i = 0; i < 4; ++i) {
    if constexpr (P == Packing::plane) {
      samples[i] = in[i];
    } else if constexpr (P == Packing::four) {
      samples[i] = weights.luma(in[4 * i], in[4 * i + 1], in[4 * i + 2], in[4 * i + 3]);
    } else if constexpr (P == Packing::three) {
      const u32* words = in + 3 * i;
      samples[i] = weights.luma(words[0], __byte_perm(words[0], words[1], 0x0543),
                                __byte_perm(words[1], words[2], 0x0432), words[2] >> 8);
    } else {
      const u32 left = __byte_perm(in[i], in[4 + i], 0x5140);  // Red and green of two pixels.
      const u32 right = __byte_perm(in[i], in[4 + i], 0x7362);
      const u32 blue = in[8 + i];
      samples[i] = weights.luma(__byte_perm(left, blue, 0x0410), __byte_perm(left, blue, 0x0532),
                                __byte_perm(right, blue, 0x0610), __byte_perm(right, blue, 0x0732));
    }
  }
}

// One warp a tile; a lane holds half of each of two rows in registers, so there is no barrier. The answer is found
// bit by bit from the top, by counting the zeros among the samples that match it so far. Tiles are of full width.
template <Packing P>
PIXLANE_KERNEL tile_in_registers(const TileWork& work, Weights weights) {
  const int lane = threadIdx.x % warp_size;
  const int column = work.tiles.x + blockIdx.x * warps + threadIdx.x / warp_size;
  for (int row = work.tiles.y + blockIdx.y; row < work.tiles.bottom() && column < work.tiles.right();
       row += gridDim.y) {
    const int height = min(register_tile, work.bottom - row * register_tile);
    u32 samples[8];
    u32 matching = 0;  // Bit 8 * b + i stands for byte b of word i.
    for (int half = 0; half < 2; ++half) {
      const int y = 16 * half + lane / 2;
      load_sixteen<P>(work, weights, column * register_tile + lane % 2 * 16, row * register_tile + min(y, height - 1),
                      samples + 4 * half);
      matching |= y < height ? 0x0F0F0F0FU << 4 * half : 0;
    }
    auto rank = static_cast<u32>(work.tile.rank(register_tile * height));
    u32 found = 0;
#pragma unroll
    for (int bit = 7; bit >= 0; --bit) {
      const u32 ones = kernels::bit_of_each_byte(samples, bit);
      const u32 zeros = kernels::warp_sum(__popc(matching & ~ones));
      const bool set = rank >= zeros;
      matching &= set ? ones : ~ones;
      rank -= set ? zeros : 0;
      found |= set ? 1U << bit : 0;
    }
    if (lane == 0) *address(work.outputs[0], column, row) = static_cast<std::byte>(found);
  }
}

bool suits_wide_loads(const Lines& channel, int pixel_stride) {
  return channel.pixel_stride == pixel_stride && (reinterpret_cast<u64>(channel.origin) | channel.row_stride) % 16 == 0;
}

u32 filler_for(Statistic statistic, SampleType type) {
  const bool greatest = statistic == Statistic::rank || statistic == Statistic::minimum;
  if (type == SampleType::u8) return greatest ? 0xFF : 0;
  if (type == SampleType::u16) return greatest ? 0xFFFF : 0;
  if (type == SampleType::i16) return greatest ? 0x7FFF : 0x8000;
  return greatest ? ~ops::sign_bit : (statistic == Statistic::mean ? 0 : ops::sign_bit | ops::infinity_bits);
}

class TileKernel final : public Kernel {
 public:
  TileKernel(const core::Program& program, const core::Group& group)
      : outputs_(ChannelPlace::of_stores(group)), luma_(group.nodes.size() == 2) {
    const core::Node& node = group.nodes[0];
    for (const core::PlaneId plane : luma_ ? node.inputs : std::vector<core::PlaneId>{})
      inputs_.push_back(ChannelPlace::of_input(program, group, plane));
    for (std::size_t c = 0; c < outputs_.size() && !luma_; ++c) {
      const auto index = std::ranges::find(node.outputs, outputs_[c].plane) - node.outputs.begin();
      inputs_.push_back(ChannelPlace::of_input(program, group, node.inputs[index]));
    }
  }

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return piece.group.tile()->size > largest_small_tile ? large_tiles_scratch(work_for(piece)) : 0;
  }

  void launch(const Launch& launch) const override {
    TileWork work = work_for(launch);
    for (std::size_t c = 0; c < inputs_.size(); ++c) work.inputs[c] = Lines(inputs_[c].loaded(launch));
    for (std::size_t c = 0; c < outputs_.size(); ++c) work.outputs[c] = Lines(outputs_[c].stored(launch));
    if (work.tile.size > largest_small_tile) return reduce_large_tiles(work, launch.scratch, launch.launcher);
    const int done = work.channels == 1 ? launch_in_registers(work, luma_, launch) : 0;
    work.tiles = {work.tiles.x + done, work.tiles.y, work.tiles.width - done, work.tiles.height};
    if (!work.tiles.empty()) reduce_small_tiles(work, luma_, launch.launcher);
  }

 private:
  [[nodiscard]] TileWork work_for(const Piece& piece) const {
    const ops::Tile& tile = *piece.group.tile();
    const Rect pixels = core::pixels_of_tiles(piece.rect, tile.size, piece.group.size);
    return {{},
            {},
            static_cast<int>(outputs_.size()),
            piece.rect,
            pixels.right(),
            pixels.bottom(),
            tile,
            outputs_[0].type,
            filler_for(tile.statistic, outputs_[0].type)};
  }

  template <Packing P>
  static void start_in_registers(const TileWork& work, Weights weights, const Launch& launch) {
    launch_on<threads, tile_in_registers<P>>(launch.launcher, grid_for(work.tiles.width, work.tiles.height, warps),
                                             work, weights);
  }

  // Returns how many columns of tiles it took, from the left.
  static int launch_in_registers(TileWork work, bool luma, const Launch& launch) {
    work.tiles.width = std::min(work.tiles.right(), work.right / register_tile) - work.tiles.x;
    if (!has_register_kernel(work.tile, work.type) || work.tiles.empty()) return 0;
    auto& [red, green, blue, unused] = work.inputs;
    const bool one_image = red.row_stride == green.row_stride && green.row_stride == blue.row_stride &&
                           red.pixel_stride == green.pixel_stride && green.pixel_stride == blue.pixel_stride;
    const bool blue_first = luma && one_image && green.origin == blue.origin + 1 && red.origin == blue.origin + 2;
    if (blue_first) std::swap(red, blue);
    const bool packed = luma && one_image && green.origin == red.origin + 1 && blue.origin == red.origin + 2;
    void (*start)(const TileWork&, Weights, const Launch&) = nullptr;
    if (!luma && suits_wide_loads(red, 1)) start = start_in_registers<Packing::plane>;
    if (luma && suits_wide_loads(red, 1) && suits_wide_loads(green, 1) && suits_wide_loads(blue, 1))
      start = start_in_registers<Packing::planes>;
    if (packed && suits_wide_loads(red, 3)) start = start_in_registers<Packing::three>;
    if (packed && suits_wide_loads(red, 4)) start = start_in_registers<Packing::four>;
    if (start == nullptr) return 0;
    const u32 first = blue_first ? ops::Luma::blue : ops::Luma::red;
    const u32 third = blue_first ? ops::Luma::red : ops::Luma::blue;
    start(work, {2 * first | 2U * ops::Luma::green << 16, 2 * third}, launch);
    return work.tiles.width;
  }

  std::vector<ChannelPlace> inputs_;
  std::vector<ChannelPlace> outputs_;
  bool luma_;
};

}  // namespace

bool has_register_kernel(const ops::Tile& tile, SampleType type) {
  return tile.size == register_tile && tile.statistic == Statistic::rank && type == SampleType::u8;
}

std::unique_ptr<Kernel> make_tile_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<TileKernel>(program, group);
}

}  // namespace pixlane::gpu
