#include "command.h"

int main(int argc, char** argv) { return tensorwire::cli::run(argc, argv); }
