// Reading JPEG, through libjpeg-turbo.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "io/codecs/colors.hpp"
#include "io/codecs/exif.hpp"
#include "io/codecs/jpeg_session.hpp"
#include "io/orientation.hpp"

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view signature = "\xFF\xD8";

// Gives libjpeg the bytes of a source.
struct Feed : jpeg_source_mgr {
  explicit Feed(Source& from) : jpeg_source_mgr{}, source(from) {
    init_source = term_source = [](j_decompress_ptr) {};
    resync_to_restart = jpeg_resync_to_restart;
    fill_input_buffer = [](j_decompress_ptr jpeg) -> boolean {
      auto& feed = *static_cast<Feed*>(jpeg->src);
      if (is_stopped()) ERREXIT(jpeg, JERR_INPUT_EOF);
      const std::string_view bytes = feed.source.view_some(feed.room.get(), feed.block_bytes);
      feed.next_input_byte = reinterpret_cast<const JOCTET*>(bytes.data());
      feed.bytes_in_buffer = bytes.size();
      if (feed.bytes_in_buffer > 0) return TRUE;
      // An end marker stands in for the missing one, and the Huffman decoder then complains if it lacks any bits.
      // Arithmetic coding may leave out its last bytes, so there a cut would go unseen.
      if (std::exchange(feed.ran_out, true) || jpeg->arith_code != FALSE) ERREXIT(jpeg, JERR_INPUT_EOF);
      static constexpr std::array<JOCTET, 2> end_marker{0xFF, JPEG_EOI};
      feed.next_input_byte = end_marker.data();
      feed.bytes_in_buffer = end_marker.size();
      return TRUE;
    };
    skip_input_data = [](j_decompress_ptr jpeg, long count) {
      static_cast<Feed*>(jpeg->src)->skip(std::max(count, 0L));
    };
  }

  // Leaves the source `count` bytes past what libjpeg has used.
  void skip(std::uint64_t count) {
    source.seek(source.position() - bytes_in_buffer + count);
    bytes_in_buffer = 0;
  }

  // The fast Huffman decoder stands down for the last few kilobytes of each block, so a scan's are large. It also
  // overlooks some damage, so they are the same for a file and for its bytes.
  static constexpr std::size_t header_block_bytes = 4 << 10;
  static constexpr std::size_t scan_block_bytes = 256 << 10;

  // From what libjpeg has used on.
  void use_blocks_of(std::size_t bytes) {
    skip(0);
    block_bytes = std::min<std::uint64_t>(bytes, source.size());
    if (!source.is_in_memory()) room = std::make_unique_for_overwrite<char[]>(block_bytes);
  }

  Source& source;
  bool ran_out = false;
  std::size_t block_bytes = 0;
  std::unique_ptr<char[]> room;
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(const Opened& file) : Decoder(file), feed_(source_) {}

  Header select(int /*page*/) override {
    feed_.bytes_in_buffer = 0;
    feed_.ran_out = false;
    source_.seek(0);
    feed_.use_blocks_of(Feed::header_block_bytes);
    session_ = std::make_unique<JpegSession<jpeg_decompress_struct>>(&source_, &feed_.ran_out);
    jpeg_decompress_struct& jpeg = session_->state;
    JOCTET* profile = nullptr;
    unsigned profile_bytes = 0;
    bool buffers_coefficients = false;
    session_->guarded([&] {
      jpeg_create_decompress(&jpeg);
      jpeg.src = &feed_;
      jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
      jpeg_save_markers(&jpeg, JPEG_APP0 + 2, 0xFFFF);
      jpeg_read_header(&jpeg, TRUE);
      buffers_coefficients = jpeg_has_multiple_scans(&jpeg) != FALSE;
      jpeg_read_icc_profile(&jpeg, &profile, &profile_bytes);
    });
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(profile, std::free);
    if (feed_.ran_out) source_.fail_short();
    if (jpeg.out_color_space == JCS_UNKNOWN)
      fail_unsupported(fmt::format("a JPEG with {} channels", jpeg.num_components));

    Header header;
    header.spec = checked_spec(jpeg.image_width, jpeg.image_height, jpeg.num_components == 1 ? gray8 : rgb8);
    header.metadata.icc_profile = bytes_from(profile, profile_bytes);
    if (jpeg.out_color_space == JCS_CMYK) ink_profile_ = take_ink_profile(header.metadata, options_.to_srgb, notify_);
    read_markers(header);
    std::uint64_t blocks = 0;
    for (const jpeg_component_info& component : std::span(jpeg.comp_info, jpeg.num_components))
      blocks += std::uint64_t{component.width_in_blocks} * component.height_in_blocks;
    // Huffman coding spends at least a bit on each block.
    if (jpeg.arith_code == FALSE && blocks / 8 > source_.size()) fail_truncated();
    header.working_bytes = buffers_coefficients ? blocks * sizeof(JBLOCK) : 0;
    header.coding = suits_gpu() ? Coding::sequential_jpeg : Coding::jpeg;
    header.lists_others = has_index_;
    header.access = Access::rows_in_order;
    return header;
  }

