// Spends a tenth of a second in a function with a C++ name, and as long in the C library.
#include <cstdlib>
#include <ctime>

namespace shapes
{
template <typename T> struct Box {
    __attribute__((noinline)) void spin(const T &limit) const
    {
        for (volatile T i = 0; i < limit; i = i + 1)
            continue;
    }
};
} // namespace shapes

int main(int argc, char *[])
{
    unsigned seed = 1;

    while (std::clock() < CLOCKS_PER_SEC / 10)
        shapes::Box<int>().spin(argc * 1000000);
    while (std::clock() < CLOCKS_PER_SEC / 5)
        for (int i = 0; i < 100000; i++)
            rand_r(&seed);
}
