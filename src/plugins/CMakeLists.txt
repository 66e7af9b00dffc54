foreach(folder binpack gang interpod noderules topology volumes)
  add_subdirectory(${folder})
endforeach()
