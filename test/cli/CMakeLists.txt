platoon_test(cli SOURCES cli_test.cc PRIVATE platoon::cli platoon::document platoon::harness)
add_dependencies(cli_test platoon platoon-with-plugin)
