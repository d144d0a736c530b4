#include "list/findings.h"

#include <zlib.h>

#include <algorithm>
#include <cstdio>

#include "print/numbers.h"

namespace tensorwire::cli {
namespace {

constexpr const char* summary_keys[] = {"min", "max", "mean", "nan", "inf"};

// Over the elements as memory holds them; for a string, its length in 8 bytes and then its bytes.
std::uint32_t extend_checksum(uLong crc, const TensorView& tensor) {
  const auto add = [&](const void* data, std::size_t size) {
    if (size != 0) crc = crc32_z(crc, static_cast<const Bytef*>(data), size);
  };
  if (tensor.dtype() == DType::string) {
    for (const std::string_view text : tensor.strings().value()) {
      const std::uint64_t length = text.size();
      add(&length, sizeof length);
      add(text.data(), text.size());
    }
  } else {
    add(tensor.bytes().data(), tensor.bytes().size());
  }
  return static_cast<std::uint32_t>(crc);
}

}  // namespace

void Findings::add(const TensorView& tensor) {
  if (wanted_->checksum) checksum_ = extend_checksum(checksum_.value_or(0), tensor);
  if (!wanted_->stats || tensor.dtype() == DType::string) return;
  const Summary more = summarize(tensor).value();
  const std::size_t finite = tensor.shape().element_count() - more.nans - more.infinities;
  Summary& all = summary_ ? *summary_ : summary_.emplace();
  all.nans += more.nans;
  all.infinities += more.infinities;
  finite_count_ += finite;
  if (!all.range) {
    all.range = more.range;
  } else if (more.range) {
    const double share = static_cast<double>(finite) / static_cast<double>(finite_count_);
    all.range = {std::min(all.range->min, more.range->min),
                 std::max(all.range->max, more.range->max),
                 all.range->mean * (1 - share) + more.range->mean * share};
  }
}

void Findings::append_headings(std::vector<std::string>& cells) const {
  if (wanted_->checksum) cells.emplace_back("crc32");
  if (wanted_->stats) cells.insert(cells.end(), std::begin(summary_keys), std::end(summary_keys));
}

void Findings::append_cells(std::vector<std::string>& cells, DType dtype) const {
  if (wanted_->checksum) cells.push_back(checksum_ ? checksum_text() : "-");
  if (!wanted_->stats) return;
  for (std::string& cell : summary_cells(dtype)) cells.push_back(std::move(cell));
}

void Findings::append_members(JsonObject& row) const {
  if (wanted_->checksum) row.add("crc32", checksum_ ? json_string(checksum_text()) : "null");
  if (!wanted_->stats) return;
  // As float64, a bound has every digit, and a bool's is a number.
  const std::vector<std::string> cells = summary_cells(DType::float64);
  for (std::size_t i = 0; i < cells.size(); ++i) row.add(summary_keys[i], cells[i]);
}

std::string Findings::checksum_text() const {
  char digits[16];
  std::snprintf(digits, sizeof digits, "%08x", checksum_.value_or(0));
  return digits;
}

std::vector<std::string> Findings::summary_cells(DType dtype) const {
  std::vector<std::string> cells(std::size(summary_keys), wanted_->json ? "null" : "-");
  if (!summary_) return cells;
  if (const auto& range = summary_->range) {
    cells[0] = bound_text(range->min, dtype);
    cells[1] = bound_text(range->max, dtype);
    cells[2] = wanted_->json ? bound_text(range->mean, dtype) : mean_text(range->mean);
  }
  cells[3] = std::to_string(summary_->nans);
  cells[4] = std::to_string(summary_->infinities);
  return cells;
}

}  // namespace tensorwire::cli
