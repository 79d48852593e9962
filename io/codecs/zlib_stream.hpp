// One zlib stream of any length, deflated on several threads. It suits the filtered rows of an image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

struct libdeflate_compressor;  // NOLINT(readability-identifier-naming): libdeflate's.

namespace pixlane::codecs {

/// Its bytes depend neither on the threads nor on how the input was handed in.
class ZlibStream {
 public:
  using Put = std::function<void(std::span<const std::uint8_t> bytes)>;

  /// `level` is from 0 to 9. `put` gets the stream, in parts of up to about a megabyte.
  ZlibStream(int level, int threads, Put put);

  static std::uint64_t memory_needed(int threads);
  /// So much input keeps all threads busy.
  [[nodiscard]] std::size_t round_bytes() const;
  /// Where the next input goes. It lasts until the next call.
  std::uint8_t* room_for(std::size_t bytes);
  /// Deflates the input once there is enough of it.
  void deflate(bool is_last);

 private:
  using Compressor = std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>;

  void deflate_piece(std::span<const std::uint8_t> piece, bool is_last, int slot, std::vector<std::uint8_t>& out);

  int level_;
  int threads_;
  Put put_;
  std::vector<Compressor> compressors_;  // For each thread.
  std::vector<std::uint8_t> input_;
  std::vector<std::vector<std::uint8_t>> outputs_;
  std::uint32_t checksum_ = 1;
  bool has_begun_ = false;
};

}  // namespace pixlane::codecs
