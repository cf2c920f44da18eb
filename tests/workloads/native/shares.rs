// As shares.c.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const UNIT: u64 = 500_000;

static SINK: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn burn(steps: u64) -> u64 {
    let mut state = SINK.load(Relaxed);
    for _ in 0..steps {
        state = (state ^ state >> 7).wrapping_mul(31).wrapping_add(1);
    }
    state
}

#[inline(never)]
fn heavy() {
    SINK.fetch_add(burn(6 * UNIT), Relaxed);
}

#[inline(never)]
fn medium() {
    SINK.fetch_add(burn(3 * UNIT), Relaxed);
}

#[inline(never)]
fn light() {
    SINK.fetch_add(burn(UNIT), Relaxed);
}

fn main() {
    println!("ready");
    loop {
        heavy();
        medium();
        light();
    }
}
