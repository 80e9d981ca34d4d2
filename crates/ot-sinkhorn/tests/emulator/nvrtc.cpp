// Compiles standard input to PTX with NVRTC and no options, as the library does before a first launch.

#include <nvrtc.h>

#include <iostream>
#include <iterator>
#include <string>

int main() {
    std::string text(std::istreambuf_iterator<char>(std::cin), {});
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, text.c_str(), nullptr, 0, nullptr, nullptr)) return 1;
    bool failed = nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS;
    size_t size = 1;
    (failed ? nvrtcGetProgramLogSize : nvrtcGetPTXSize)(program, &size);
    text.assign(size, '\0');
    (failed ? nvrtcGetProgramLog : nvrtcGetPTX)(program, text.data());
    (failed ? std::cerr : std::cout) << text.c_str();
    return failed;
}
