//! Repeatable random choices.

/// The SplitMix64 generator.
pub struct Seeded(pub u64);

impl Seeded {
    /// The seed in `RSA_SEED`, else 1, so that a run repeats unless asked not to.
    pub fn from_env() -> Self {
        Self(std::env::var("RSA_SEED").map_or(1, |seed| seed.parse().expect("RSA_SEED is a number")))
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.word() % limit
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u64) as usize]
    }
}
