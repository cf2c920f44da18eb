// As shares.c, through a virtual call and std::function.
#include <functional>
#include <iostream>
#include <memory>

#define APART __attribute__((noipa))

namespace shop
{

constexpr long unit = 500000;
volatile unsigned long sink;

struct Stove {
	virtual ~Stove() = default;
	virtual unsigned long burn(long steps) const;
};

APART unsigned long Stove::burn(long steps) const
{
	unsigned long state = steps;

	for (long i = 0; i < steps; i++)
		state = (state ^ state >> 7) * 31 + 1;
	return state;
}

APART void heavy(const Stove &stove)
{
	sink += stove.burn(6 * unit);
}

APART void medium(const Stove &stove)
{
	sink += stove.burn(3 * unit);
}

APART void light(const Stove &stove)
{
	sink += stove.burn(unit);
}

} // namespace shop

int main()
{
	auto stove = std::make_unique<shop::Stove>();
	std::function<void(const shop::Stove &)> jobs[] = { shop::heavy, shop::medium,
							    shop::light };

	std::cout << "ready" << std::endl;
	for (;;)
		for (auto &job : jobs)
			job(*stove);
}
