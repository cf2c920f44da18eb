// Functions in modules, traits and closures, with much inlined into them.
mod shop {
    pub trait Priced {
        fn total(&self) -> u64;
    }

    impl Priced for Vec<u64> {
        #[inline(never)]
        fn total(&self) -> u64 {
            self.iter().map(|price| price % 7).sum()
        }
    }
}

fn main() {
    use shop::Priced;
    let prices: Vec<u64> = std::env::args().map(|word| word.len() as u64).collect();
    std::process::exit(prices.total() as i32);
}
