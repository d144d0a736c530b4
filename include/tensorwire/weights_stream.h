#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "tensorwire/weights.h"

namespace tensorwire {

namespace detail::formats {
class DocumentStream;
}

/// The tensors of any file, in bounded memory. A model gives one Weights, and a TFRecord file gives
/// one for each record, whose paths start with `record[N]`.
class TENSORWIRE_API WeightsStream {
 public:
  static Result<WeightsStream> open(const std::filesystem::path& path,
                                    const WeightsOptions& options = {});

  /// Reads a descriptor that is open already, such as standard input, and leaves it open. Errors
  /// call it `name`.
  static Result<WeightsStream> open(int descriptor, std::string name,
                                    const WeightsOptions& options = {});

  WeightsStream(WeightsStream&& other) noexcept;
  WeightsStream& operator=(WeightsStream&& other) noexcept;
  ~WeightsStream();

  bool has_records() const noexcept;
  std::size_t records_read() const noexcept;

  /// Gives nothing at the end.
  Result<std::optional<Weights>> next();

  /// All that is left, as one Weights.
  Result<Weights> rest();

 private:
  explicit WeightsStream(std::unique_ptr<detail::formats::DocumentStream> stream) noexcept;

  std::unique_ptr<detail::formats::DocumentStream> stream_;
};

/// Whether a folder has anything that the loaders take for a model, even a damaged or ambiguous
/// one. A training run's folder may hold only event files, which are opened one at a time.
TENSORWIRE_API bool holds_model(const std::filesystem::path& folder);

}  // namespace tensorwire
