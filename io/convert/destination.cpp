// Where the results of one input go.
#include "io/convert/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "io/formats.hpp"
#include "support/printable.hpp"

namespace pixlane::converting {

namespace {

namespace fs = std::filesystem;

template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
  } catch (const FileError&) {
    return false;
  }
  return true;
}

}  // namespace

WriteOptions suited_to(const std::string& name, WriteOptions options) {
  const codecs::Codec& codec =
      codecs::naming("write", name, [&] { return std::cref(codecs::codec_named(name, options.format)); });
  if (!codec.has_tiles) options.tile = 0, options.pyramid = false;
  if (!codec.has_progression) options.progressive = false;
  if (!codec.has_subsampling) options.subsampling.reset();
  if (codec.holds_tables) options.compression.clear();
  return options;
}

Destination::Destination(const Batch& batch, const OutputNames& names, const InputFile& input, PageRange range,
                         const std::string& own_format)
    : options_(batch.options),
      gathered_(batch.gathered),
      names_(names),
      input_(input),
      range_(std::move(range)),
      writing_(options_.writing) {
  writing_.sync = options_.in_place;
  const auto names_a_format = [&] { return succeeds([&] { return ImageWriter(name(range_.first())); }); };
  if (writing_.format.empty() && (piped() || (names_.keeps_extension(input) && !names_a_format())))
    writing_.format = own_format;
  writing_ = suited_to(piped() ? "standard output" : name(range_.first()), writing_);
  if (piped()) fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);  // As for the input.
}

ImageWriter Destination::writer_for(int page) const {
  return piped() ? ImageWriter(stdout, "standard output", writing_) : ImageWriter(name(page), writing_);
}

// A lone video's tables follow one another in a pipe as they are made, since it may never end.
bool Destination::gathers_pages() const {
  if (names_.gathers()) return true;
  return !names_.one_for_each_page() && !(piped() && range_.count() == 0) && holds_only_tables();
}

// Nothing tells whether a gathered table has all of today's inputs.
bool Destination::has(int page) const { return options_.skip_existing && !names_.gathers() && is_written(name(page)); }

void Destination::check(const ImageSpec& result, int bands) const {
  const ImageWriter writer = writer_for(range_.first());
  if (bands > 0 && !holds_only_tables() && (format() != "TIFF" || result.format.channels() > 1)) {
    throw FileError(fmt::format(
        "{} has {} bands, which run one by one, and {}; choose up to four with --bands", core::in_quotes(input_.path),
        bands, format() != "TIFF" ? "only TIFF holds them all" : "the pipeline makes several channels of each"));
  }
  writer.check(result);
  if (!piped() && !makes_folders()) check_writable(name(range_.first()), result, writing_);
  if (piped() && isatty(STDOUT_FILENO) != 0 && !result.format.is_table())
    throw FileError("standard output is a terminal, which cannot show an image; redirect it, or name a file with -o");
  if (!names_.one_for_each_page() && !writer.holds_pages() && !gathers_pages() && range_.listed().size() > 1)
    refuse_pages(result);
}

void Destination::refuse_pages(const ImageSpec& result) const {
  const bool tiff_holds_it = succeeds([&] { ImageWriter(".tif", {.format = "tif"}).check(result); });
  throw FileError(fmt::format("{} has {}, and {} holds one; {}{} or choose one with --page",
                              core::in_quotes(input_.path),
                              range_.count() > 0 ? fmt::format("{} pages", range_.count()) : "several frames", format(),
                              piped() ? "write files with {page} in their name," : "put {page} in the output's name,",
                              tiff_holds_it ? " write .tif," : ""));
}

void Destination::make_way(int page) const {
  names_.check(input_, name(page));
  const fs::path folder = fs::path(name(page)).parent_path();
  if (!makes_folders() || folder.empty()) return;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw FileError(fmt::format("cannot make the folder {}: {}", core::in_quotes(folder), error.message()));
}

ImageWriter& Destination::writer_of_page(int page, const ImageSpec& result) {
  if (writer_ && !writer_->holds_pages()) refuse_pages(result);
  if (writer_) return *writer_;
  make_way(page);
  return writer_.emplace(writer_for(page));
}

void Destination::add(int page, Image result, const Metadata& metadata) {
  if (!writer_ && gathers_pages()) return tables_.push_back({&input_, page, std::move(result)});
  writer_of_page(page, result.spec()).add(result, metadata);
  end();
}

void Destination::begin(int page, const PageInfo& result) {
  page_ = page;
  has_bands_ = result.bands > 0;
  if (!holds_only_tables()) writer_of_page(page, result.spec).begin(result);
}

void Destination::add_part(int band, const ImageView& part) {
  writer_ ? writer_->add_rows(part)
          : tables_.push_back({&input_, page_, part, has_bands_ ? std::optional(band) : std::nullopt});
}

// In a pipe, a video's frames follow one another as whole files.
void Destination::end() {
  if (names_.one_for_each_page() || (piped() && writer_ && !writer_->holds_pages())) finish();
}

void Destination::finish() {
  if (writer_) writer_->commit();
  writer_.reset();
  if (tables_.empty()) return;
  std::vector<PageTable> tables = std::exchange(tables_, {});
  const std::string file = name(tables[0].page);
  make_way(tables[0].page);
  if (names_.gathers()) return gathered_.add(file, std::move(tables), writing_);
  write_gathered(file, tables, tables.size() > 1, writing_);
}

}  // namespace pixlane::converting
