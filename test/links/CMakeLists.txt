platoon_test(links
  SOURCES predictor_test.cc printout_test.cc
  PRIVATE platoon::codec platoon::topology)
