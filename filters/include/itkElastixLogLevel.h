#pragma once

#include <cstdint>

namespace itk {

/// The least that a message must be for the log to take it.
enum class ElastixLogLevel : std::uint8_t { Info, Warning, Error, Off };

}  // namespace itk
