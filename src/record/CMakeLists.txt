add_library(platoon_record INTERFACE)
add_library(platoon::record ALIAS platoon_record)
