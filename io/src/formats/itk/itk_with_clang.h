// Debian's ITK 5.2 was configured to recognise only g++, and stops clang and clang-tidy with "Unsupported
// compiler". Included before everything else, this answers ITK's question as g++ would.
#pragma once

#if defined(__clang__) && __has_include(<itk_compiler_detection.h>)
#pragma clang system_header
#pragma push_macro("__clang__")
#pragma push_macro("__GNUC__")
#undef __clang__
#undef __GNUC__
#define __GNUC__ 12
#include <itk_compiler_detection.h>
#pragma pop_macro("__GNUC__")
#pragma pop_macro("__clang__")
#endif