  // Only decoding tells whether a file that does not end in its end marker is cut off. Starting reads every scan of a
  // file that has several, unless it is told that the caller will.
  void probe() override {
    jpeg_decompress_struct& jpeg = session_->state;
    const std::uint64_t position = source_.position();
    source_.seek(source_.size() - 2);
    const bool ends_well = source_.take(2) == "\xFF\xD9";
    source_.seek(position);
    if (ends_well) jpeg.buffered_image = jpeg_has_multiple_scans(&jpeg);
    start();
    if (ends_well) return;
    const Image row({static_cast<int>(jpeg.output_width), 1, rgb8});
    while (jpeg.output_scanline < jpeg.output_height) read_rows(row);
    finish();
  }

  void decode(const Rect& rect, const ImageView& to) override {
    if (rect.y == 0) start();
    read_rows(to);
    if (session_->state.output_scanline == session_->state.output_height) finish();
  }

  void shrink_by(int factor) override {
    session_->state.scale_num = 1;
    session_->state.scale_denom = factor;
  }

  // Rows outside the part are still taken from the code, so that damage shows whatever is asked for.
  void decode_part(const Part& part, const ImageView& to) override {
    jpeg_decompress_struct& jpeg = session_->state;
    shrink_by(part.shrink);
    start();
    const ImageSpec stored{static_cast<int>(jpeg.output_width), static_cast<int>(jpeg.output_height), to.format()};
    const Rect rect = stored_part(part.rect, upright({stored, {}, part.orientation}).spec, part.orientation);
    const int left = keep_columns(rect);
    // Cameras store portraits on their sides. A band is turned while it is still in the cache.
    const int band_rows = std::min(part.orientation == 1 ? 8 : 64, rect.height);
    const Image band({static_cast<int>(jpeg.output_width), band_rows, to.format()});
    skip_to(rect.y, band);
    for (int top = 0; top < rect.height; top += band_rows) {
      const int count = std::min(band_rows, rect.height - top);
      const ImageView place = part_from_rows(to, part.orientation, top, count);
      const bool is_direct = part.orientation == 1 && band.width() == rect.width;
      read_rows(is_direct ? place : band.view().region({0, 0, band.width(), count}));
      if (!is_direct) copy_upright(band.view().region({rect.x - left, 0, rect.width, count}), part.orientation, place);
    }
    skip_to(stored.height, band);
    finish();
  }

 private:
  // Frames of Motion JPEG can leave out the usual Huffman tables, which only libjpeg knows.
  [[nodiscard]] bool suits_gpu() const {
    const jpeg_decompress_struct& jpeg = session_->state;
    return jpeg.progressive_mode == FALSE && jpeg.arith_code == FALSE && jpeg.out_color_space != JCS_CMYK &&
           session_->warning[0] == '\0' &&
           jpeg.ac_huff_tbl_ptrs[jpeg.cur_comp_info[0]->ac_tbl_no % NUM_HUFF_TBLS] != nullptr;
  }

  // Where scans are missing, libjpeg guesses each block from those round it. At rare samplings, its skipping gives
  // wrong rows or never ends.
  [[nodiscard]] bool can_leave_out_pixels() const {
    const jpeg_decompress_struct& jpeg = session_->state;
    const std::span components(jpeg.comp_info, jpeg.num_components);
    const auto sampling = [](const jpeg_component_info& own) {
      return std::pair(own.h_samp_factor, own.v_samp_factor);
    };
    return std::max(jpeg.max_h_samp_factor, jpeg.max_v_samp_factor) <= 2 &&
           sampling(components[0]) == std::pair(jpeg.max_h_samp_factor, jpeg.max_v_samp_factor) &&
           std::ranges::count(components.subspan(1), sampling(components.back()), sampling) ==
               jpeg.num_components - 1 &&
           has_all_scans();
  }

  // Narrows the rows that follow, and returns their first column. Interpolated chroma is wrong at a cut, so that keeps
  // its distance.
  int keep_columns(const Rect& rect) {
    constexpr int margin = 8;
    jpeg_decompress_struct& jpeg = session_->state;
    JDIMENSION left = std::max(rect.x - margin, 0);
    JDIMENSION width = std::min<JDIMENSION>(rect.right() + margin, jpeg.output_width) - left;
    if (width == jpeg.output_width || !can_leave_out_pixels()) return 0;
    session_->guarded([&] { jpeg_crop_scanline(&jpeg, &left, &width); });
    return static_cast<int>(left);
  }

