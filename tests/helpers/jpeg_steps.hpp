// The GPU's JPEG decoder for machines without one: the same steps, in loops where it has threads.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>

#include "api/jpeg/packet.hpp"
#include "backends/interface/gpu.hpp"
#include "support/aligned_buffer.hpp"

namespace pixlane::test {

class JpegSteps {
 public:
  /// As in `core::StreamSet`, but the pixels are in host memory. They last until the next call.
  void decode(std::span<core::JpegJob> jobs) {
    std::deque<jpeg::Frame> frames;
    std::vector<core::JpegJob*> taken;
    jpeg::Packet packet;
    for (core::JpegJob& job : jobs) {
      std::optional<jpeg::Frame> frame = jpeg::read_markers(job.content, *job.info);
      if (!frame) continue;
      packet.add(frames.emplace_back(std::move(*frame)), *job.info, job.part, job.shrink);
      taken.push_back(&job);
    }
    if (taken.empty()) return;
    std::byte* uploaded = dirty(uploaded_, packet.upload_bytes());
    const jpeg::Packet::Memory memory{uploaded, uploaded, dirty(working_, packet.working_bytes())};
    for (std::size_t i = 0; i < packet.size(); ++i) packet.fill(i, memory);
    const jpeg::Work work = packet.finish(memory);
    for (const jpeg::Scan& scan : std::span(work.scans.items, work.scans.count)) index(scan);
    for (jpeg::u32 tile = 0; tile < work.components.tiles; ++tile) transform(work.components, tile);
    for (const jpeg::Picture& picture : std::span(work.pictures.items, work.pictures.count)) write(picture);
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (work.failed[i] == 0) taken[i]->pixels = packet.pixels(i, memory, {});
    }
  }

 private:
  // It is no larger than asked for, so that a sanitizer sees its end.
  static std::byte* dirty(core::AlignedBuffer& buffer, std::size_t bytes) {
    buffer = core::AlignedBuffer();
    std::fill_n(buffer.reserve(bytes), bytes, std::byte{0xA5});
    return buffer.data();
  }

  // Going from the last chunk to the first is the worst order that a GPU could take.
  static void synchronise(const jpeg::Scan& scan, bool is_first) {
    for (jpeg::u32 chunk = (scan.span_count - 1) / jpeg::spans_a_chunk + 1; chunk-- > 0;) {
      const jpeg::u32 first = chunk * jpeg::spans_a_chunk;
      for (jpeg::u32 i = first; i < std::min(first + jpeg::spans_a_chunk, scan.span_count); ++i) {
        const jpeg::Span span(scan, i);
        const jpeg::u16 entry = i == span.first_of_interval || (is_first && i == first) ? 0 : scan.walks[i - 1].exit;
        if (!is_first && entry == scan.walks[i].entry) continue;
        const jpeg::StoredWords words{scan.words};
        jpeg::SpanWalks walks(scan, scan.tables, words, span);
        scan.walks[i] = walks.from(entry);
        scan.counts[i] = walks.blocks;
      }
    }
  }

  static void index(const jpeg::Scan& scan) {
    if (scan.span_count == 0) return;
    for (jpeg::u32 table = 0; table < scan.table_count; ++table) {
      for (int i = 0; i < jpeg::Table::size; ++i) scan.tables[table].fill(scan.codes[table], i);
    }
    for (int sweep = 0; sweep < jpeg::sweeps; ++sweep) synchronise(scan, sweep == 0);
    std::partial_sum(scan.counts, scan.counts + scan.span_count, scan.counts);
    for (jpeg::u32 i = 0; i < scan.span_count; ++i) {
      if (!index_blocks(scan, scan.tables, jpeg::StoredWords{scan.words}, i)) *scan.failed = 1;
    }
    std::partial_sum(scan.dc, scan.dc + scan.blocks, scan.dc);
  }

  static void transform(const jpeg::Tiled<jpeg::Component>& components, jpeg::u32 tile) {
    const jpeg::Component& component = components.find(tile);
    const jpeg::Scan& scan = *component.scan;
    const jpeg::u32 end = std::min((tile + 1) * jpeg::blocks_a_tile, component.blocks);
    for (jpeg::u32 block = tile * jpeg::blocks_a_tile; block < end && *scan.failed == 0; ++block) {
      std::array<jpeg::i16, jpeg::block_samples> room{};
      if (!jpeg::decode_block<1>(component, scan.tables[component.ac_table], block, room.data())) *scan.failed = 1;
    }
  }

  static void write(const jpeg::Picture& picture) {
    for (int row = 0; row < picture.height && *picture.failed == 0; ++row) {
      for (int column = 0; column < picture.width; column += jpeg::Picture::run) write_run(picture, column, row);
    }
  }

  core::AlignedBuffer uploaded_;
  core::AlignedBuffer working_;
};

}  // namespace pixlane::test
