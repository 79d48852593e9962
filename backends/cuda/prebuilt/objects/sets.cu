// Connected sets, by union-find on *segments*: the runs of the mask within a word of 32 pixels. They are numbered in
// reading order, and a parent is never later than its child, so a set's root is its first segment. A block joins those
// of its tile in shared memory, and only the roots of tiles are joined in device memory.
#include "backends/cuda/prebuilt/objects/carver.hpp"
#include "backends/cuda/prebuilt/objects/running_sums.cuh"

namespace pixlane::gpu {
namespace {

using Wanted = ops::Sets::Result;

constexpr int word_bits = 32;
constexpr int slots = word_bits / 2;  // The most segments in a word.
constexpr int tile_words = 8;
constexpr int tile_rows = 32;
constexpr int threads = tile_words * tile_rows;
// In place of a parent: this plus the set's label, or plus whether it is marked.
constexpr u32 settled = 1U << 31;

struct Forest {
  ops::Sets sets;
  core::Size size;
  int pitch;  // In words.
  u32 words;
  u32* bits;
  u32* parents;     // For each slot of each word.
  u32* weights;     // The same; only those of tiles' roots are set.
  u32* tile_roots;  // For each word, a bit for each slot.
  u32* roots;       // The same for whole sets, and above those how many the earlier words of its block have.
  u32* totals;      // For each block of words.

  __device__ u32 word_at(int column, int y) const { return static_cast<u32>(y) * pitch + column; }
  __device__ u32 value_of(u32 segment) const {
    const u32 parent = parents[segment];
    return (parent >= settled ? parent : parents[parent]) - settled;
  }
};

__device__ u32 starts_of(u32 bits) { return bits & ~(bits << 1); }
__device__ u32 lowest_of(u32 bits) { return bits & (0 - bits); }
// The last segment that starts at or before the lowest of `places`.
__device__ u32 slot_at(u32 starts, u32 places) { return __popc(starts & (places ^ (places - 1))) - 1; }

// Within a tile: Rem's method, which only ever lowers a parent. `parent_of` gives the place of one.
template <class ParentOf>
__device__ void unite(u32 one, u32 other, const ParentOf& parent_of) {
  while (one != other) {
    const u32 later = max(one, other);
    other = min(one, other);
    one = atomicMin(parent_of(later), other);
    if (one == later) return;
  }
}

// A word, with those to its left, above it and above that. Two segments that touch do so where the later one starts.
struct Square {
  u32 own, left, upper, corner;
  bool diagonal;

  __device__ u32 own_contacts() const {
    // If both rows come in from the left, they have touched there.
    return starts_of(own) & (diagonal ? upper | upper << 1 : upper) & ~((left & corner) >> 31);
  }
  __device__ u32 upper_contacts() const { return starts_of(upper) & own << 1 & (diagonal ? ~0U : own); }

