// The kernels that decode a packet of JPEGs. They deal out the steps of api/jpeg, and do no arithmetic of their own.
#include "backends/cuda/device/runtime.hpp"
#include "backends/cuda/jpeg/steps.hpp"
#include "backends/cuda/kernels/reduce.cuh"

namespace pixlane::gpu {
namespace {

using namespace jpeg;
using kernels::warp_prefix;
using kernels::warp_size;

constexpr int table_threads = 256;
constexpr int sum_threads = 1024;
constexpr int picture_threads = 256;
// A chunk's bytes can start anywhere in a word.
constexpr u32 chunk_words = spans_a_chunk * span_bytes / 4 + 1 + words_ahead;

// By the whole block.
template <class T>
__device__ void copy_together(T* to, const T* from, u32 count) {
  static_assert(sizeof(T) % sizeof(uint4) == 0);
  for (u32 i = threadIdx.x; i < count * (sizeof(T) / sizeof(uint4)); i += blockDim.x)
    reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
}

// One block for each table of each scan.
__global__ void __launch_bounds__(table_threads) fill_tables(const Scan* scans) {
  const Scan& scan = scans[blockIdx.x];
  if (blockIdx.y >= scan.table_count) return;
  for (int i = threadIdx.x; i < Table::size; i += table_threads)
    scan.tables[blockIdx.y].fill(scan.codes[blockIdx.y], i);
}

// A chunk's words in shared memory. A gap after each span's worth puts threads that keep pace on different banks.
struct SharedWords {
  u32* words;
  u32 first;

