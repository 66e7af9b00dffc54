# In a project of your own, add_subdirectory(platoon) comes first.
add_executable(platoon-with-plugin main.cc)
target_link_libraries(platoon-with-plugin PRIVATE platoon::cli)
