#include "formats/safetensors/header.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "core/tensor_access.h"
#include "core/text.h"
#include "formats/safetensors/types.h"

namespace tensorwire::detail::formats::safetensors {
namespace {

// Takes the parser's events, since a tree would cost many times the header, and hide a repeated
// field.
class HeaderEvents final : public nlohmann::json::json_sax_t {
 public:
  explicit HeaderEvents(std::size_t max_tensors) : max_tensors_(max_tensors) {}

  Header header;
  std::optional<Error> error;

  bool null() override { return (depth_ == 1 && in_metadata_) || skip("null"); }
  bool boolean(bool /*value*/) override { return skip("a bool"); }
  bool number_integer(std::int64_t /*value*/) override { return skip("a negative number"); }
  bool number_float(double /*value*/, const std::string& text) override { return skip(text); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool number_unsigned(std::uint64_t value) override {
    if (depth_ != 3 || !in_list()) return skip("a number");
    Header::Entry& entry = header.entries.back();
    if (field_ == offsets) {
      (offset_count_++ == 0 ? entry.begin : entry.end) = value;
    } else if (entry.shape.rank() <= max_rank) {  // one too many is enough to refuse the shape
      if (value > INT64_MAX) return skip("a size of 2^63 or more");
      entry.shape.push_back(static_cast<std::int64_t>(value));
    }
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ != 2 || (!in_metadata_ && field_ != dtype)) return skip("a string");
    (in_metadata_ ? header.metadata[key_] : header.entries.back().dtype) = std::move(text);
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return ++depth_ <= 2 || skip("an object"); }

  bool end_object() override {
    if (--depth_ != 1 || in_metadata_ || (seen_ == all_fields && offset_count_ == 2)) return true;
    return refuse("expected a dtype, a shape and two data_offsets");
  }

  bool start_array(std::size_t /*size*/) override {
    return (depth_++ == 2 && in_list()) || skip("a list");
  }
  bool end_array() override { return --depth_ >= 0; }

  bool key(std::string& text) override {
    if (depth_ == 1) return start_entry(std::move(text));
    if (depth_ != 2) return true;
    key_ = std::move(text);
    if (in_metadata_) return true;
    field_ = key_ == "dtype"          ? dtype
             : key_ == "shape"        ? shape
             : key_ == "data_offsets" ? offsets
                                      : 0;
    in_unknown_field_ = field_ == 0;
    if ((seen_ & field_) != 0) return refuse("expected one ", key_, ", found two");
    seen_ |= field_;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& problem) override {
    error = fail(ErrorCode::malformed, length_size + position,
                 "expected JSON as the header: ", cause_of(problem));
    return false;
  }

 private:
  static constexpr unsigned dtype = 1, shape = 2, offsets = 4, all_fields = 7;

  bool in_list() const { return field_ == shape || field_ == offsets; }

  bool start_entry(std::string name) {
    field_ = seen_ = offset_count_ = 0;
    in_entry_ = in_unknown_field_ = false;
    in_metadata_ = name == metadata_key;
    if (in_metadata_) return true;
    if (header.entries.size() == max_tensors_) {
      error = Allowance::too_many();
      return false;
    }
    header.entries.push_back({std::move(name)});
    return in_entry_ = true;
  }

  // Any value may stand in a field that we do not know.
  bool skip(std::string_view found) {
    if (in_unknown_field_) return true;
    if (in_metadata_) return refuse("expected only strings in ", metadata_key, ", found ", found);
    if (field_ == 0) return refuse("expected an object in the header, found ", found);
    return refuse("expected ", field_ == dtype ? "a string" : "a list of unsigned integers",
                  " as the ", key_, ", found ", printable(found));
  }

  template <class... Pieces>
  bool refuse(const Pieces&... pieces) {
    error = fail(ErrorCode::malformed, length_size, pieces...);
    if (in_entry_) error = about_tensor(header.entries.back().name, std::move(*error));
    return false;
  }

  std::size_t max_tensors_;
  std::int64_t depth_ = 0;
  bool in_metadata_ = false;
  bool in_entry_ = false;
  bool in_unknown_field_ = false;
  std::string key_;  // in the entry or the metadata
  unsigned field_ = 0;
  unsigned seen_ = 0;
  unsigned offset_count_ = 0;
};

}  // namespace

std::string cause_of(const std::exception& json_problem) {
  const std::string_view text = json_problem.what();
  return printable(text.substr(text.find("] ") + 2));  // after the library's own code for it
}

Result<Header> parse_header(std::string_view json, std::size_t max_tensors) {
  // The parser would take one for the end of the text.
  if (const std::size_t nul = json.find('\0'); nul != std::string_view::npos) {
    return fail(ErrorCode::malformed, length_size + nul,
                "expected JSON as the header, found a NUL");
  }
  HeaderEvents events(max_tensors);
  if (!nlohmann::json::sax_parse(json.begin(), json.end(), &events)) return *events.error;
  return std::move(events.header);
}

}  // namespace tensorwire::detail::formats::safetensors
