# A user's model server, with every layer in one program. With no build type nothing is inlined, so
# two definitions of one name meet in the linker, and -flto has it say so. The kernels do not
# compile if -ffast-math reaches them.
cmake_minimum_required(VERSION 3.25)
project(server LANGUAGES CXX)

add_compile_options(-flto -ffast-math)
add_link_options(-flto=auto -Werror=odr)

include(FetchContent)
FetchContent_Declare(tensorwire GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_COMMIT})
FetchContent_MakeAvailable(tensorwire)

add_executable(server server.cc)
target_link_libraries(server PRIVATE tensorwire::eigen tensorwire::weights tensorwire::grpc)
