platoon_library(cel
  SOURCES conversions.cc evaluator.cc functions.cc kubernetes.cc lexer.cc lists.cc operators.cc
          optionals.cc parser.cc program.cc reads.cc regex.cc resolver.cc selector.cc semver.cc
          strings.cc value.cc
  PUBLIC platoon::model
  PRIVATE absl::strings PkgConfig::RE2 utf8cpp)
