platoon_library(cel
  SOURCES conversions.cc evaluator.cc functions.cc kubernetes.cc lexer.cc lists.cc operators.cc
          optionals.cc parser.cc program.cc regex.cc resolver.cc selector.cc semver.cc strings.cc
          utf8.cc value.cc
  PUBLIC platoon::model
  PRIVATE PkgConfig::RE2)