  // Each of these calls `join(word, slot, other word, other slot)`, where words count from 0 for `own` to 3 for
  // `corner`.
  template <class Join>
  __device__ void join_rows(u32 contacts, const Join& join) const {
    for (; contacts != 0; contacts &= contacts - 1)
      join(0, slot_at(starts_of(own), contacts), 2, slot_at(starts_of(upper), contacts));
  }
  template <class Join>
  __device__ void join_left(const Join& join) const {
    if ((own & left >> 31) != 0) join(0, 0, 1, __popc(starts_of(left)) - 1);
  }
  template <class Join>
  __device__ void join_corners(const Join& join) const {
    if (!diagonal) return;
    if ((own & ~upper & (corner & ~left) >> 31) != 0) join(0, 0, 3, __popc(starts_of(corner)) - 1);
    if ((upper & ~own & (left & ~corner) >> 31) != 0) join(1, __popc(starts_of(left)) - 1, 2, 0);
  }
};

__device__ u32 load_word(const Channel& mask, int x, int y, int count) {
  const std::byte* first = address(mask, x, y);
  u32 bits = 0;
  if (count == word_bits && mask.pixel_stride == 1 && reinterpret_cast<u64>(first) % sizeof(uint4) == 0) {
    const uint4 low = __ldg(reinterpret_cast<const uint4*>(first));
    const uint4 high = __ldg(reinterpret_cast<const uint4*>(first) + 1);
    const u32 fours[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const u32 tops = (((fours[i] & 0x7F7F7F7F) + 0x7F7F7F7F) | fours[i]) & 0x80808080;
      bits |= tops * 0x00204081 >> 28 << 4 * i;
    }
    return bits;
  }
#pragma unroll 8
  for (int i = 0; i < count; ++i) bits |= u32{read<u8>(first + i * mask.pixel_stride) != 0} << i;
  return bits;
}

// One block for each tile, and one thread for each of its words.
template <bool Weighs>
PIXLANE_KERNEL join_tiles(const Forest& forest, const Channel& mask) {
  // One place to spare after each word's keeps the lanes of a warp in different banks.
  __shared__ u32 parents[threads * (slots + 1)];
  __shared__ u32 weights[Weighs ? threads * (slots + 1) : 1];
  __shared__ u32 bits[threads];
  const auto place = [](u32 segment) { return segment + segment / slots; };
  const auto root_of = [&](u32 segment) {
    for (u32 parent; (parent = parents[place(segment)]) != segment;) segment = parent;
    return segment;
  };
  const int tiles_across = (forest.pitch - 1) / tile_words + 1;
  const int first_column = blockIdx.x % tiles_across * tile_words;
  const int top = blockIdx.x / tiles_across * tile_rows;
  const auto word_of = [&](u32 thread) {
    return forest.word_at(first_column + thread % tile_words, top + thread / tile_words);
  };
  const int thread = threadIdx.x;
  const int x = (first_column + thread % tile_words) * word_bits;
  const int y = top + thread / tile_words;
  const int count = y < forest.size.height ? min(forest.size.width - x, word_bits) : 0;

  u32 own = 0;
  if (count > 0) {
    own = load_word(mask, x, y, count);
    if (forest.sets.result == Wanted::filled) own = ~own & ~0U >> (word_bits - count);
    forest.bits[word_of(thread)] = own;
  }
  bits[thread] = own;
  __syncthreads();

  const bool has_left = thread % tile_words > 0;
  const bool has_upper = thread >= tile_words;
  const Square square{own, has_left ? bits[thread - 1] : 0, has_upper ? bits[thread - tile_words] : 0,
                      has_left && has_upper ? bits[thread - tile_words - 1] : 0, forest.sets.diagonal};
  const auto segment_of = [&](int word, u32 slot) {
    return (thread - word % 2 - word / 2 * tile_words) * slots + slot;
  };
  // A segment that starts under another can be given its parent without a search.
  const u32 first = thread * slots;
  const u32 touching = square.own_contacts();
  u32 end = first;
  for (u32 rest = starts_of(own); rest != 0; rest &= rest - 1, ++end) {
    parents[place(end)] =
        (touching & lowest_of(rest)) != 0 ? segment_of(2, slot_at(starts_of(square.upper), rest)) : end;
    if (Weighs) weights[place(end)] = 0;
  }
  __syncthreads();

  const auto join = [&](int word, u32 slot, int other_word, u32 other_slot) {
    unite(segment_of(word, slot), segment_of(other_word, other_slot),
          [&](u32 segment) { return &parents[place(segment)]; });
  };
  square.join_left(join);
  square.join_corners(join);
  square.join_rows(square.upper_contacts(), join);
  __syncthreads();

  u32 tile_roots = 0;
  for (u32 segment = first; segment < end; ++segment)
    tile_roots |= u32{parents[place(segment)] == segment} << (segment - first);
  if (count > 0) forest.tile_roots[word_of(thread)] = tile_roots;
  if constexpr (Weighs) {
    const bool is_edge_row = y == 0 || y == forest.size.height - 1;
    const u32 edges =
        is_edge_row ? ~0U : (x == 0 ? 1 : 0) | (count > 0 && x + count == forest.size.width ? 1U << (count - 1) : 0);
    const u32 counted = forest.sets.result == Wanted::large ? ~0U : edges;
    u32 segment = first;
    for (u32 rest = own; (rest & counted) != 0; ++segment) {
      const u32 later = rest & (rest + lowest_of(rest));
      if (const u32 weight = __popc((rest ^ later) & counted)) atomicAdd(&weights[place(root_of(segment))], weight);
      rest = later;
    }
    __syncthreads();
  }

  // Eight lanes take a word's slots, and so write whole sectors.
  constexpr int sector_slots = 8;
  for (u32 word = thread / sector_slots; word < threads; word += threads / sector_slots) {
    const u32 segments = __popc(starts_of(bits[word]));
    for (u32 slot = thread % sector_slots; slot / sector_slots * sector_slots < segments; slot += sector_slots) {
      const u32 segment = word * slots + slot;
      const u32 root = slot < segments ? root_of(segment) : 0;
      forest.parents[word_of(word) * slots + slot] = word_of(root / slots) * slots + root % slots;
      if (Weighs && root == segment && slot < segments)
        forest.weights[word_of(word) * slots + slot] = weights[place(segment)];
    }
  }
}

// Each step halves the way for all who follow. Any ancestor will do as a parent, so their stores cannot harm one
// another.
__device__ u32 root_from(u32* parents, u32 segment) {
  for (u32 parent = __ldcg(&parents[segment]); parent != segment;) {
    const u32 next = __ldcg(&parents[parent]);
    if (next != parent) __stcg(&parents[segment], next);
    segment = parent;
    parent = next;
  }
  return segment;
}

// Only a root is changed by an atomic, since thousands of threads may pass through one segment.
__device__ void unite_tiles(u32* parents, u32 one, u32 other) {
  while (true) {
    one = root_from(parents, one);
    other = root_from(parents, other);
    if (one == other) return;
    const u32 later = max(one, other);
    other = min(one, other);
    one = atomicCAS(&parents[later], later, other);
    if (one == later) return;
  }
}

// A tile has a thread for each word of its top row, and for each of the rest of its left column.
constexpr int seam_words = tile_words + tile_rows - 1;

PIXLANE_KERNEL join_seams(const Forest& forest) {
  const u32 index = blockIdx.x * threads + threadIdx.x;
  const u32 tile = index / seam_words;
  const int along = index % seam_words;
  const int tiles_across = (forest.pitch - 1) / tile_words + 1;
  const int column = tile % tiles_across * tile_words + (along < tile_words ? along : 0);
  const int y = tile / tiles_across * tile_rows + max(along - tile_words + 1, 0);
  if (column >= forest.pitch || y >= forest.size.height) return;
  const auto word_of = [&](int word) { return forest.word_at(column - word % 2, y - word / 2); };
  const auto bits_of = [&](int word) { return column >= word % 2 && y >= word / 2 ? forest.bits[word_of(word)] : 0; };
  const Square square{bits_of(0), bits_of(1), bits_of(2), bits_of(3), forest.sets.diagonal};
  // Starting from the parents leaves all but the tiles' roots as they are.
  u64 latest = 0;
  const auto join = [&](int word, u32 slot, int other_word, u32 other_slot) {
    const u32 one = __ldcg(&forest.parents[word_of(word) * slots + slot]);
    const u32 other = __ldcg(&forest.parents[word_of(other_word) * slots + other_slot]);
    // Two large sets touch all along a seam, and once is enough.
    const u64 pair = u64{one} << 32 | other;
    const bool is_first = __ffs(__match_any_sync(__activemask(), pair)) - 1 == threadIdx.x % kernels::warp_size;
    if (is_first && pair != latest) unite_tiles(forest.parents, one, other);
    latest = pair;
  };
  if (column % tile_words == 0) square.join_left(join);
  square.join_corners(join);
  if (y % tile_rows == 0) square.join_rows(square.own_contacts() | square.upper_contacts(), join);
}

// One thread for each word. It gives each tile's root its set's root as a parent, and counts those.
PIXLANE_KERNEL find_roots(const Forest& forest) {
  const u32 word = blockIdx.x * threads + threadIdx.x;
  u32 roots = 0;
  for (u32 rest = word < forest.words ? forest.tile_roots[word] : 0; rest != 0; rest &= rest - 1) {
    const u32 segment = word * slots + __ffs(rest) - 1;
    u32 root = __ldcg(&forest.parents[segment]);
    if (root == segment) {
      roots |= lowest_of(rest);
      continue;
    }
    // Others may be on the same way, and gain from each step.
    for (u32 next; (next = __ldcg(&forest.parents[root])) != root; root = next) __stcg(&forest.parents[segment], next);
    if (forest.sets.result == Wanted::labels) continue;
    const u32 weight = forest.weights[segment];
    if (weight > 0 && __ldcg(&forest.weights[root]) < forest.sets.least_weight)
      atomicAdd(&forest.weights[root], weight);
  }
  if (forest.sets.result != Wanted::labels) return;
  u32 total = 0;
  const u32 before = sum_before<threads>(__popc(roots), total);
  if (word < forest.words) forest.roots[word] = before << slots | roots;
  if (threadIdx.x == 0) forest.totals[blockIdx.x] = total;
}

PIXLANE_KERNEL settle(const Forest& forest) {
  const u32 word = blockIdx.x * threads + threadIdx.x;
  for (u32 rest = word < forest.words ? forest.tile_roots[word] : 0; rest != 0; rest &= rest - 1) {
    u32& parent = forest.parents[word * slots + __ffs(rest) - 1];
    const u32 root = parent;
    if (forest.sets.result == Wanted::labels) {
      const u32 roots = forest.roots[root / slots];
      parent = settled + forest.totals[root / slots / threads] + (roots >> slots) +
               __popc(roots & ((2U << root % slots) - 1));
    } else {
      parent = settled + forest.sets.marks(forest.weights[root]);
    }
  }
}

// A thread has this many pixels of each of this many rows.
constexpr int painted = 4;

PIXLANE_KERNEL paint_labels(const Forest& forest, const Channel& output, const Rect& rect) {
  const int first = rect.x / painted;
  each_pixel_of({first, 0, (rect.right() - 1) / painted + 1 - first, (rect.height - 1) / painted + 1},
                [&](int quad, int group) {
                  const int x = quad * painted;
                  const int top = rect.y + group * painted;
                  const int shift = x % word_bits;
                  // Four pixels hold at most two segments. All the loads of each kind are on their way at once.
                  u32 pixels[painted];
                  u32 values[painted][2];
#pragma unroll
                  for (int r = 0; r < painted; ++r) {
                    const u32 word = forest.word_at(x / word_bits, min(top + r, rect.bottom() - 1));
                    const u32 bits = forest.bits[word];
                    pixels[r] = bits >> shift & 0xF;
                    const u32 segment = word * slots + slot_at(starts_of(bits), pixels[r] << shift);
                    values[r][0] = pixels[r] != 0 ? forest.parents[segment] : settled;
                    values[r][1] = __popc(starts_of(pixels[r])) > 1 ? forest.parents[segment + 1] : settled;
                  }
#pragma unroll
                  for (int i = 0; i < 2 * painted; ++i) {
                    u32& value = values[i / 2][i % 2];
                    value = (value >= settled ? value : forest.parents[value]) - settled;
                  }
#pragma unroll
                  for (int r = 0; r < painted; ++r) {
                    if (top + r >= rect.bottom()) break;
                    const u32 second = pixels[r] & (pixels[r] + lowest_of(pixels[r]));
                    u32 labels[painted];
#pragma unroll
                    for (int i = 0; i < painted; ++i)
                      labels[i] = (pixels[r] >> i & 1) == 0 ? 0 : (second >> i & 1) == 0 ? values[r][0] : values[r][1];
                    std::byte* to = address(output, x, top + r);
                    if (x >= rect.x && x + painted <= rect.right() && output.pixel_stride == sizeof(u32) &&
                        reinterpret_cast<u64>(to) % sizeof(uint4) == 0) {
                      *reinterpret_cast<uint4*>(to) = {labels[0], labels[1], labels[2], labels[3]};
                      continue;
                    }
#pragma unroll
                    for (int i = 0; i < painted; ++i) {
                      if (x + i >= rect.x && x + i < rect.right()) write(to + i * output.pixel_stride, labels[i]);
                    }
                  }
                });
}

// A thread has half a word.
constexpr int masked = sizeof(uint4);

PIXLANE_KERNEL paint_mask(const Forest& forest, const Channel& output, const Rect& rect) {
  const int first = rect.x / masked;
  each_pixel_of({first, rect.y, (rect.right() - 1) / masked + 1 - first, rect.height}, [&](int half, int y) {
    const int x = half * masked;
    const u32 word = forest.word_at(x / word_bits, y);
    const u32 bits = forest.bits[word];
    const u32 own = bits >> x % word_bits & 0xFFFF;
    u32 segment = word * slots + slot_at(starts_of(bits), own << x % word_bits);
    u32 marked = 0;
    for (u32 rest = starts_of(own); rest != 0; rest &= rest - 1) marked |= lowest_of(rest) * forest.value_of(segment++);
    // A carry runs through each segment whose start is marked.
    marked = ((own + marked) ^ own) & own;
    if (forest.sets.result == Wanted::filled) marked = ~marked;
    std::byte* to = address(output, x, y);
    if (x >= rect.x && x + masked <= rect.right() && output.pixel_stride == 1 &&
        reinterpret_cast<u64>(to) % masked == 0) {
      const auto bytes = [&](int i) { return ((marked >> 4 * i & 0xF) * 0x00204081 & 0x01010101) * 0xFF; };
      *reinterpret_cast<uint4*>(to) = {bytes(0), bytes(1), bytes(2), bytes(3)};
      return;
    }
    for (int i = max(rect.x - x, 0); i < min(rect.right() - x, masked); ++i)
      write<u8>(to + i * output.pixel_stride, (marked >> i & 1) * 0xFF);
  });
}

class SetsKernel final : public Kernel {
 public:
  SetsKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    Carver carver(nullptr);
    forest_of(piece, carver);
    return carver.used();
  }

