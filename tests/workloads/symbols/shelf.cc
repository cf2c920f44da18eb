// Functions in namespaces, classes, templates and lambdas, with much inlined into them.
#include <algorithm>
#include <vector>

namespace shop {
template <typename Item> class Shelf {
public:
	__attribute__((noinline)) void stock(Item item) { items.push_back(item); }
	__attribute__((noinline)) Item cheapest()
	{
		auto is_less = [](Item a, Item b) __attribute__((noinline)) { return a % 7 < b % 7; };
		return *std::min_element(items.begin(), items.end(), is_less);
	}

private:
	std::vector<Item> items;
};
} // namespace shop

int main(int argc, char **)
{
	shop::Shelf<long> shelf;
	for (int i = 0; i < argc; i++)
		shelf.stock(i);
	return shelf.cheapest();
}
