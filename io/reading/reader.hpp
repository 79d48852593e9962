// An open file behind an `ImageReader`: its pages upright, shrunk and cut to a region, within the limits.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "io/reading/stored_page.hpp"
#include "support/float_mode.hpp"

namespace pixlane::codecs {

class Reader {
 public:
  /// `from` is whatever makes a `Source`.
  template <class From>
  Reader(const From& from, std::string_view name, ReadOptions options)
      : name_(name), options_(std::move(options)), source_(from) {
    open();
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ReadOptions& options() const { return options_; }
  [[nodiscard]] const std::string& format() const { return codec_->name; }
  [[nodiscard]] Decoder& decoder() const { return *decoder_; }
  [[nodiscard]] Source& source() { return source_; }
  /// Gives a notice about the file, once.
  void notice(const std::string& message);

  /// Calls `action`, and names the file in its error.
  template <class Action>
  auto attempt(const Action& action) {
    const core::DefaultFloatMode mode;
    return naming("read", name_, action);
  }
  /// The same for an action on one page.
  template <class Action>
  auto with_page(int index, const Action& action) {
    return attempt([&] {
      StoredPage own = page(index);
      return action(own);
    });
  }

  // These go inside `attempt`.

  StoredPage page(int index);
  PageInfo info(StoredPage& page);
  SourceInfo source_info(StoredPage& page);
  [[nodiscard]] int orientation_of(const StoredPage& page) const {
    return options_.orient ? page.header().orientation : 1;
  }
  /// Where a part of what `info` describes is stored, for a page that `gives_parts`.
  [[nodiscard]] Rect stored_rect(const StoredPage& page, const Rect& part) const;
  /// Whether a page, as the options have it, can be had a rectangle at a time.
  [[nodiscard]] bool gives_parts(const StoredPage& page) const;

  /// The limits on what a file may claim. They are higher for a page that will be `in_parts`.
  void check_claim(const StoredPage& page, bool in_parts) const;
  /// All limits on reading what `info` describes.
  void check_limits(const StoredPage& page) const;
  /// Those that hold however it is converted.
  void check_convertible(const StoredPage& page) const;

  Image read(StoredPage& page);
  std::vector<Image> read_bands(StoredPage& page);
  void read(StoredPage& page, const Rect& part, int shrink, const ImageView& to);

 private:
  void open();
  /// Before the region is cut out.
  [[nodiscard]] ImageSpec upright_spec(const StoredPage& page, int shrink) const;
  [[nodiscard]] Rect region_in(const ImageSpec& upright) const;
  void check_limits(const StoredPage& page, const Rect& stored) const;
  void read_upright(StoredPage& page, const Rect& stored, const ImageView& to) const;
  Image read_averaged(StoredPage& page);

  std::string name_;
  ReadOptions options_;
  Notify notify_;
  std::mutex noticing_;
  std::set<std::string> noticed_;
  std::map<int, std::optional<SampleType>> narrowed_;
  Source source_;
  const Codec* codec_ = nullptr;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace pixlane::codecs