  void launch(const Launch& launch) const override {
    Carver carver(launch.scratch);
    const Forest forest = forest_of(launch, carver);
    Launcher& launcher = launch.launcher;
    const Channel mask = places_.source[0].loaded(launch);
    const Channel output = places_.outputs[0].stored(launch);
    const bool labels = forest.sets.result == Wanted::labels;
    const u32 tiles = core::divide_up(forest.pitch, tile_words) * core::divide_up(forest.size.height, tile_rows);
    const u32 blocks = core::divide_up<u32>(forest.words, threads);

    labels ? launch_on<threads, join_tiles<false>>(launcher, dim3(tiles), forest, mask)
           : launch_on<threads, join_tiles<true>>(launcher, dim3(tiles), forest, mask);
    if (tiles > 1)
      launch_on<threads, join_seams>(launcher, dim3(core::divide_up<u32>(tiles * seam_words, threads)), forest);
    launch_on<threads, find_roots>(launcher, dim3(blocks), forest);
    if (labels) launch_on<summing_threads, sum_blocks>(launcher, dim3(1), forest.totals, blocks);
    launch_on<threads, settle>(launcher, dim3(blocks), forest);

    const Rect& rect = launch.rect;
    constexpr int painters = 128;
    const auto columns = [&](int each) { return core::divide_up(rect.right(), each) - rect.x / each; };
    labels ? launch_on<painters, paint_labels>(
                 launcher, grid_for(columns(painted), core::divide_up(rect.height, painted), painters), forest, output,
                 rect)
           : launch_on<painters, paint_mask>(launcher, grid_for(columns(masked), rect.height, painters), forest, output,
                                             rect);
    places_.copy_repeats(launch);
  }

 private:
  static Forest forest_of(const Piece& piece, Carver& carver) {
    const ops::Sets& sets = *piece.group.nodes[0].as<ops::Sets>();
    const int pitch = core::divide_up(piece.group.size.width, word_bits);
    const std::size_t words = static_cast<std::size_t>(pitch) * piece.group.size.height;
    return {sets,
            piece.group.size,
            pitch,
            static_cast<u32>(words),
            carver.take<u32>(words),
            carver.take<u32>(words * slots),
            carver.take<u32>(sets.result == Wanted::labels ? 0 : words * slots),
            carver.take<u32>(words),
            carver.take<u32>(words),
            carver.take<u32>(core::divide_up<std::size_t>(words, threads) + 1)};
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_sets_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<SetsKernel>(program, group);
}

}  // namespace pixlane::gpu
