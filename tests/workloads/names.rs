mod geometry {
    pub struct Circle;

    impl Circle {
        #[inline(never)]
        pub fn spin(&self) -> u64 {
            let mut total: u64 = 0;
            for step in 0..100_000_000u64 {
                // The compiler must keep a volatile read, and so the loop.
                total ^= unsafe { std::ptr::read_volatile(&step) };
            }
            total
        }
    }
}

fn main() {
    println!("{}", geometry::Circle.spin());
}
