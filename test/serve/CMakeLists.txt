platoon_test(serve SOURCES server_test.cc PRIVATE platoon::harness platoon::serve)
