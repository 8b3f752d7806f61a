#include "tools/hopctl/run.h"

int main(int argc, char** argv) { return hopd::hopctl::run(argc, argv, {}); }