  __device__ u32& operator()(u32 index) const { return words[index - first + (index - first) / warp_size]; }
};

// Brings a chunk and its scan's tables into shared memory.
__device__ SharedWords load_chunk(const Scan& scan, u32 chunk, Table* tables) {
  __shared__ u32 words[chunk_words + chunk_words / warp_size];
  const SharedWords shared{words, Span(scan, chunk * spans_a_chunk).begin / 32};
  const u32 end = Span(scan, min((chunk + 1) * spans_a_chunk, scan.span_count) - 1).end / 32 + words_ahead;
  const StoredWords stored{scan.words};
#pragma unroll 8
  for (u32 i = shared.first + threadIdx.x; i < end; i += spans_a_chunk) shared(i) = stored(i);
  copy_together(tables, scan.tables, scan.table_count);
  __syncthreads();
  return shared;
}

// One block for each chunk, one thread for each span. The state before a chunk is read while its owner may be changing
// it; either value will do, since the next sweep looks again and `index_blocks` checks.
__global__ void __launch_bounds__(spans_a_chunk) synchronise(Tiled<Scan> scans, bool is_first) {
  extern __shared__ Table tables[];
  __shared__ u16 exits[spans_a_chunk];
  u32 chunk = blockIdx.x;
  const Scan& scan = scans.find(chunk);
  const bool has_span = chunk * spans_a_chunk + threadIdx.x < scan.span_count;
  const u32 index = min(chunk * spans_a_chunk + threadIdx.x, scan.span_count - 1);
  const Span span(scan, index);
  const bool follows = has_span && index != span.first_of_interval;

  Walk own = is_first ? Walk{} : scan.walks[index];
  u16 entry = is_first || !follows ? own.entry : static_cast<const volatile Walk*>(scan.walks)[index - 1].exit;
  bool is_stale = has_span && (is_first || entry != own.entry);
  if (__syncthreads_or(is_stale) == 0) return;
  const SharedWords words = load_chunk(scan, chunk, tables);
  bool has_walked = false;
  SpanWalks walks(scan, tables, words, span);
  do {
    if (is_stale) own = walks.from(entry);
    has_walked = has_walked || is_stale;
    exits[threadIdx.x] = own.exit;
    __syncthreads();
    if (follows && threadIdx.x > 0) entry = exits[threadIdx.x - 1];
    is_stale = entry != own.entry;
  } while (__syncthreads_or(is_stale) != 0);
  if (!has_walked) return;
  scan.walks[index] = own;
  scan.counts[index] = walks.blocks;
}

// One block for each scan turns its counts, or its DC differences, into running sums.
__global__ void __launch_bounds__(sum_threads) add_up(const Scan* scans, bool of_dc) {
  constexpr int each = 8;
  __shared__ u32 totals[sum_threads / warp_size];
  const Scan& scan = scans[blockIdx.x];
  if (of_dc && *scan.failed != 0) return;
  u32* const terms = of_dc ? scan.dc : scan.counts;
  const u32 count = of_dc ? scan.blocks : scan.span_count;
  const u32 warp = threadIdx.x / warp_size;
  const u32 lane = threadIdx.x % warp_size;
  u32 carried = 0;
  for (u32 start = 0; start < count; start += sum_threads * each) {
    const u32 first = start + warp * warp_size * each + lane;
    u32 sums[each];
    for (int i = 0; i < each; ++i) sums[i] = first + i * warp_size < count ? terms[first + i * warp_size] : 0;
    u32 total = 0;
    for (u32& sum : sums) {
      sum = total + warp_prefix(sum);
      total = __shfl_sync(~0U, sum, warp_size - 1);
    }
    if (lane == 0) totals[warp] = total;
    __syncthreads();
    const u32 of_warps = warp_prefix(totals[lane]);
    const u32 before = carried + __shfl_sync(~0U, of_warps, warp) - total;
    carried += __shfl_sync(~0U, of_warps, warp_size - 1);
    for (int i = 0; i < each; ++i) {
      if (first + i * warp_size < count) terms[first + i * warp_size] = before + sums[i];
    }
    __syncthreads();
  }
}

// As `synchronise`.
__global__ void __launch_bounds__(spans_a_chunk) index_spans(Tiled<Scan> scans) {
  extern __shared__ Table tables[];
  u32 chunk = blockIdx.x;
  const Scan& scan = scans.find(chunk);
  const SharedWords words = load_chunk(scan, chunk, tables);
  const u32 index = chunk * spans_a_chunk + threadIdx.x;
  if (index < scan.span_count && !index_blocks(scan, tables, words, index)) *scan.failed = 1;
}

// One thread for each block of samples, which it transforms in registers. Its coefficients arrive at places that only
// the file knows, so they pass through a column of shared memory.
__global__ void __launch_bounds__(blocks_a_tile) transform_blocks(Tiled<Component> components) {
  __shared__ Table table;
  __shared__ alignas(uint4) i16 room[block_samples * blocks_a_tile];
  u32 tile = blockIdx.x;
  const Component& component = components.find(tile);
  const Scan& scan = *component.scan;
  copy_together(&table, scan.tables + component.ac_table, 1);
  for (u32 i = threadIdx.x; i < sizeof room / sizeof(uint4); i += blocks_a_tile) reinterpret_cast<uint4*>(room)[i] = {};
  __syncthreads();
  const u32 index = tile * blocks_a_tile + threadIdx.x;
  if (index >= component.blocks || *scan.failed != 0) return;
  // Two threads share a word, and these two are of different warps.
  const u32 column = threadIdx.x % warp_size * 2 + threadIdx.x / warp_size % 2 + threadIdx.x / 64 * 64;
  if (!decode_block<blocks_a_tile>(component, table, index, room + column)) *scan.failed = 1;
}

// A warp writes a patch of 32 by 4 pixels, whose samples lie close together even if the image is stored on its side.
__global__ void __launch_bounds__(picture_threads) write_pixels(Tiled<Picture> pictures) {
  constexpr int runs_across = 8;
  static_assert(picture_threads / runs_across == pixels_a_tile.y);
  u32 tile = blockIdx.x;
  const Picture picture = pictures.find(tile);
  const u32 tiles_across = (picture.width + pixels_a_tile.x - 1) / pixels_a_tile.x;
  const int left = tile % tiles_across * pixels_a_tile.x;
  const int row = tile / tiles_across * pixels_a_tile.y + threadIdx.x / runs_across;
  if (row >= picture.height || *picture.failed != 0) return;
  for (int column = left + threadIdx.x % runs_across * Picture::run;
       column < min(left + pixels_a_tile.x, picture.width); column += runs_across * Picture::run)
    write_run(picture, column, row);
}

}  // namespace

void launch_jpeg_steps(const jpeg::Work& work, cudaStream_t stream) {
  const Tiled<Scan>& scans = work.scans;
  const std::size_t table_bytes = work.most_tables * sizeof(Table);
  if (scans.tiles == 0) return;
  fill_tables<<<dim3(scans.count, work.most_tables), table_threads, 0, stream>>>(scans.items);
  for (int sweep = 0; sweep < sweeps; ++sweep)
    synchronise<<<scans.tiles, spans_a_chunk, table_bytes, stream>>>(scans, sweep == 0);
  add_up<<<scans.count, sum_threads, 0, stream>>>(scans.items, false);
  index_spans<<<scans.tiles, spans_a_chunk, table_bytes, stream>>>(scans);
  add_up<<<scans.count, sum_threads, 0, stream>>>(scans.items, true);
  transform_blocks<<<work.components.tiles, blocks_a_tile, 0, stream>>>(work.components);
  write_pixels<<<work.pictures.tiles, picture_threads, 0, stream>>>(work.pictures);
  check(cudaGetLastError(), "launching the JPEG decoder");
}

}  // namespace pixlane::gpu
