// The tables of several pages or inputs as one.
#include "io/convert/gathered_tables.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/formats.hpp"
#include "io/sink.hpp"
#include "support/printable.hpp"

namespace pixlane::converting {
namespace {

// A spreadsheet takes a cell for a formula by its first sign, and a name without a lettered extension perhaps for a
// number, a date or a truth value. With ./ before it, it is text, and still the file's path.
std::string as_spreadsheet_text(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension();
  const bool is_plain = std::ranges::count_if(extension, [](unsigned char c) { return std::isalpha(c) != 0; }) >= 2 &&
                        std::string_view("=+-@' \t\r\n").find(path[0]) == std::string_view::npos;
  return is_plain || path.starts_with('/') || path.starts_with("./") || path.starts_with("../") ? path : "./" + path;
}

// Some spreadsheets part cells at a semicolon or a tab.
std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string json_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string file_name(const InputFile& input) { return input.path == standard_stream ? "stdin" : input.path; }

class Sheet {
 public:
  Sheet(std::span<const PageTable> tables, std::FILE* file)
      : tables_(tables),
        file_(file),
        row_kind_(tables[0].table.row_kind()),
        has_bands_(std::ranges::any_of(tables, [](const PageTable& each) { return each.band.has_value(); })) {
    for (const PageTable& each : tables) {
      for (int column = 0; column < each.table.columns(); ++column) {
        if (std::ranges::count(names_, each.table.column_name(column)) == 0)
          names_.push_back(each.table.column_name(column));
      }
    }
  }

  void write_csv() const {
    const bool is_seen = isatty(fileno(file_)) != 0;
    put(fmt::format("file,page,{}{}{}{}\n", has_bands_ ? "band," : "", row_kind_, row_kind_.empty() ? "" : ",",
                    fmt::join(names_, ",")));
    for (const auto& [input, page, table, band] : tables_) {
      const std::string path = input->path == standard_stream ? file_name(*input) : as_spreadsheet_text(input->path);
      std::string start = fmt::format("{},{}", csv_cell(is_seen ? core::printable(path) : path), page + 1);
      if (has_bands_) (start += ',') += band ? std::to_string(*band + 1) : "";
      std::vector<int> columns;
      for (const std::string& name : names_) columns.push_back(column_in(table, name));
      std::string line;
      for (int row = 0; row < table.rows(); ++row) {
        line = start;
        if (!row_kind_.empty()) (line += ',') += table.row_name(row);
        for (const int column : columns) (line += ',') += column < 0 ? "" : table.text(row, column);
        put(line += '\n');
      }
    }
  }

  // An object with a list for each column.
  void write_json() const {
    write_list("{", "file",
               [](const PageTable& each) { return [text = json_text(file_name(*each.input))](int) { return text; }; });
    write_list(",", "page", [](const PageTable& each) { return [&](int) { return std::to_string(each.page + 1); }; });
    if (has_bands_) {
      write_list(",", "band", [](const PageTable& each) {
        return [&](int) { return each.band ? std::to_string(*each.band + 1) : "null"; };
      });
    }
    if (!row_kind_.empty()) {
      write_list(",", row_kind_, [](const PageTable& each) {
        return [&table = each.table](int row) {
          return table.is_histogram() ? table.row_name(row) : '"' + table.row_name(row) + '"';
        };
      });
    }
    for (const std::string& name : names_) {
      write_list(",", name, [&](const PageTable& each) {
        return [&table = each.table, column = column_in(each.table, name)](int row) {
          return column >= 0 && std::isfinite(table.at(row, column)) ? table.text(row, column) : "null";
        };
      });
    }
    put("\n}\n");
  }

 private:
  static int column_in(const Table& table, const std::string& name) {
    int column = table.columns() - 1;
    while (column >= 0 && table.column_name(column) != name) --column;
    return column;
  }

  void put(std::string_view text) const { codecs::put(file_, text); }

  // `cells_of(table)` gives the function from a row to its cell.
  template <class CellsOf>
  void write_list(std::string_view before, std::string_view name, const CellsOf& cells_of) const {
    put(fmt::format("{}\n  \"{}\": [", before, name));
    const char* separator = "";
    for (const PageTable& each : tables_) {
      const auto cell = cells_of(each);
      for (int row = 0; row < each.table.rows(); ++row) put(std::exchange(separator, ", ") + cell(row));
    }
    put("]");
  }

  std::span<const PageTable> tables_;
  std::FILE* file_;
  std::string_view row_kind_;
  bool has_bands_;
  std::vector<std::string> names_;
};

}  // namespace

void write_gathered(const std::string& name, std::span<const PageTable> tables, bool with_sources,
                    const WriteOptions& options) {
  codecs::Sink sink = name == standard_stream ? codecs::Sink(stdout, "standard output") : codecs::Sink(name);
  sink.attempt([&] {
    const std::string& format = codecs::codec_to_write(name, options).name;
    if (format != "CSV" && format != "JSON")
      throw FileError(fmt::format("{} cannot hold such a table; write .csv or .json", format));
    std::FILE* file = sink.open(false);
    if (with_sources) {
      format == "CSV" ? Sheet(tables, file).write_csv() : Sheet(tables, file).write_json();
    } else {
      codecs::put(file, format == "CSV" ? tables[0].table.csv() : tables[0].table.json());
    }
    sink.commit(options.sync);
  });
}

void GatheredTables::add(const std::string& name, std::vector<PageTable> tables, const WriteOptions& options) {
  const std::scoped_lock lock(mutex_);
  File& file = files_[name];
  file.options = options;
  std::ranges::move(tables, std::back_inserter(file.tables));
}

void GatheredTables::write() {
  for (auto& [name, file] : files_) {
    std::ranges::stable_sort(file.tables, {}, &PageTable::input);
    write_gathered(name, file.tables, true, file.options);
  }
}

}  // namespace pixlane::converting

void pixlane::io::write_table(const std::filesystem::path& path, const Table& table, const WriteOptions& options) {
  converting::write_gathered(path == standard_stream ? "./-" : path.string(),
                             std::array{converting::PageTable{nullptr, 0, table}}, false, options);
}