  // The last row is read, since libjpeg would not decode what it skips to reach the end.
  void skip_to(int row, const ImageView& band) {
    jpeg_decompress_struct& jpeg = session_->state;
    const JDIMENSION skipped = std::min<JDIMENSION>(row, jpeg.output_height - 1);
    if (skipped > jpeg.output_scanline && can_leave_out_pixels())
      session_->guarded([&] { jpeg_skip_scanlines(&jpeg, skipped - jpeg.output_scanline); });
    while (std::cmp_less(jpeg.output_scanline, row)) read_rows(band.region({0, 0, band.width(), 1}));
  }

  void start() {
    feed_.use_blocks_of(Feed::scan_block_bytes);
    // Each scan costs a pass over the image, however few its bytes. Encoders write about ten.
    progress_.progress_monitor = [](j_common_ptr from) {
      constexpr int most_scans = 500;
      if (reinterpret_cast<j_decompress_ptr>(from)->input_scan_number > most_scans)
        ERREXIT1(from, JERR_BAD_SCAN_SCRIPT, most_scans);
      if (is_stopped()) from->err->error_exit(from);
    };
    session_->state.progress = &progress_;
    session_->guarded([&] { jpeg_start_decompress(&session_->state); });
  }

  void read_rows(const ImageView& to) {
    jpeg_decompress_struct& jpeg = session_->state;
    std::vector<std::byte> inks(jpeg.out_color_space == JCS_CMYK ? std::size_t{4} * to.width() : 0);
    if (!inks.empty() && !inks_)
      inks_.emplace(jpeg.saw_Adobe_marker != FALSE ? StoredColors::inverted_cmyk : StoredColors::cmyk, ink_profile_,
                    rgb8);
    session_->guarded([&] {
      for (int y = 0; y < to.height(); ++y) {
        throw_if_stopped();
        auto* row = reinterpret_cast<JSAMPROW>(inks.empty() ? to.address(0, y) : inks.data());
        jpeg_read_scanlines(&jpeg, &row, 1);
        if (inks_) inks_->convert(inks.data(), row_of(to, y));
      }
    });
  }

  // Whether every coefficient of every channel has had its last scan.
  [[nodiscard]] bool has_all_scans() const {
    const jpeg_decompress_struct& jpeg = session_->state;
    for (int c = 0; c < jpeg.num_components; ++c) {
      if (jpeg.comp_info[c].quant_table == nullptr) return false;
      if (jpeg.coef_bits != nullptr && std::ranges::count(jpeg.coef_bits[c], 0) < DCTSIZE2) return false;
    }
    return true;
  }

  void finish() {
    if (feed_.ran_out && !has_all_scans()) source_.fail_short();
    try {
      session_->guarded([&] { jpeg_finish_decompress(&session_->state); });
    } catch (const FileError& error) {
      if (!feed_.ran_out) notify_(fmt::format("its pixels are all there, but after them comes {}", error.what()));
    }
    if (feed_.ran_out) return notify_("its end marker is missing, but its pixels are all there");
    if (session_->warning[0] != '\0')
      notify_(fmt::format("it is read, though libjpeg warns: {}", session_->warning.data()));
    feed_.skip(0);
    if (!has_index_) notice_if_followed_by(signature);
  }

  void read_markers(Header& header) {
    const jpeg_decompress_struct& jpeg = session_->state;
    const double unit = jpeg.density_unit == 1 ? 1 : jpeg.density_unit == 2 ? 2.54 : 0;
    header.metadata.x_dpi = jpeg.X_density * unit;
    header.metadata.y_dpi = jpeg.Y_density * unit;
    bool has_exif = false;
    for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view content(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (content.starts_with("Exif\0"sv) && !std::exchange(has_exif, true)) read_exif(content, header);
      if (!content.starts_with("MPF\0"sv)) continue;
      has_index_ = true;
      if (const int further = count_further_pictures(content.substr(4)); further > 0)
        notify_(
            fmt::format("its {} further picture(s), such as other views or an HDR gain map, are not read", further));
    }
  }

  Feed feed_;
  jpeg_progress_mgr progress_{};
  std::unique_ptr<JpegSession<jpeg_decompress_struct>> session_;
  bool has_index_ = false;
  std::vector<std::byte> ink_profile_;
  std::optional<ColorConversion> inks_;
};

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  return picture_obstacle(spec, {.types = {SampleType::u8}, .longest_side = JPEG_MAX_DIMENSION});
}

}  // namespace

Codec jpeg() {
  return {.name = "JPEG",
          .extensions = {".jpg", ".jpeg"},
          .recognises = [](std::string_view start) { return start.starts_with(signature); },
          .decoder = make_decoder<JpegDecoder>,
          .obstacle = obstacle,
          .encoder = jpeg_encoder,
          .row_memory = jpeg_row_memory,
          .compressions = {"lossy"},
          .has_progression = true,
          .has_subsampling = true};
}

}  // namespace pixlane::codecs
