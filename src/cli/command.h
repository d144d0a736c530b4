#pragma once

namespace tensorwire::cli {

/// The whole `tensorwire` command. It takes the arguments of main, and gives the exit status.
int run(int argc, char** argv);

}  // namespace tensorwire::cli
