#pragma once

#include <charconv>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string_view>

/// The N of a command line that is `--port N`. For any other, prints the usage and gives nothing.
inline std::optional<std::uint16_t> port_option(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "--port") {
    const std::string_view text = argv[2];
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
    if (error == std::errc() && end == text.end()) return port;
  }
  std::cerr << "usage: " << argv[0] << " --port N    (N from 0 to 65535, on 127.0.0.1)\n";
  return std::nullopt;
}
