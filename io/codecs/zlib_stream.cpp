// One zlib stream of any length. libdeflate takes only whole buffers, so the input is cut into pieces whose streams are
// then joined.
#include "io/codecs/zlib_stream.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "io/parallel.hpp"
#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

// A piece cannot refer to the one before. At this size, that concerns a thirtieth of it.
constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t sample_bytes = std::size_t{32} << 10;
constexpr int samples = 3;

// A second for each thread evens their loads out.
std::size_t pieces_in_a_round(int threads) { return threads > 1 ? 2 * threads : 1; }

struct LastBlock {
  std::size_t first_bit = 0;
  std::size_t end_bit = 0;
};

// Only inflating tells where blocks start.
LastBlock find_last_block(std::span<std::uint8_t> stream) {
  constexpr int unused_bits = 63;
  constexpr int in_last_block = 64;
  constexpr int at_block_end = 128;
  z_stream state{};
  if (inflateInit2(&state, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&state, inflateEnd);
  state.next_in = stream.data();
  state.avail_in = stream.size();
  std::vector<std::uint8_t> discarded(128 << 10);
  for (LastBlock block;;) {
    state.next_out = discarded.data();
    state.avail_out = discarded.size();
    if (inflate(&state, Z_BLOCK) != Z_OK) throw FileError("zlib cannot read what libdeflate has written");
    if ((state.data_type & at_block_end) == 0) continue;
    block.end_bit = 8 * state.total_in - (state.data_type & unused_bits);
    if ((state.data_type & in_last_block) != 0) return block;
    block.first_bit = block.end_bit;
  }
}

// Lets another stream follow: the last block loses the bit that says so, and an empty stored one fills its last byte.
void leave_open(std::vector<std::uint8_t>& stream) {
  constexpr std::size_t header_bits = 3;
  const LastBlock last = find_last_block(stream);
  stream[last.first_bit / 8] &= ~(1U << last.first_bit % 8);
  stream.resize(core::divide_up(last.end_bit, 8));
  if (last.end_bit % 8 != 0) stream.back() &= (1U << last.end_bit % 8) - 1;
  stream.resize(core::divide_up(last.end_bit + header_bits, 8));
  stream.insert(stream.end(), {0, 0, 0xFF, 0xFF});
}

// With no matches but runs of one byte.
void deflate_runs(std::span<const std::uint8_t> piece, bool is_last, std::vector<std::uint8_t>& out) {
  constexpr int usual_memory_level = 8;
  constexpr std::size_t flush_bytes = 16;
  z_stream state{};
  if (deflateInit2(&state, 1, Z_DEFLATED, -MAX_WBITS, usual_memory_level, Z_RLE) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&state, deflateEnd);
  out.resize(deflateBound(&state, piece.size()) + flush_bytes);
  state.next_in = const_cast<std::uint8_t*>(piece.data());
  state.avail_in = piece.size();
  state.next_out = out.data();
  state.avail_out = out.size();
  deflate(&state, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  out.resize(state.total_out);
}

void deflate_matches(libdeflate_compressor* compressor, std::span<const std::uint8_t> piece,
                     std::vector<std::uint8_t>& out) {
  out.resize(libdeflate_deflate_compress_bound(compressor, piece.size()));
  out.resize(libdeflate_deflate_compress(compressor, piece.data(), piece.size(), out.data(), out.size()));
}

// In the noise of a filtered photograph, short matches cost more than they save: up to 8% of the file. Runs alone are
// then smaller, and twice as fast. This counts the samples for which they are.
int samples_for_runs(libdeflate_compressor* compressor, std::span<const std::uint8_t> piece,
                     std::vector<std::uint8_t>& room) {
  const std::size_t share = piece.size() / samples;
  const std::size_t length = std::min(sample_bytes, share);
  int count = 0;
  for (int i = 0; i < samples; ++i) {
    const std::span<const std::uint8_t> sample = piece.subspan(i * share + (share - length) / 2, length);
    deflate_matches(compressor, sample, room);
    const std::size_t with_matches = room.size();
    deflate_runs(sample, true, room);
    count += room.size() < with_matches ? 1 : 0;
  }
  return count;
}

}  // namespace

ZlibStream::ZlibStream(int level, int threads, Put put)
    : level_(level), threads_(thread_count(threads)), put_(std::move(put)) {
  while (std::ssize(compressors_) < threads_) compressors_.emplace_back(nullptr, libdeflate_free_compressor);
}

// The input can come to two rounds before it is taken. Each thread also has a compressor, and a second result.
std::uint64_t ZlibStream::memory_needed(int threads) {
  return (3 * pieces_in_a_round(thread_count(threads)) + 3 * thread_count(threads) / 2) * piece_bytes;
}

std::size_t ZlibStream::round_bytes() const { return piece_bytes * pieces_in_a_round(threads_); }

std::uint8_t* ZlibStream::room_for(std::size_t bytes) {
  input_.resize(input_.size() + bytes);
  return &input_[input_.size() - bytes];
}

void ZlibStream::deflate(bool is_last) {
  if (!is_last && input_.size() < round_bytes()) return;
  // Until the end, no piece is the last, so whole ones all stay open.
  std::size_t pieces = is_last ? core::divide_up(input_.size(), piece_bytes) : input_.size() / piece_bytes;
  if (!is_last) pieces -= pieces % threads_;
  const std::size_t taken = std::min(pieces * piece_bytes, input_.size());
  if (outputs_.size() < pieces) outputs_.resize(pieces);
  in_parallel(threads_, pieces, [&](std::size_t i, int slot) {
    const std::span<const std::uint8_t> rest = std::span(input_).subspan(i * piece_bytes);
    deflate_piece(rest.first(std::min(piece_bytes, rest.size())), is_last && i + 1 == pieces, slot, outputs_[i]);
  });
  checksum_ = libdeflate_adler32(checksum_, input_.data(), taken);
  input_.erase(input_.begin(), input_.begin() + static_cast<std::ptrdiff_t>(taken));
  if (!std::exchange(has_begun_, true)) outputs_[0].insert(outputs_[0].begin(), {0x78, 0x9C});
  for (int shift = 24; is_last && shift >= 0; shift -= 8) outputs_[pieces - 1].push_back(checksum_ >> shift);
  for (std::size_t i = 0; i < pieces; ++i) put_(outputs_[i]);
}

void ZlibStream::deflate_piece(std::span<const std::uint8_t> piece, bool is_last, int slot,
                               std::vector<std::uint8_t>& out) {
  Compressor& compressor = compressors_[slot];
  if (!compressor) compressor.reset(libdeflate_alloc_compressor(level_));
  if (!compressor) throw std::bad_alloc();
  const int for_runs = level_ > 1 ? samples_for_runs(compressor.get(), piece, out) : 0;
  if (for_runs > 0) deflate_runs(piece, is_last, out);
  if (for_runs == samples) return;
  std::vector<std::uint8_t> matched;
  deflate_matches(compressor.get(), piece, matched);
  if (for_runs > 0 && out.size() < matched.size()) return;
  out = std::move(matched);
  if (!is_last) leave_open(out);
}

}  // namespace pixlane::codecs
