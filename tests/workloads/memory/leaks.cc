// remember() keeps 40 MB through the standard library's containers, and render() keeps nothing.
#include <string>
#include <unistd.h>
#include <vector>

static std::vector<std::string *> kept;

__attribute__((noipa)) void remember()
{
    kept.push_back(new std::string(4000, 'x'));
}

__attribute__((noipa)) void render()
{
    std::vector<char> page(2000);
    asm volatile("" : : "r"(page.data()) : "memory");
}

int main()
{
    for (int i = 0; i < 10000; i++) {
        remember();
        render();
    }
    _exit(0);
}
