// C++ names: namespaces, templates, overloads, a lambda and inlined calls.
#include <algorithm>
#include <map>
#include <string>

#include "workload.h"

namespace shapes
{

template <typename Number> struct Grid {
    FRAME void fill(const char *) const
    {
        burn(40);
    }

    __attribute__((always_inline)) void visit(Number)
    {
        fill("");
    }
};

FRAME void draw(int count)
{
    Grid<long>().visit(count);
}

FRAME void draw(double)
{
    burn(40);
}

} // namespace shapes

FRAME int main(int argc, char **argv)
{
    shapes::draw(argc);
    shapes::draw(1.0);
    std::map<std::string, int> counts;
    std::for_each(argv, argv + argc, [&](const char *word) { counts[word]++; });
    return counts.empty();
}
