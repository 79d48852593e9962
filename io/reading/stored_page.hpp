// Any rectangle of a page as it is stored, whatever its decoder can give, with the channels and colours that are asked
// for.
#pragma once

#include "io/codecs/codec.hpp"
#include "io/codecs/colors.hpp"
#include "io/reading/spool.hpp"

namespace pixlane::codecs {

/// As `ReadOptions::shrink` makes it.
ImageSpec shrunk(const ImageSpec& spec, int shrink);

class StoredPage {
 public:
  /// Selects the page. `narrowed` remembers the type of its wide integers. All of these must outlive it.
  StoredPage(Decoder& decoder, int page, const ReadOptions& options, const Notify& notify,
             std::optional<SampleType>& narrowed);

  /// Of what `read` gives. The type of wide integers is f32 until `settle_type`.
  [[nodiscard]] const Header& header() const { return header_; }
  /// Reads all of a page of wide integers, unless that has been done before.
  void settle_type();

  /// For a page whose coding is not `Coding::other`: from now on it is a page of this fraction of the sides.
  void shrink_by(int factor);
  /// For a page of many bands: the one that `read` gives.
  void choose_band(int band) { band_ = band; }
  /// Says that the decoder may have been used for something else.
  void lose_place() { next_row_ = -1; }

  /// `to` has plain rows. Going back in a page that is decoded by rows starts it again.
  void read(const Rect& rect, const ImageView& to);
  /// Decodes what is left of such a page, so that damage shows whatever was asked for.
  void finish();

  /// Calls `use(band, top, rows)` until it has had a rectangle of every band, or of a page that has no more than one
  /// image. Nothing is decoded twice.
  void each_band(const Rect& rect, const std::function<void(int band, int top, const ImageView& rows)>& use);

  /// Decodes the page once, with all its bands, into a temporary file that then serves `read`.
  void spool(const std::function<void(double share)>& progress);
  [[nodiscard]] bool is_spooled() const { return spool_.has_value(); }
  /// The bytes that this takes beside the header's `working_bytes`.
  [[nodiscard]] std::uint64_t spooling_bytes() const;

 private:
  void pick_channels();
  [[nodiscard]] std::vector<int> wanted_bands() const;
  [[nodiscard]] int chunk_rows(int width, std::size_t bands) const;
  template <class Use>
  void each_chunk(const Rect& rect, std::span<const int> bands, const Use& use);
  void adjust(const ImageView& chunk, const ImageView& to) const;
  void convert_colors(const ImageView& pixels);
  void decode(const Rect& rect, std::span<const int> bands, const ImageView& to);
  void decode_in_order(const Rect& rect, const ImageView& to);
  void start_again();

  Decoder& decoder_;
  int page_;
  const ReadOptions& options_;
  const Notify& notify_;
  std::optional<SampleType>& narrowed_;
  Header decoded_;  // As the decoder gives it.
  Header header_;
  bool converts_colors_ = false;
  std::optional<ColorConversion> to_srgb_;
  int shrink_ = 1;
  int band_ = 0;
  int next_row_ = 0;  // Of the decoder; -1 if it has to be selected again.
  Image whole_;       // Of a page that can only be decoded whole, once a part of it is asked for.
  Image chunk_;
  std::optional<Spool> spool_;
};

}  // namespace pixlane::codecs
